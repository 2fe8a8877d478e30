"""The method of constant stimuli."""

from typing import Self

from pydantic import Field

from .base import MAX_TRIALS, PROCEDURES, Procedure, Range, SearchSpace, Track
from .scale import RangeAxis

_DEFAULT_COUNT = 5


@PROCEDURES.register("constant")
class Constant(Procedure):
    """Listed levels, each shown equally often, shuffled among all the study's trials."""

    adaptive = False

    levels: tuple[float, ...] = Field(default=(), min_length=1, max_length=200)
    """The levels, in place of `range`; by default five over it and the neutral, or every file."""
    repeats: int = Field(default=10, ge=1, le=MAX_TRIALS)
    """Trials at each level."""

    def own_range(self, neutral: float) -> Range | None:
        if not self.levels:
            return None
        near, far = sorted((min(self.levels), max(self.levels)), key=lambda x: abs(x - neutral))
        return (neutral if near == far else near), far

    def within(self, levels: Range, limits: Range, neutral: float) -> tuple[Self, Range] | None:
        listed = self.suited_to(SearchSpace(levels, neutral)).levels
        kept = tuple(level for level in listed if limits[0] <= level <= limits[1])
        cut = self.model_copy(update={"levels": kept})
        ends = cut.own_range(neutral)
        return (cut, ends) if ends and ends[0] != ends[1] else None

    def describe(self) -> list[str]:
        return [f"levels {', '.join(f'{x:g}' for x in self.levels)}, {self.repeats} times each"]

    def suited_to(self, search: SearchSpace) -> Self:
        levels, neutral = search.levels, search.neutral
        if outside := [level for level in self.levels if not min(levels) <= level <= max(levels)]:
            raise ValueError(f"the level {outside[0]:g} lies outside it. Widen it, or remove it")
        if len(set(self.levels)) < len(self.levels):
            raise ValueError("`levels` has one level twice. Remove it, or check the decimal points")
        axis = RangeAxis(levels, grain=search.grain, listed=search.listed)
        axis.check_levels("the level", *self.levels, *levels)
        spaced = [*axis.choices] or axis.spread(_DEFAULT_COUNT)
        if min(levels) <= neutral <= max(levels):
            spaced.append(neutral)
        return self.model_copy(update={"levels": self.levels or tuple(sorted(set(spaced)))})

    def likely_levels(self, levels: Range) -> list[float]:
        return sorted(self.levels)

    def tracks(self, levels: Range) -> list[Track]:
        # The schedule draws tracks by what each has left, which is an even shuffle of the trials.
        return [_Repeats(level, self.repeats) for level in self.levels]


class _Repeats:
    name, reversals, at_limit = "", 0, False

    def __init__(self, level: float, repeats: int) -> None:
        self.level, self.remaining, self.trials = level, repeats, 0

    @property
    def ended(self) -> str | None:
        return None if self.remaining else "repeats"

    def record(self, outcome: int | None) -> bool:
        self.trials, self.remaining = self.trials + 1, self.remaining - 1
        return False
