"""The analysis's tests, for many studies at once.

A result is the normal score with the test's p, and positive if the second condition is higher.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...analysis import DataError
from ...analysis.curves import Array
from ...analysis.population.inference import ALPHA
from ...analysis.population.study import work_out
from .sessions import restored

_LEAST_P = 1e-300


def score(p: Array | float) -> Array:
    """Of a two-sided p, without a sign."""
    return -special.ndtri(np.maximum(p, _LEAST_P) / 2)


@dataclass(frozen=True)
class _Moments:
    """For each study and size: how many have a figure, their mean, and its variance."""

    count: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, values: Array, sizes: Sequence[int]) -> "_Moments":
        known = ~np.isnan(values)
        values, starts = np.where(known, values, 0), [0, *sizes[:-1]]
        count, total, squares = (
            np.add.reduceat(x, starts, axis=1, dtype=float).cumsum(1)
            for x in (known, values, values**2)
        )
        scatter = squares - total**2 / count
        scatter[scatter < 1e-12 * squares] = 0
        return cls(count, total / count, scatter / (count - 1) / count)


def t_tests(first: Array, second: Array, paired: bool, sizes: Sequence[int]) -> Array:
    """`inference.t_test` of each row, on its first so many people; NaN if there is no test."""
    with np.errstate(all="ignore"):
        if paired:
            gaps = _Moments.of(second - first, sizes)
            difference, variance, df = gaps.mean, gaps.variance, gaps.count - 1
        else:
            a, b = _Moments.of(first, sizes), _Moments.of(second, sizes)
            difference, variance = b.mean - a.mean, a.variance + b.variance
            df = variance**2 / (a.variance**2 / (a.count - 1) + b.variance**2 / (b.count - 1))
        t = np.where(variance > 0, difference / np.sqrt(variance), np.nan)
        return np.sign(t) * score(2 * special.stdtr(df, -np.abs(t)))


def holm_bar(others: Array) -> Array:
    """The score that one more test has to pass, beside those along the first axis."""
    left = 1 + (~np.isnan(others)).sum(0)
    bars, going = score(ALPHA / np.arange(1, len(others) + 2)), np.ones(left.shape, bool)
    for strongest in -np.sort(-np.abs(others), axis=0):
        going &= strongest > bars[left - 1]
        left = left - going
    return bars[left - 1]


def analysed(names: tuple[str, str], sessions: Sequence[bytes]) -> float:
    """What `limen group` says of a pair in one whole study; NaN if it has no test."""
    sources = [restored(session, str(place)) for place, session in enumerate(sessions)]
    try:
        findings = work_out(sources, most_fits=10**6).findings
    except DataError:  # nobody is left
        return math.nan
    for row in (row for own in findings for row in own.comparisons if "p" in row):
        if row["measure"] in ("pse", "setting") and {row["first"], row["second"]} == set(names):
            sign = np.sign(row["difference"]) * (1 if row["first"] == names[1] else -1)
            return float(sign * score(row["p"]))
    return math.nan
