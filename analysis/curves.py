"""Psychometric curves, and the counts of answers that they are fitted to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Array = NDArray[np.float64]
Interval = tuple[float, float]

MOST_LEVELS = 256  # more distinct levels than this are binned, so that a fit takes bounded time
TINY = 1e-12  # keeps the logarithm of a probability finite


@dataclass(frozen=True)
class Shape:
    """A sigmoid. Its methods measure distance from F = 0.5, in widths (F = 0.05 to 0.95)."""

    cdf: Callable[[Array], Array]
    pdf: Callable[[Array], Array]
    ppf: Callable[[ArrayLike], Array]
    logarithmic: bool = False

    def _standard(self, distance: Array) -> Array:
        return np.clip(self.ppf(0.5) + distance * self._width, -40, 40)

    @cached_property
    def _width(self) -> float:
        return float(self.ppf(0.95) - self.ppf(0.05))

    def at(self, distance: Array) -> Array:
        return self.cdf(self._standard(distance))

    def slope(self, distance: Array) -> Array:
        return self.pdf(self._standard(distance)) * self._width

    def distance(self, share: ArrayLike) -> Array:
        return (self.ppf(share) - self.ppf(0.5)) / self._width

    def distance_of_half(self, guess: ArrayLike, lapse: ArrayLike) -> Array:
        """Where the whole curve, with its floor and ceiling, is 0.5. Infinite if it never is."""
        guess, lapse = np.asarray(guess), np.asarray(lapse)
        with np.errstate(divide="ignore"):
            return self.distance(np.clip((0.5 - guess) / (1 - guess - lapse), 0, 1))


_GUMBEL = (
    lambda z: -np.expm1(-np.exp(z)),
    lambda z: np.exp(z - np.exp(z)),
    lambda p: np.log(-np.log1p(-np.asarray(p))),
)
SHAPES = {
    "normal": Shape(special.ndtr, lambda z: np.exp(-z * z / 2) / np.sqrt(2 * np.pi), special.ndtri),
    "logistic": Shape(special.expit, lambda z: special.expit(z) * special.expit(-z), special.logit),
    "weibull": Shape(*_GUMBEL, logarithmic=True),
    "gumbel": Shape(*_GUMBEL),
}


@dataclass(frozen=True)
class Counts:
    """Answers pooled by level, with the levels distinct and rising."""

    levels: Array
    yes: Array
    trials: Array

    @classmethod
    def pooled(cls, levels: ArrayLike, yes: ArrayLike, trials: ArrayLike) -> Self:
        distinct, index = np.unique(np.asarray(levels, float), return_inverse=True)
        sums = (np.bincount(index, np.asarray(n, float)).astype(float) for n in (yes, trials))
        return cls(distinct, *sums)

    @property
    def no(self) -> Array:
        return self.trials - self.yes

    def binned(self, most: int = MOST_LEVELS) -> Self:
        """At most `most` levels, each the mean of neighbours; bins are narrow and hold few."""
        if len(self.levels) <= most:
            return self
        shares = np.linspace(0, 1, most // 2 + 1)[1:-1]
        even = self.levels[0] + shares * np.ptp(self.levels)
        edges = np.union1d(even, np.quantile(self.levels, shares))
        index = np.unique(np.searchsorted(edges, self.levels), return_inverse=True)[1]
        trials = np.bincount(index, self.trials)
        levels = np.bincount(index, self.levels * self.trials) / trials
        return self.pooled(levels, np.bincount(index, self.yes), trials)


@dataclass(frozen=True)
class Axis:
    """Maps levels to positions, 0 to 1 over those tested, so that no fit depends on the unit."""

    low: float
    span: float
    logarithmic: bool

    @classmethod
    def over(cls, levels: Array, shape: Shape) -> Self:
        values = np.log(levels[levels > 0]) if shape.logarithmic else levels
        return cls(float(values.min()), float(np.ptp(values)), shape.logarithmic)

    def position(self, levels: ArrayLike) -> Array:
        levels = np.asarray(levels, float)
        if not self.logarithmic:
            return (levels - self.low) / self.span
        with np.errstate(divide="ignore"):
            # Level 0 lies infinitely far down a logarithmic axis; this is far enough.
            return np.maximum((np.log(np.maximum(levels, 0)) - self.low) / self.span, -1e4)

    def level(self, position: ArrayLike) -> Array:
        value = self.low + np.asarray(position) * self.span
        return np.exp(np.minimum(value, 700)) if self.logarithmic else value


@dataclass(frozen=True)
class Family:
    """The curves that a fit chooses among. A rate of None is estimated."""

    shape: Shape
    axis: Axis
    guess: float | None
    lapse: float | None

    @property
    def guess_limits(self) -> Interval:
        if self.guess is not None:
            return self.guess, self.guess
        return 0, 0.65 * (1 - (self.lapse or 0))

    @property
    def lapse_limits(self) -> Interval:
        if self.lapse is not None:
            return self.lapse, self.lapse
        return 0, 0.3 * (1 - (self.guess or 0))

    def spread(self, centre: ArrayLike, width: ArrayLike, share: float) -> Array:
        """The distance in levels from F = share to F = 1 - share.

        `centre` and `width` are on the axis. A falling curve has a negative width.
        """
        start, end = (
            self.axis.level(np.asarray(centre) + np.asarray(width) * self.shape.distance(p))
            for p in (share, 1 - share)
        )
        return np.abs(end - start)

    def jnd(self, centre: ArrayLike, width: ArrayLike) -> Array:
        return self.spread(centre, width, 0.25) / 2


@dataclass(frozen=True)
class Estimate:
    """One curve of a family, and how sure the method is of it. Intervals are 95%, in levels."""

    family: Family
    centre: float
    width: float  # negative if the curve falls
    guess: float
    lapse: float
    level_50: float
    intervals: dict[str, Interval]  # of "pse", "level_50" and "jnd", where the method has one
    depends_on_level: bool  # whether it beats a constant rate of answers
    step: bool = False  # whether a vertical step fits as well
    warnings: tuple[str, ...] = ()

    def probability(self, levels: ArrayLike) -> Array:
        distance = (self.family.axis.position(levels) - self.centre) / self.width
        return self.guess + (1 - self.guess - self.lapse) * self.family.shape.at(distance)


def interval(ends: ArrayLike) -> Interval:
    low, high = np.asarray(ends)
    return float(low), float(high)
