"""What the edits share that mix the scene's motion with other clips."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..characters.casting import Cast
from ..characters.mesh import Character
from ..characters.walker import captured_walker
from ..errors import StimulusError
from ..motion.clip import Clip
from ..motion.feet.soles import Feet
from ..motion.loading.load import ClipSettings
from ..motion.playback import Playback
from ..motion.skeleton.humanoid import find_humanoid
from ..motion.skeleton.retarget import retarget
from ..scene import Scene
from .motion import MotionEdit


class MixingEdit(MotionEdit):
    """Its order is below 0, so that other edits work on the mix."""

    @abstractmethod
    def sources(self) -> tuple[ClipSettings, ...]: ...

    @cached_property
    def clips(self) -> tuple[Clip, ...]:
        clips = tuple(source.load() for source in self.sources())
        for clip in clips:
            if clip.seen is not None:
                raise StimulusError(
                    f"{clip.name} holds markers, and {self.kind} mixes skeletons. Give a BVH, AMC "
                    "or glTF file."
                )
            find_humanoid(clip.skeleton, clip.name)
        return clips

    def files(self) -> list[Path]:
        return [path for clip in self.clips for path in clip.files]

    def scene_warnings(self, scene: Scene) -> list[str]:
        return [f"{clip.name}: {slip}" for clip in self.clips for slip in clip.warnings]


@dataclass(frozen=True)
class ActorRig:
    """An actor's, to put other clips on."""

    character: Character
    feet: Feet

    def cast(self, clip: Clip) -> Cast:
        moved = retarget(clip, self.feet.body.skeleton, self.feet.stance)
        return Cast(self.character, moved, "", fitted=False)

    def doing(self, clip: Clip) -> Clip:
        """A clip of the same performer needs no retargeting."""
        own, theirs = self.feet.body.skeleton, clip.skeleton
        alike = (own.names, own.parents) == (theirs.names, theirs.parents)
        if alike and np.allclose(own.offsets[1:], theirs.offsets[1:], atol=1e-5):
            return replace(clip, skeleton=own)
        return self.cast(clip).clip

    def walking(self, clip: Clip) -> Playback:
        """One cycle of it."""
        return captured_walker(self, clip, None).playback
