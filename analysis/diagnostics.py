"""Patterns in the answers that a fitted curve would hide."""

import numpy as np
from scipy import special

from .curves import Array, Counts, Estimate, Interval


def separation(counts: Counts) -> Interval | None:
    """The levels between which the answers switch, if they mix at one level at most."""
    with_no, with_yes = counts.levels[counts.no > 0], counts.levels[counts.yes > 0]
    for lower, upper in ((with_no, with_yes), (with_yes, with_no)):
        if lower.max() <= upper.min():
            # A level with both answers is no end of the bracket: the PSE may lie either side.
            below, above = lower[lower < upper.min()], upper[upper > lower.max()]
            return float(max(below, default=lower.max())), float(min(above, default=upper.min()))
    return None


def turns_round(counts: Counts) -> bool:
    """Whether some middle stretch of levels lies well above, or well below, both ends."""
    counts = counts.binned(40)
    yes, trials = (np.concatenate([[0], np.cumsum(n)]) for n in (counts.yes, counts.trials))
    start, stop = (index + 1 for index in np.triu_indices(len(counts.levels) - 1, 1))
    middle_yes, middle = yes[stop] - yes[start], trials[stop] - trials[start]

    def difference(end_yes: Array, end: Array) -> Array:
        """+1 or -1 where it is both large and beyond chance, else 0."""
        gap = middle_yes / middle - end_yes / end
        rate = (middle_yes + end_yes + 0.5) / (middle + end + 1)
        error = np.sqrt(rate * (1 - rate) * (1 / middle + 1 / end))
        return np.sign(gap) * (np.abs(gap) > np.maximum(0.2, 3.7 * error))

    left = difference(yes[start], trials[start])
    right = difference(yes[-1] - yes[stop], trials[-1] - trials[stop])
    return bool(np.any(left * right > 0))


def fits_poorly(counts: Counts, estimate: Estimate) -> bool:
    """Whether the deviance, over levels with five trials or more, has p < 0.001."""
    enough = counts.trials >= 5
    if enough.sum() < 3:
        return False
    expected = estimate.probability(counts.levels) * counts.trials
    deviance = 2 * (
        special.rel_entr(counts.yes, expected)
        + special.rel_entr(counts.no, counts.trials - expected)
    )
    # No degrees of freedom are given up for the parameters: priors and the other levels set them
    # too, and on staircases giving them up warns of a true curve ten times too often.
    return bool(special.chdtrc(enough.sum(), deviance[enough].sum()) < 0.001)


def looks_forced(counts: Counts, estimate: Estimate) -> bool:
    """Whether the rate of 1s stays as high, at the curve's low end, as guessing would keep it."""
    order = slice(None, None, 1 if estimate.width > 0 else -1)
    yes, trials = np.cumsum(counts.yes[order]), np.cumsum(counts.trials[order])
    weakest = np.searchsorted(trials, trials[-1] / 6)
    return bool(estimate.guess > 0.2 or yes[weakest] / trials[weakest] > 0.4)
