"""What every procedure provides."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

from ...stimuli.registry import Kind, Registry

MAX_TRIALS = 10_000  # of one track

Range = tuple[float, float]  # the weakest level, then the strongest


@dataclass(frozen=True)
class SearchSpace:
    """What a condition and its task tell a procedure."""

    levels: Range
    neutral: float  # the level away from which the edit gets stronger
    chance: float | None = None  # the rate of guessing right
    grain: float | None = None  # every level has to be a multiple of it
    expected: tuple[float, float] | None = None  # the PSE and JND, if the condition states them
    listed: tuple[float, ...] = ()  # the only levels that there are, from low to high; or none

    def require_one_side(self, who: str) -> None:
        lowest, highest, neutral = min(self.levels), max(self.levels), self.neutral
        if lowest < neutral < highest:
            raise ValueError(
                f"the neutral level {neutral:g} lies inside the range, and {who} goes one way "
                f"from it. Make two conditions, with [{neutral:g}, {lowest:g}] and "
                f"[{neutral:g}, {highest:g}]"
            )


class Track(Protocol):
    """One sequence of levels: a pure function of its settings and its outcomes so far."""

    name: str  # empty if its trials make no sequence worth naming
    trials: int
    reversals: int
    at_limit: bool  # its answers point beyond its range

    @property
    def level(self) -> float:
        """The level of its next trial."""
        ...

    @property
    def ended(self) -> str | None:
        """Why it has ended, if it has."""
        ...

    @property
    def remaining(self) -> float:
        """About how many trials it still needs; above 0 until it ends."""
        ...

    def record(self, outcome: int | None) -> bool:
        """Takes the outcome at its level, and says whether that trial was a reversal."""
        ...


class Procedure(Kind):
    """The keys of a way to choose levels, and the tracks that follow it."""

    adaptive: ClassVar[bool] = True  # its levels follow the outcomes

    def own_range(self, neutral: float) -> Range | None:
        """The range, if its settings imply one."""
        return None

    def within(self, levels: Range, limits: Range, neutral: float) -> tuple[Self, Range] | None:
        """What is left of it, and of the range, between these limits; if anything edited is."""
        weakest, strongest = (min(max(level, limits[0]), limits[1]) + 0.0 for level in levels)
        return (self, (weakest, strongest)) if weakest != strongest else None

    def describe(self) -> list[str]:
        """What `limen check` should say of its levels."""
        return []

    @abstractmethod
    def suited_to(self, search: SearchSpace) -> Self:
        """With the defaults that depend on the condition and the task filled in.

        Raises ValueError, with the fix, if it cannot serve that range.
        """

    @abstractmethod
    def tracks(self, levels: Range) -> list[Track]:
        """Fresh tracks for one condition."""

    def trials_to_simulate(self, levels: Range) -> int:
        """Return how many trials `limen check` may simulate to learn the tracks' length.

        It is 0 if the length does not depend on the answers.
        """
        return 40_000 if self.adaptive else 0

    def likely_levels(self, levels: Range) -> list[float]:
        """Every level that it can show, if they are few enough to prepare; else a spread."""
        return [*levels]

    def warnings(self, levels: Range, chance: float | None) -> list[str]:
        """Settings that are valid, but unlikely to be meant."""
        return []


PROCEDURES: Registry[Procedure] = Registry(Procedure)
