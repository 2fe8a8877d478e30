"""Maximum likelihood, beside what a careful user would write with SciPy.

A curve is a PSE, the logarithm of σ, and a lapse rate. A table has a row for each level: the level,
its 1s and its trials.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from .kinds import Agreement, Job, Row

if TYPE_CHECKING:
    from limen.analysis.psychometric.curves import Counts
    from limen.analysis.psychometric.maximum_likelihood import LikelihoodProblem

SIGMAS_A_WIDTH = 3.2897072539
_GUESS, _REFITS = 0.5, 1000
_ALIKE = 0.001  # in log likelihood
# A simulated observer in 2AFC, at constant stimuli.
_TABLE = np.column_stack([np.linspace(0, 1, 9), [31, 29, 35, 38, 46, 52, 58, 58, 59], [60] * 9])


def limen_fit(counts: "Counts", guess: float) -> tuple["LikelihoodProblem", np.ndarray]:
    """`--method ml` up to its best curve: several starts, rising and falling."""
    from limen.analysis.psychometric.curves import SHAPES, Counts, LevelAxis, Sigmoid
    from limen.analysis.psychometric.maximum_likelihood import best_fit
    from limen.analysis.psychometric.parameters import CurveFamily, Rates

    axis, forms = (
        LevelAxis.over(counts.levels, False),
        (Sigmoid(SHAPES["normal"], r) for r in (1, 0)),
    )
    placed = Counts(axis.position(counts.levels), counts.yes, counts.trials)
    return best_fit(placed, [CurveFamily(form, axis, Rates(guess, None), {}) for form in forms])[:2]


def _cost(
    curve: np.ndarray, levels: np.ndarray, yes: np.ndarray, no: np.ndarray, guess: float
) -> float:
    share = ndtr((levels - curve[0]) / np.exp(curve[1]))
    p = guess + 1e-12 + (1 - guess - curve[2] - 2e-12) * share
    return -(yes @ np.log(p) + no @ np.log1p(-p))


def scipy_fit(start: np.ndarray, table: np.ndarray, guess: float) -> np.ndarray:
    """From one start, and within limen's limits."""
    from scipy.optimize import minimize

    levels, yes, trials = table.T
    span = np.ptp(levels)
    widths = np.log(np.array([1e-4, 100]) * span / SIGMAS_A_WIDTH)
    limits = [levels[0] + np.array([-5, 6]) * span, widths, (0, 0.3 * (1 - guess))]
    data = levels, yes, trials - yes, guess
    return minimize(_cost, start, data, method="L-BFGS-B", bounds=limits).x


def same_fits(
    ours: Iterable[np.ndarray],
    theirs: Iterable[np.ndarray],
    tables: Iterable[np.ndarray],
    guess: float,
) -> Agreement:
    """A likelihood can have two peaks, or a ridge. So limen's curve has to be no less likely."""
    gains = np.array(
        [
            _cost(other, levels, yes, trials - yes, guess)
            - _cost(own, levels, yes, trials - yes, guess)
            for own, other, (levels, yes, trials) in zip(
                ours, theirs, map(np.transpose, tables), strict=True
            )
        ]
    )
    same, better = int(np.sum(np.abs(gains) <= _ALIKE)), int(np.sum(gains > _ALIKE))
    holds = same + better == len(gains) and same >= 0.8 * len(gains)
    return Agreement(holds, f"of {len(gains):,} fits, {same:,} as likely and {better} likelier")


def _our_refits(case: str, quick: bool) -> Job:
    from limen.analysis.psychometric.curves import Counts

    problem, best = limen_fit(Counts(*_TABLE.T), _GUESS)
    # The levels run from 0 to 1, as limen's positions do.
    return lambda: problem.bootstrap(best)[0].T - [0, np.log(SIGMAS_A_WIDTH), 0]


def _scipy_refits(case: str, quick: bool) -> Job:
    best = scipy_fit(np.array([0.5, np.log(0.2), 0.02]), _TABLE, _GUESS)
    levels, _, trials = _TABLE.T
    p = _GUESS + (1 - _GUESS - best[2]) * ndtr((levels - best[0]) / np.exp(best[1]))
    draws = trials.astype(int)[:, None], p[:, None]

    def job() -> tuple[list[np.ndarray], list[np.ndarray]]:
        # With limen's seed, so that the two sides refit the same answers.
        drawn = np.random.default_rng(0).binomial(*draws, (len(p), _REFITS)).T
        tables = [np.column_stack([levels, yes, trials]) for yes in drawn[: 40 if quick else None]]
        return [scipy_fit(best, table, _GUESS) for table in tables], tables

    return job


def _same_refits(ours: np.ndarray, theirs: tuple[list[np.ndarray], list[np.ndarray]]) -> Agreement:
    return same_fits(ours[: len(theirs[0])], *theirs, _GUESS)


ROWS = [
    Row(
        name="bootstrap",
        work="1,000 bootstrap refits",
        peer="a SciPy `minimize` loop",
        ours=_our_refits,
        theirs=_scipy_refits,
        agree=_same_refits,
        target=100,
        repeats=(15, 2),
    )
]
