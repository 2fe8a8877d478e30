"""The `transition` edit."""

from dataclasses import replace
from functools import lru_cache
from typing import Self

from pydantic import Field, model_validator

from ..motion.blending.arithmetic import MixedClip, material_of
from ..motion.blending.transition import (
    MIN_BLEND_SECONDS,
    Join,
    crossed,
    find_join,
    joined,
    length_in,
)
from ..motion.clip import Clip
from ..motion.loading.load import ClipSettings
from ..scene import Actor, Scene
from ..scenes import SceneSettings
from ..scenes.base import describe_clip
from .base import EDITS
from .mixing import ActorRig, MixingEdit
from .motion import Motion, motion_of, with_motion

_MAX_SECONDS = 4.0  # seconds


@EDITS.register("transition")
class Transition(MixingEdit):
    """Joins on another clip, through a blend of this many seconds. A shorter one is stronger."""

    scenes = ("clip",)
    unit = "seconds"
    limits = (MIN_BLEND_SECONDS, _MAX_SECONDS)
    order = -3

    clip: ClipSettings
    """The motion that follows, on any human skeleton. It may be the scene's own file."""
    neutral: float = Field(0.6, gt=MIN_BLEND_SECONDS, le=_MAX_SECONDS)  # pyright: ignore[reportIncompatibleVariableOverride]
    """The length of the reference's blend in seconds, which is the longest level."""
    leave: float | None = Field(None, ge=0)
    """The time of the blend's middle in the scene's file, in seconds; by default found."""
    enter: float | None = Field(None, ge=0)
    """The time of the blend's middle in this clip's file, in seconds; by default found."""
    mismatch: float = Field(0, ge=0, le=1)
    """Which pair of moments is found: 0 matches best, 0.5 is the median, and 1 the worst."""

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if self.mismatch and None not in (self.leave, self.enter):
            raise ValueError("`leave` and `enter` fix the join. Remove one of them, or `mismatch`")
        return self

    def sources(self) -> tuple[ClipSettings, ...]:
        return (self.clip,)

    def limits_for(self, settings: SceneSettings) -> tuple[float, float]:
        return MIN_BLEND_SECONDS, self.neutral

    def hint_for_level(self, level: float) -> str:
        if not self.neutral < level <= _MAX_SECONDS:
            return ""
        return f"The reference has the longest blend, so give the edit neutral = {level:g}"

    def change_actor(self, actor: Actor, level: float) -> Actor:
        motion, given = motion_of(actor), (self.leave, self.enter)
        body = ActorRig(actor.character, motion.feet)
        join = _join(motion, body, self.clips[0], self.neutral, given, self.mismatch)
        actor = with_motion(actor, crossed(join, motion.feet, level))
        # A key event in the part that is left out gives way to the join.
        anchor = min(actor.playback.anchor, join.leave)
        return replace(actor, playback=replace(actor.playback, anchor=anchor))

    def describe(self, scene: Scene) -> list[str]:
        if not (join := material_of(scene.actors[0].playback.clip, Join)):
            return []
        return [
            describe_clip(self.clips[0], self.clip),
            f"it leaves {join.first.name} at {join.leave:.3f} s and enters {self.clips[0].name} at "
            f"{join.enter:.3f} s, where they lie {100 * join.distance:.1f} cm apart",
        ]

    def still(self, scene: Scene) -> Scene:
        actor = scene.actors[0]
        if not (join := material_of(actor.playback.clip, Join)):
            return scene
        return scene.with_actor(replace(actor, playback=replace(actor.playback, anchor=join.leave)))

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        clip = scene.actors[0].playback.clip
        assert isinstance(clip, MixedClip)
        return {"seconds of the blend": length_in(clip.material, clip)}


@lru_cache(maxsize=16)
def _join(
    motion: Motion,
    body: ActorRig,
    other: Clip,
    longest: float,
    given: tuple[float | None, float | None],
    mismatch: float,
) -> Join:
    first, second = motion.clip, body.retargeted(other)
    leave, enter = find_join(first, second, longest, given, mismatch)
    return joined(first, second, motion.feet, leave, enter, longest)
