"""A range of levels on a linear or logarithmic scale, or by their positions in a list.

All of it is exact or correctly rounded arithmetic, so a level is the same number by any path and
on any machine, and its trials pool.
"""

from bisect import bisect_left
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Literal

from .base import Range

Scale = Literal["linear", "log"]

MAX_LISTED = 101  # levels, beyond which only a spread of them is prepared
_SPREAD = 41

_WORKING, _RELIABLE, _SHOWN = Context(prec=30), Context(prec=14), Context(prec=6)


def exact(number: float) -> Fraction:
    """Return the number as the decimal fraction that was typed, not as its binary value."""
    return Fraction(repr(float(number)))


@dataclass(frozen=True)
class RangeAxis:
    """A mapping between levels and places, which run from 0 (weakest) to 1 (strongest)."""

    levels: Range
    scale: Scale | Literal["list"] = "linear"
    grain: float | None = None
    listed: tuple[float, ...] = ()  # the only levels that there are, if any

    @cached_property
    def choices(self) -> list[float]:
        """The listed levels in the range, from the weakest to the strongest."""
        inside = (x for x in self.listed if min(self.levels) <= x <= max(self.levels))
        return sorted(inside, reverse=self.levels[0] > self.levels[1])

    def check(self) -> None:
        """Raise ValueError, with the fix, if the range does not suit the scale."""
        if self.scale == "log" and min(self.levels) <= 0 <= max(self.levels):
            raise ValueError(
                'with scale = "log" the range cannot reach 0. End it a little short of 0, or '
                'use scale = "linear"'
            )
        if self.scale == "list" and not self.listed:
            raise ValueError('scale = "list" is for listed levels, such as files. Remove it')
        self.check_levels("the level", *self.levels)

    def check_levels(self, what: str, *levels: float) -> None:
        self.check_grain(what, *levels)
        for level in (level for level in levels if self.listed and level not in self.listed):
            known = ", ".join(f"{x:g}" for x in self.listed)
            raise ValueError(f"{what} {level:g} is not a listed level. Use: {known}")

    def check_grain(self, what: str, *values: float) -> None:
        for value in values:
            if self.grain and exact(value) % exact(self.grain):
                raise ValueError(
                    f"{what} {value:g} is not a multiple of {self.grain:g}, as this edit "
                    "needs. Round it"
                )

    def check_sizes(self, key: str, sizes: tuple[float, ...]) -> None:
        if self.scale == "log" and min(sizes, default=2) <= 1:
            raise ValueError(
                f'with scale = "log", `{key}` are factors above 1, and {min(sizes):g} is not. '
                "Write 2 to double or halve the level, and 1.26 for a tenth of a log unit"
            )
        longest = len(self.choices) - 1
        for size in (x for x in sizes if self.scale == "list" and (x % 1 or x > longest)):
            raise ValueError(
                f'with scale = "list", `{key}` count listed levels, so {size:g} is invalid. Give '
                f"whole numbers from 1 to {longest}, or remove `scale`"
            )

    def place(self, level: float) -> Fraction:
        return (self._along(level) - self._start) / self._span

    def level(self, place: Fraction) -> float:
        """Return the nearest allowed level to a place; on a log scale, to six digits."""
        if not 0 < place < 1:
            return float(self.levels[place >= 1])
        if self.listed:
            after = bisect_left(self._places, place)
            weaker = place - self._places[after - 1] <= self._places[after] - place
            return self.choices[after - weaker]
        level = self._start + place * self._span
        if self.scale == "log":
            # Twice, so that the last digits' noise never decides which way a 5 goes.
            level = Fraction(_SHOWN.plus(_RELIABLE.plus(_exp(level))))
            level = level if self.levels[0] > 0 else -level
        if self.grain:
            level = round(level / exact(self.grain)) * exact(self.grain)
        return min(max(float(level), min(self.levels)), max(self.levels))

    def share(self, size: float) -> Fraction:
        """Return a step as a share of the range. On a log scale, the step is a factor."""
        return (exact(size) if self.scale == "list" else self._along(size)) / abs(self._span)

    def size(self, share: Fraction) -> float:
        """Return the step that covers a share of the range: the inverse of `share`."""
        length = share * abs(self._span)
        return float(_exp(length) if self.scale == "log" else length)

    def spread(self, count: int) -> list[float]:
        """Return up to `count` evenly spaced allowed levels, from weakest to strongest."""
        if self.listed and count >= len(self.choices):
            return self.choices
        return list(dict.fromkeys(self.level(Fraction(n, count - 1)) for n in range(count)))

    def usual_levels(self) -> list[float]:
        """Return all the allowed levels if they are few, or else an even spread."""
        if self.listed:
            return self.spread(MAX_LISTED)
        if self.grain and (gaps := abs(self.levels[1] - self.levels[0]) / self.grain) < MAX_LISTED:
            return RangeAxis(self.levels, grain=self.grain).spread(round(gaps) + 1)
        return self.spread(_SPREAD)

    @cached_property
    def _places(self) -> list[Fraction]:
        return [*map(self.place, self.choices)]

    @cached_property
    def _start(self) -> Fraction:
        return self._along(self.levels[0])

    @cached_property
    def _span(self) -> Fraction:
        return self._along(self.levels[1]) - self._start

    def _along(self, level: float) -> Fraction:
        if self.scale == "list":
            return Fraction(self.choices.index(level))
        if self.scale == "log":
            return Fraction(_WORKING.ln(Decimal(repr(abs(float(level))))))
        return exact(level)


def _exp(power: Fraction) -> Decimal:
    return _WORKING.exp(_WORKING.divide(power.numerator, power.denominator))
