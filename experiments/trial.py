"""What a procedure asks for, and what comes back."""

from dataclasses import dataclass, replace

from ..stimuli.scene import Scene
from .condition import Condition


@dataclass(frozen=True)
class Stimulus:
    condition: Condition
    exemplar: int  # from 1
    level: float

    def reference(self) -> "Stimulus":
        """The unedited version, which is built by the same code."""
        return replace(self, level=self.condition.edit.neutral)

    def scene(self, aspect: float) -> Scene:
        return self.condition.scene(self.level, exemplar=self.exemplar, aspect=aspect)


@dataclass(frozen=True)
class Trial:
    number: int  # from 1, on screen and in the files
    block: int
    kind: str  # "main" or "catch"
    track: str | None
    stimulus: Stimulus
    place: int  # of that stimulus among those that the task shows, from 0
    seed: int


@dataclass(frozen=True)
class Response:
    label: str
    outcome: int | None  # 1: judged modified, or correct
    rt: float | None  # seconds from the question; a simulated observer has none
    dropped_frames: int
    position: str | None = None  # the label of the right answer, where there is one
    value: float | None = None  # a rating
