"""The Bayesian fit: the posterior, integrated on a grid that closes in on where its mass lies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from .curves import TINY, Array, Counts, Estimate, Family, Interval, interval

# Centres and widths are in units of the range tested.
CENTRE_LIMITS = (-0.5, 1.5)
WIDTH_MEDIAN = 0.4
WIDTH_LOG_SD = 1.0
LOG_WIDTH_LIMITS = (np.log(WIDTH_MEDIAN) - 6.5, np.log(WIDTH_MEDIAN) + 4)
# Most people rarely guess or lapse, and a few often do: these are the shares of the few.
FREQUENT_GUESSERS = 0.3
FREQUENT_LAPSERS = 0.05

# Bayes factors for the curve against a constant rate.
LEAST_BAYES_FACTOR = 5
CLEAR_BAYES_FACTOR = 20

_SEARCH_CELLS = (18, 12, 6, 4)
_FINAL_CELLS = (40, 28, 10, 6)
_MOST_SEARCHES = 30
_PILED = 0.2
_QUANTILES = np.array([0.025, 0.5, 0.975])


def _centre_prior(centre: Array) -> Array:
    """Flat over the levels tested, then fading out, so that a PSE beyond them can show."""
    beyond = np.maximum(np.abs(centre - 0.5) - 0.5, 0)
    return np.cos(np.pi * beyond) ** 2


def _log_width_prior(log_width: Array) -> Array:
    return np.exp(-0.5 * ((log_width - np.log(WIDTH_MEDIAN)) / WIDTH_LOG_SD) ** 2)


def _rate_prior(frequent: float) -> Callable[[Array], Array]:
    """A mixture of Beta(1, 40) and Beta(1, 5)."""
    return lambda rate: (1 - frequent) * 40 * (1 - rate) ** 39 + frequent * 5 * (1 - rate) ** 4


@dataclass(frozen=True)
class _Parameter:
    """A prior, and the window of it that the grid covers: finest at `focus`, coarser outwards."""

    density: Callable[[Array], Array]
    limits: Interval
    window: Interval
    focus: float
    reach: float

    @classmethod
    def whole(cls, density: Callable[[Array], Array], limits: Interval, focus: float) -> Self:
        return cls(density, limits, limits, focus, (limits[1] - limits[0]) / 4)

    def cells(self, count: int) -> tuple[Array, Array, Array]:
        """The cells' edges, their centres of prior mass and their prior probabilities."""
        if self.reach == 0:
            return np.array(self.limits, float), np.array(self.limits[:1], float), np.ones(1)
        ends = np.arcsinh((np.array(self.window) - self.focus) / self.reach)
        edges = self.focus + self.reach * np.sinh(np.linspace(ends[0], ends[1], count + 1))
        # Each cell's prior is integrated within it, since that of a rate falls steeply from 0.
        inside = np.linspace(edges[:-1], edges[1:], 9)
        density = self.density(inside)
        prior = np.trapezoid(density, inside, axis=0)
        middles = np.trapezoid(density * inside, inside, axis=0) / prior
        everywhere = np.linspace(*self.limits, 400)
        total = np.trapezoid(self.density(everywhere), everywhere)
        return edges, middles, prior / total

    def closed_in(self, edges: Array, mass: Array) -> "_Parameter":
        first, low, middle, high, last = _quantiles(edges, mass, [2e-4, 0.16, 0.5, 0.84, 1 - 2e-4])
        # The margin lets the window follow a peak that the last grid was too coarse to place.
        margin = (last - first) / 3
        reach = high - low
        # Mass piled against the window's end means a peak beyond it: open out, or creep for ever.
        if (mass[0] > _PILED and self.window[0] > self.limits[0]) or (
            mass[-1] > _PILED and self.window[1] < self.limits[1]
        ):
            margin = reach = edges[-1] - edges[0]
        window = max(self.limits[0], first - margin), min(self.limits[1], last + margin)
        return _Parameter(self.density, self.limits, window, middle, reach)

    def resembles(self, other: "_Parameter") -> bool:
        return max(abs(self.reach - other.reach), abs(self.focus - other.focus)) <= self.reach / 3


def _quantiles(edges: Array, mass: Array, shares: Array | list[float]) -> Array:
    return np.asarray(np.interp(shares, np.concatenate([[0], np.cumsum(mass)]), edges))


class _Posterior:
    """Mass over centre, log width, guess and lapse, for curves that go one way."""

    def __init__(
        self,
        counts: Counts,
        family: Family,
        direction: int,
        parameters: list[_Parameter],
        sizes: tuple[int, ...],
    ) -> None:
        self.direction = direction
        self.parameters = parameters
        cells = [parameter.cells(size) for parameter, size in zip(parameters, sizes, strict=True)]
        self.edges, middles, priors = zip(*cells, strict=True)
        centre, log_width, self.guess, self.lapse = np.ix_(*middles)
        self.width = direction * np.exp(log_width)

        log_mass = sum(np.log(prior) for prior in np.ix_(*priors)) + np.zeros(1)
        height = 1 - self.guess - self.lapse - 2 * TINY
        shares = family.shape.at((counts.levels[:, None, None, None, None] - centre) / self.width)
        term = np.empty_like(log_mass)  # reused: fresh arrays of this size cost more than the sums
        for share, yes, no in zip(shares, counts.yes, counts.no, strict=True):
            for count, part, floor in ((yes, share, self.guess), (no, 1 - share, self.lapse)):
                if count:
                    np.multiply(height, part, out=term)
                    term += floor + TINY
                    np.log(term, out=term)
                    term *= count
                    log_mass += term
        mass = np.exp(log_mass - log_mass.max())
        self.log_evidence = float(log_mass.max() + np.log(mass.sum()))
        self.mass = mass / mass.sum()

    def marginal(self, index: int) -> Array:
        return self.mass.sum(axis=tuple(other for other in range(4) if other != index))

    def quantiles(self, index: int) -> Array:
        return _quantiles(self.edges[index], self.marginal(index), _QUANTILES)

    def closed_in(self) -> list[_Parameter]:
        return [
            parameter.closed_in(self.edges[index], self.marginal(index))
            for index, parameter in enumerate(self.parameters)
        ]

    def shifted_centre_quantiles(self, shift: Array) -> Array:
        """Of the centre plus a function of the other parameters; infinite where that is."""
        edges = self.edges[0]
        mass = self.mass.reshape(len(edges) - 1, -1)
        below = np.cumsum(mass, axis=0) - mass
        shifts = np.broadcast_to(shift, (1, *self.mass.shape[1:])).ravel()
        columns = np.arange(len(shifts))

        def excess(value: float, share: float) -> float:
            place = np.interp(value - shifts, edges, np.arange(len(edges)))
            cell = np.minimum(place.astype(int), len(mass) - 1)
            return np.sum(below[cell, columns] + (place - cell) * mass[cell, columns]) - share

        def quantile(share: float, far: float = 100) -> float:
            if excess(-far, share) > 0:
                return -np.inf
            if excess(far, share) < 0:
                return np.inf
            return optimize.root_scalar(excess, (share,), bracket=(-far, far), xtol=1e-9).root

        return np.array([quantile(share) for share in _QUANTILES])


def _search(counts: Counts, family: Family, direction: int) -> _Posterior:
    parameters = [
        _Parameter.whole(_centre_prior, CENTRE_LIMITS, 0.5),
        _Parameter.whole(_log_width_prior, LOG_WIDTH_LIMITS, np.log(WIDTH_MEDIAN)),
        _Parameter.whole(_rate_prior(FREQUENT_GUESSERS), family.guess_limits, 0),
        _Parameter.whole(_rate_prior(FREQUENT_LAPSERS), family.lapse_limits, 0),
    ]
    posterior = _Posterior(counts, family, direction, parameters, _SEARCH_CELLS)
    for _ in range(_MOST_SEARCHES):
        closer = posterior.closed_in()
        if all(map(_Parameter.resembles, closer, posterior.parameters)):
            break
        posterior = _Posterior(counts, family, direction, closer, _SEARCH_CELLS)
    return posterior


def _constant_log_evidence(counts: Counts) -> float:
    """For the best of three observers who ignore the level: any rate, rarely 1, or rarely 0."""
    a, b = np.array([(1, 1), (1, 20), (20, 1)]).T
    evidence = special.betaln(counts.yes.sum() + a, counts.no.sum() + b) - special.betaln(a, b)
    return float(evidence.max())


def estimate(counts: Counts, family: Family) -> Estimate:
    """Posterior medians and central intervals, from counts at positions on the family's axis."""
    posterior = max(
        (_search(counts, family, direction) for direction in (1, -1)),
        key=lambda found: found.log_evidence,
    )
    warnings = []
    for _ in range(_MOST_SEARCHES):
        closer = posterior.closed_in()
        posterior = _Posterior(counts, family, posterior.direction, closer, _FINAL_CELLS)
        if all(map(_Parameter.resembles, posterior.closed_in(), closer)):
            break
    else:
        warnings.append("The posterior did not settle; check these figures with --method ml.")

    centres, log_widths, guesses, lapses = (posterior.quantiles(index) for index in range(4))
    widths = posterior.direction * np.exp(log_widths)
    halfway = family.shape.distance_of_half(posterior.guess, posterior.lapse)
    levels_50 = family.axis.level(posterior.shifted_centre_quantiles(posterior.width * halfway))
    if family.axis.logarithmic:
        # Here the JND is the PSE times a function of the width: a shift, on this axis.
        ratio = family.jnd(0, posterior.width) / family.axis.level(0)
        jnds = family.axis.level(
            posterior.shifted_centre_quantiles(np.log(ratio) / family.axis.span)
        )
    else:
        jnds = family.jnd(centres[1], widths)

    log_factor = posterior.log_evidence - _constant_log_evidence(counts)
    if log_factor < np.log(CLEAR_BAYES_FACTOR):
        warnings.append(
            "The evidence that the answers change with the level is weak (Bayes factor under "
            f"{CLEAR_BAYES_FACTOR}): random answers sometimes look like these."
        )
    return Estimate(
        family,
        centre=float(centres[1]),
        width=float(widths[1]),
        guess=float(guesses[1]),
        lapse=float(lapses[1]),
        level_50=float(levels_50[1]),
        intervals={
            "pse": interval(family.axis.level(centres[::2])),
            "level_50": interval(levels_50[::2]),
            "jnd": interval(jnds[::2]),
        },
        depends_on_level=log_factor > np.log(LEAST_BAYES_FACTOR),
        warnings=tuple(warnings),
    )
