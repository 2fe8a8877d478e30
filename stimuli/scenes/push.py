"""The `push` scene: one person pushes another."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from pydantic import Field

from ..characters.casting import CharacterSettings
from ..motion.load import ClipSettings
from ..motion.playback import Playback
from ..motion.synthetic.throws import synthetic_throw
from ..registry import Settings
from ..scene import Actor, Camera, Light, Scene
from .base import SCENES, SceneSettings, Stage


class Pair(Settings):
    force: float = Field(ge=1, le=5)
    direction: float = Field(ge=-360, le=360)
    source: ClipSettings
    target: ClipSettings
    contact: float | None = Field(None, ge=0)


@SCENES.register("push")
class Push(SceneSettings):
    """One person, the source, pushes another, the target."""

    force: float = Field(3, ge=1, le=5)
    direction: float = Field(0, ge=-360, le=360)
    show: Literal["both", "source", "target"] = "both"
    arms: Literal["yield", "free"] = "yield"
    source_character: CharacterSettings = CharacterSettings()
    target_character: CharacterSettings = CharacterSettings()
    source: ClipSettings | None = None
    target: ClipSettings | None = None
    contact: float | None = Field(None, ge=0)
    pairs: tuple[Pair, ...] = ()

    def build(self) -> Scene:
        clip = synthetic_throw("underarm", "right")
        character = self.source_character.cast(clip).character
        return Scene(tuple(Actor(n, character, Playback(clip, 1.25)) for n in ("source", "target")))

    def stage(self, variants: Iterable[Scene], aspect: float) -> Stage:
        return Stage(Camera(), Light(), 1.5, 4.0)

    def describe(self) -> list[str]:
        return ["placeholder push"]

    def intensity(self) -> float:
        return float(np.divide(self.force - 1, 4))
