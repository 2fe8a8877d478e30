"""A trial, its stimuli, and the response to it."""

from dataclasses import dataclass, field, replace

from ...stimuli.scene import Scene, Size
from .condition import Condition


@dataclass(frozen=True)
class Stimulus:
    condition: Condition
    exemplar: int  # from 1
    level: float
    unedited: bool = False  # it is the reference that goes with that level

    @property
    def shown_level(self) -> float | None:
        """The level on screen; None for the reference of an edit with no neutral level."""
        return self.condition.edit.neutral if self.unedited else self.level

    def reference(self) -> "Stimulus":
        return Stimulus(self.condition, self.exemplar, self.level, unedited=True)

    def strongest(self) -> "Stimulus":
        return replace(self, level=self.condition.range[1], unedited=False)

    def scene(self, size: Size) -> Scene:
        build = self.condition.reference if self.unedited else self.condition.scene
        return build(self.level, exemplar=self.exemplar, size=size)


@dataclass(frozen=True)
class Presentation:
    """The timing and size of stimuli as they appeared, as far as the display knows."""

    dropped_frames: int = 0
    onset: float | None = None  # of the first frame, in seconds since the display was opened
    duration: float | None = None  # from then until the last frame was replaced
    flips: tuple[float, ...] = ()  # when each frame appeared, in seconds from the onset
    moments: tuple[float, ...] = field(default=(), kw_only=True)  # the time that each one showed
    # Of the first actor at the key event:
    distance_m: float | None = None
    height_px: float | None = None
    height_deg: float | None = None  # on a calibrated monitor


@dataclass(frozen=True)
class Showing:
    """Stimuli that shared the screen, from left to right."""

    stimuli: tuple[Stimulus, ...]
    size: Size  # of each
    presentation: Presentation = Presentation()
    replay: int = 0
    looped: bool = False  # they looped while the level was being set
    after: float | None = None  # if looped: from this many seconds after the question's onset


@dataclass(frozen=True)
class Trial:
    number: int  # from 1, on screen and in the files
    block: int  # from 1; a break starts one too
    kind: str  # "main", "catch" or "practice"
    track: str | None
    stimulus: Stimulus
    place: int  # the index of the task's arrangement: usually that of the stimulus's position
    seed: int
    versus: Stimulus | None = None  # in a paired comparison
    earlier: tuple[int, ...] = ()  # the trials that it repeats, as they did not count


@dataclass(frozen=True)
class Response:
    label: str | None  # None if the deadline passed
    outcome: int | None  # 1: judged modified, or correct
    rt: float | None  # seconds from the question; a simulated observer has none
    shown: tuple[Showing, ...]
    device: str | None = None
    position: str | None = None  # the label of the right answer, where there is one
    value: float | None = None  # a rating, or the level that was set

    @property
    def dropped_frames(self) -> int:
        return sum(shown.presentation.dropped_frames for shown in self.shown)
