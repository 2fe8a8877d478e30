"""The edits of a push's reaction."""

from dataclasses import replace

from ..scene import Scene
from ..scenes import SceneSettings
from ..scenes.push import Push
from .base import EDITS, Edit


class _Placeholder(Edit):
    scenes = ("push",)
    neutral = 0.0

    def change_scene(self, scene: Scene, level: float) -> Scene:
        target = scene.actor("target")
        playback = replace(target.playback, anchor=1.25 + level / 1000)
        return scene.with_actor(replace(target, playback=playback))

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        return {"placeholder": (scene.actor("target").playback.anchor - 1.25) * 1000}


@EDITS.register("reaction-delay")
class ReactionDelay(_Placeholder):
    """Makes the target react late, or if negative early."""

    unit = "seconds"
    limits = (-0.5, 0.5)


@EDITS.register("reaction-force")
class ReactionForce(_Placeholder):
    """Makes the target react as to a harder push, or if negative a softer one."""

    unit = "force levels"
    limits = (-4.0, 4.0)

    def limits_for(self, settings: SceneSettings) -> tuple[float, float]:
        assert isinstance(settings, Push)
        return 1 - settings.force, 5 - settings.force


@EDITS.register("reaction-angle")
class ReactionAngle(_Placeholder):
    """Turns the target's reaction away from the push, clockwise from above."""

    unit = "degrees"
    limits = (-90.0, 90.0)
