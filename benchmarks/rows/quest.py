"""QUEST+ beside PsychoPy's handler. That has only the Weibull: a Gumbel on log levels."""

import numpy as np

from .kinds import Agreement, Job, Row, Timed
from .worker import clock

# Levels, thresholds, slopes, guesses and lapses. The first has limen's default size.
_GRIDS = {
    "41 × 41 × 12 × 3 × 3": (41, 41, 12, (0.01, 0.05, 0.15), (0.005, 0.02, 0.05)),
    "41 × 41 × 15 × 1 × 5": (41, 41, 15, (0.5,), (0.0, 0.01, 0.02, 0.03, 0.04)),
    "50 × 50 × 6 × 1 × 1": (50, 50, 6, (0.02,), (0.03,)),
}


def _grids(quick: bool) -> list[str]:
    return [*_GRIDS][-1:] if quick else [*_GRIDS]


def _sides(name: str) -> list[np.ndarray]:
    """Levels and thresholds are logarithms to base 10."""
    levels, thresholds, slopes, *rates = _GRIDS[name]
    places = np.linspace(-2, 0, levels), np.linspace(-1.9, -0.1, thresholds)
    return [*places, np.geomspace(0.7, 8, slopes), *map(np.array, rates)]


def _noises(quick: bool) -> list[float]:
    """A simulated observer answers 1 at a level above that trial's."""
    return np.random.default_rng(0).normal(-1.1, 0.2, 10 if quick else 60).tolist()


def _ours(grid: str, quick: bool) -> Job:
    from limen.experiments.procedures.base import SearchSpace
    from limen.experiments.procedures.quest import QuestPlus, _tables

    _, thresholds, slopes, guesses, lapses = (side.tolist() for side in _sides(grid))
    rule = QuestPlus(
        scale="log",
        curve="gumbel",
        candidates=_GRIDS[grid][0],
        pses=tuple(10**threshold for threshold in thresholds),
        jnds=tuple((np.log(0.25) / np.log(0.75)) ** (0.5 / slope) for slope in slopes),
        guesses=tuple(guesses),
        lapses=tuple(lapses),
    ).suited_to(search := SearchSpace((0.01, 1), 0))

    def job() -> Timed:
        _tables.cache_clear()  # the first choice builds them, so that counts
        (track,), levels = rule.tracks(search.levels), []
        start = clock()
        for noise in _noises(quick):
            levels.append(np.log10(track.level))
            track.record(int(levels[-1] > noise))
        return Timed(levels, (clock() - start) / len(levels))

    return job


def _psychopy(grid: str, quick: bool) -> Job:
    from psychopy import logging
    from psychopy.data import QuestPlusHandler

    logging.console.setLevel(logging.CRITICAL + 1)
    sides = _sides(grid)
    level, threshold, slope, guess, lapse = np.ix_(*sides)
    chances = 1 - lapse - (1 - guess - lapse) * 0.5 ** (10 ** (slope * (level - threshold)))

    def job() -> Timed:
        handler, levels = QuestPlusHandler(None, *sides, responseVals=(1, 0)), []
        # Its thresholds lie where F is 0.63 and limen's where it is 0.5, so with several slopes
        # no two grids hold the same curves. Other values in its table change none of its work.
        table = handler._qp.likelihoods.transpose(
            "response", "intensity", "threshold", "slope", "lower_asymptote", "lapse_rate"
        )
        table.values[:] = chances, 1 - chances
        start = clock()
        for noise in _noises(quick):
            levels.append(next(handler))
            handler.addResponse(int(levels[-1] > noise))
        return Timed(levels, (clock() - start) / len(levels))

    return job


def _same_levels(ours: list[float], theirs: list[float]) -> Agreement:
    same = int(np.sum(np.abs(np.subtract(ours, theirs)) < 1e-4))
    return Agreement(same == len(ours), f"{same} of {len(ours)} levels the same")


ROWS = [
    Row(
        name="quest",
        work="QUEST+ choice and update",
        peer="PsychoPy's `QuestPlusHandler`",
        ours=_ours,
        theirs=_psychopy,
        agree=_same_levels,
        target=10,
        cases=_grids,
        repeats=(5, 2),
    )
]
