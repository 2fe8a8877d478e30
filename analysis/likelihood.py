"""The maximum-likelihood fit, with a parametric bootstrap whose refits all run at once."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .curves import TINY, Array, Counts, Estimate, Family, interval

REFITS = 1000
MOST_FAILED_REFITS = 50  # beyond this, those that are left no longer give a 95% interval
FEW_TRIALS = 100

# Centres and widths are in units of the range tested.
_CENTRE_LIMITS = (-5, 6)
_LOG_WIDTH_LIMITS = (np.log(1e-4), np.log(100))
_MOST_STEPS = 200
_STARTS = 24


class _Problem:
    """Rows of counts at the same positions. Parameters are centre, log width, guess and lapse."""

    def __init__(self, counts: Counts, family: Family, direction: int) -> None:
        self.positions, self.trials = counts.levels, counts.trials
        self.shape = family.shape
        self.direction = direction
        limits = [_CENTRE_LIMITS, _LOG_WIDTH_LIMITS, family.guess_limits, family.lapse_limits]
        self.low, self.high = np.array(limits, float).T

    def probability(self, parameters: Array) -> Array:
        centre, log_width, guess, lapse = parameters.T[..., None]
        distance = (self.positions - centre) * self.direction / np.exp(log_width)
        return np.clip(guess + (1 - guess - lapse) * self.shape.at(distance), TINY, 1 - TINY)

    def log_likelihood(self, parameters: Array, yes: Array) -> Array:
        p = self.probability(parameters)
        return np.sum(yes * np.log(p) + (self.trials - yes) * np.log1p(-p), axis=-1)

    def _scoring_step(self, parameters: Array, yes: Array, damping: Array) -> Array:
        centre, log_width, guess, lapse = parameters.T[..., None]
        width = self.direction * np.exp(log_width)
        distance = (self.positions - centre) / width
        share = self.shape.at(distance)
        slope = (1 - guess - lapse) * self.shape.slope(distance)
        jacobian = np.stack([-slope / width, -slope * distance, 1 - share, -share], axis=1)
        p = self.probability(parameters)
        variance = p * (1 - p)
        score = np.einsum("rkl,rl->rk", jacobian, (yes - self.trials * p) / variance)
        held = ((parameters <= self.low) & (score <= 0)) | (
            (parameters >= self.high) & (score >= 0)
        )
        jacobian[held] = 0
        # Unfloored, a level at p = 0 would claim endless information, and pin a rate to zero.
        weight = self.trials / np.maximum(variance, 1e-3 / self.trials)
        information = (jacobian * weight[:, None]) @ jacobian.transpose(0, 2, 1)
        ridge = damping[:, None] * np.diagonal(information, axis1=1, axis2=2) + 1e-9
        system = information + ridge[..., None] * np.eye(4)
        return np.linalg.solve(system, np.where(held, 0, score)[..., None])[..., 0].astype(float)

    def maximise(self, start: Array, yes: Array) -> tuple[Array, Array, NDArray[np.bool_]]:
        """Damped Fisher scoring. Gives parameters, log likelihoods, and which rows converged."""
        parameters = start.copy()
        best = self.log_likelihood(parameters, yes)
        damping = np.full(len(start), 0.01)
        rows = np.arange(len(start))
        for _ in range(_MOST_STEPS):
            step = self._scoring_step(parameters[rows], yes[rows], damping[rows])
            step /= np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
            proposal = np.clip(parameters[rows] + step, self.low, self.high)
            gain = self.log_likelihood(proposal, yes[rows]) - best[rows]
            better = gain > 0
            parameters[rows[better]] = proposal[better]
            best[rows[better]] += gain[better]
            damping[rows] = np.maximum(damping[rows] * np.where(better, 0.3, 8), 1e-7)
            rows = rows[~((np.abs(gain) < 1e-9) | (damping[rows] > 1e9))]
            if not len(rows):
                break
        return parameters, best, ~np.isin(np.arange(len(start)), rows)

    def best(self, yes: Array) -> tuple[Array, float]:
        """The highest of several climbs: with free rates the likelihood can have several peaks."""
        centres = np.union1d(np.linspace(0, 1, 11), np.quantile(self.positions, [0.2, 0.4, 0.6]))
        rates = [self.low[k] + (self.high[k] - self.low[k]) * np.array([0.02, 0.3]) for k in (2, 3)]
        log_widths = np.log([0.01, 0.05, 0.15, 0.4, 1, 3])
        grid = np.unique(list(itertools.product(centres, log_widths, *rates)), axis=0)
        grid = grid[np.argsort(-self.log_likelihood(grid, yes))]
        each = _STARTS // len(log_widths)
        starts = np.concatenate([grid[grid[:, 1] == width][:each] for width in log_widths])
        parameters, heights, _ = self.maximise(starts, np.tile(yes, (len(starts), 1)))
        return parameters[heights.argmax()], float(heights.max())

    def step_log_likelihood(self, yes: Array) -> Array:
        """Of the best vertical step, which is the limit of ever steeper curves."""
        yes, trials = yes[:, :: self.direction], self.trials[:: self.direction]
        yes_before, trials_before = np.cumsum(yes, axis=1) - yes, np.cumsum(trials) - trials
        yes_after = yes.sum(axis=1, keepdims=True) - yes_before - yes
        trials_after = trials.sum() - trials_before - trials
        floor = np.clip(yes_before / np.maximum(trials_before, 1), self.low[2], self.high[2])
        lapse = (trials_after - yes_after) / np.maximum(trials_after, 1)
        ceiling = 1 - np.clip(lapse, self.low[3], self.high[3])
        return np.max(
            _binomial(yes_before, trials_before, floor)
            + _binomial(yes, trials, np.clip(yes / trials, floor, ceiling))
            + _binomial(yes_after, trials_after, ceiling),
            axis=1,
        )


def _binomial(yes: Array, trials: Array, p: Array) -> Array:
    return special.xlogy(yes, p) + special.xlog1py(trials - yes, -p)


def estimate(counts: Counts, family: Family) -> Estimate:
    """The likeliest curve and percentile intervals, from counts at positions on the axis."""
    problems = [_Problem(counts, family, direction) for direction in (1, -1)]
    problem, best, height = max(
        ((problem, *problem.best(counts.yes)) for problem in problems), key=lambda found: found[2]
    )

    def figures(parameters: Array) -> dict[str, Array]:
        centre, log_width, guess, lapse = parameters.T
        width = problem.direction * np.exp(log_width)
        halfway = centre + width * family.shape.distance_of_half(guess, lapse)
        return {
            "pse": family.axis.level(centre),
            "level_50": family.axis.level(halfway),
            "jnd": family.jnd(centre, width),
        }

    draws = np.random.default_rng(0).binomial(
        counts.trials.astype(np.int64), problem.probability(best), (REFITS, len(counts.trials))
    )
    yes = draws.astype(float)
    refits, heights, converged = problem.maximise(np.tile(best, (REFITS, 1)), yes)
    failed = ~converged | (problem.step_log_likelihood(yes) > heights - 1e-4)
    # A failed refit still places the PSE, and leaving it out would narrow the interval.
    samples = figures(refits)
    samples["jnd"] = samples["jnd"][~failed]
    warnings = []
    if failed.any():
        warnings.append(f"{failed.sum()} of {REFITS} bootstrap refits failed to give a slope.")
    if failed.sum() > MOST_FAILED_REFITS:
        del samples["jnd"]
        warnings[-1] += " That is too many for an interval on the JND; --method bayes gives one."
    if counts.trials.sum() < FEW_TRIALS:
        warnings.append(
            f"With under {FEW_TRIALS} trials, maximum likelihood tends to give too small a JND "
            "and too narrow intervals; prefer --method bayes."
        )

    total_yes, total = counts.yes.sum(keepdims=True), counts.trials.sum(keepdims=True)
    constant_rate = _binomial(total_yes, total, total_yes / total)[0]
    freedom = 1 + (family.guess is None) + (family.lapse is None)
    return Estimate(
        family,
        centre=float(best[0]),
        width=float(problem.direction * np.exp(best[1])),
        guess=float(best[2]),
        lapse=float(best[3]),
        level_50=float(figures(best)["level_50"]),
        intervals={
            name: interval(np.quantile(values, [0.025, 0.975], method="nearest"))
            for name, values in samples.items()
        },
        depends_on_level=bool(2 * (height - constant_rate) > special.chdtri(freedom, 0.05)),
        step=bool(problem.step_log_likelihood(counts.yes[None])[0] > height - 1e-4),
        warnings=tuple(warnings),
    )
