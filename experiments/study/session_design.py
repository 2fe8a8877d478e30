"""What a visit holds besides its trials, and who gets which blocks in what order."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ...stimuli.registry import Settings
from ..trials.screen_text import Key, Label, Pages, Prose


def _on_one_line(name: str) -> str:
    if any(character < " " for character in name):
        raise ValueError("a name has to be on one line, with no tabs")
    return name


class Named(Settings):
    name: Annotated[Label, AfterValidator(_on_one_line)]
    """Its name in the data."""


class SessionSettings(Settings):
    """How a session goes, whatever its task."""

    catch_rate: float = Field(0, ge=0, le=0.5)
    """The share of trials that are catch trials: unedited in yes-no, the strongest edit in 2AFC."""
    break_every: int | None = Field(None, ge=1)
    """Trials between breaks; by default there are none."""
    fixation: float = Field(0.5, ge=0.1, le=10)
    """Seconds of fixation cross before each stimulus."""
    most_in_a_row: int | None = Field(None, ge=1)
    """How often one track may come in a row, while others are running."""
    most_dropped_frames: int | None = Field(None, ge=0)
    """A trial that drops more does not count, and is repeated later."""
    most_repeats: int = Field(2, ge=0, le=20)
    """How often one trial is repeated for that, or for a missed deadline."""
    mouse: bool = False
    """Answers can be clicked too."""
    pause_key: Key = "f12"
    """The experimenter's key, which pauses before the next trial and goes on again."""


class VisitSettings(Settings):
    """The pages around the trials."""

    consent: Pages = ()
    """What a participant reads before agreeing to take part."""
    instructions: Pages = ()
    """Shown once, before those of any group, block or task."""
    examples: int = Field(0, ge=0, le=20)
    """Of how many conditions each task shows examples, before each block."""
    debrief: Pages = ()
    """Shown at the end."""


class QuestionnaireItem(Named):
    """A question about the participant. There is no free text, which could identify them."""

    question: Prose
    """As the participant reads it."""
    answers: tuple[Label, ...] = Field(default=(), min_length=2, max_length=9)
    """To choose one of."""
    range: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=999_999)]] | None = None
    """Or the lowest and the highest whole number to type."""
    optional: bool = False
    """It may be skipped."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.answers) == bool(self.range):
            raise ValueError("give either `answers` to choose from, or a `range` of whole numbers")
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("`range` runs from the lowest number to the highest. Turn it round")
        if len({answer.casefold() for answer in self.answers}) < len(self.answers):
            raise ValueError("two of the `answers` are the same. Make them differ")
        return self


class PracticeSettings(Settings):
    """Easy trials before each block, which enter no fit."""

    trials: int = Field(6, ge=1, le=200)
    """Of each task, in a round."""
    criterion: float = Field(0, ge=0, le=1)
    """The share of right answers below which another round follows."""
    rounds: int = Field(3, ge=1, le=20)
    """The most rounds."""
    required: bool = False
    """Ends the session of someone who has not met the criterion by then."""
    feedback: bool = True
    """Says whether each answer was right."""


class BlockSettings(Named):
    """Conditions whose trials are interleaved with each other's only."""

    instructions: Pages = ()
    """Shown before the block."""
    examples: int | None = Field(None, ge=0, le=20)
    """In place of the visit's."""
    fixed: bool = False
    """It keeps its place when the others are counterbalanced."""


class GroupSettings(Named):
    """Participants who get the same conditions and instructions."""

    instructions: Pages = ()
    """Shown to this group alone."""


class Counterbalance(Settings):
    blocks: bool = False
    """Orders the blocks by a balanced Latin square."""
    keys: bool = False
    """Puts the two answers on each other's keys in half of the slots."""


@dataclass(frozen=True, eq=False)
class Block:
    name: str = ""  # a study that names no blocks has one
    instructions: tuple[str, ...] = ()
    examples: int = 0
    practice: PracticeSettings | None = None
    fixed: bool = False

    def as_table(self) -> dict[str, Any]:
        practice = self.practice and self.practice.model_dump(mode="json")
        return vars(self) | {"instructions": list(self.instructions), "practice": practice}


@dataclass(frozen=True)
class SlotAssignment:
    """What one slot gets."""

    group: GroupSettings | None
    blocks: tuple[Block, ...]
    swapped: bool


@dataclass(frozen=True)
class SessionDesign:
    """Groups alternate fastest, then the orders of the blocks, so that any first few are even."""

    blocks: dict[GroupSettings | None, tuple[Block, ...]]  # of each group, in the file's order
    counterbalance: Counterbalance

    @property
    def slots(self) -> int:
        """After how many participants every combination has come equally often."""
        orders = math.lcm(*(len(self._orders(blocks)) for blocks in self.blocks.values()))
        return len(self.blocks) * orders * (1 + self.counterbalance.keys)

    def plan(self, slot: int) -> SlotAssignment:
        turn, index = divmod(slot - 1, len(self.blocks))
        group, blocks = list(self.blocks.items())[index]
        orders = self._orders(blocks)
        lap, row = divmod(turn, len(orders))
        return SlotAssignment(group, orders[row], self.counterbalance.keys and (lap + row) % 2 == 1)

    def _orders(self, blocks: tuple[Block, ...]) -> list[tuple[Block, ...]]:
        free = [block for block in blocks if not block.fixed]
        if not (self.counterbalance.blocks and free):
            return [blocks]
        rows = (iter(row) for row in latin_square(len(free)))
        return [tuple(b if b.fixed else free[next(row)] for b in blocks) for row in rows]


def latin_square(count: int) -> list[list[int]]:
    """Williams's: each item comes equally often in each place, and straight after each other one.

    An odd number of items needs the mirror images too.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    rows = [[(item + shift) % count for item in first] for shift in range(count)]
    return rows + [row[::-1] for row in rows] * (count % 2 == 1 and count > 1)
