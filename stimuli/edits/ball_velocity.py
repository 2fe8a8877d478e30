"""The `ball-horizontal` and `ball-vertical` edits."""

import numpy as np

from ..errors import StimulusError
from ..scene import Scene
from ..scenes.throw import flight, measure_release, scale_release
from .base import EDITS, Edit


class _BallEdit(Edit):
    scenes = ("throw",)
    unit = "ratio"
    neutral = 1.0
    limits = (0.0, 4.0)


@EDITS.register("ball-horizontal")
class BallHorizontal(_BallEdit):
    """Scales the horizontal part of the ball's release velocity; the body is unchanged."""

    def change_scene(self, scene: Scene, level: float) -> Scene:
        return scale_release(scene, horizontal=level, vertical=1.0)

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        edited, usual = (np.hypot(*measure_release(one)[::2]) for one in (scene, reference))
        return {"horizontal speed": float(edited / usual)}


@EDITS.register("ball-vertical")
class BallVertical(_BallEdit):
    """Scales the vertical part of the ball's release velocity; the body is unchanged."""

    def change_scene(self, scene: Scene, level: float) -> Scene:
        if abs(flight(scene).velocity[1]) < 0.01:
            raise StimulusError(
                "the ball leaves level, so it has no vertical speed to scale. Give the scene an "
                "`elevation` other than 0."
            )
        return scale_release(scene, horizontal=1.0, vertical=level)

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        return {"vertical speed": float(measure_release(scene)[1] / measure_release(reference)[1])}
