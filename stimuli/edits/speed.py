"""The `speed` edit."""

from dataclasses import replace

import numpy as np

from ..errors import StimulusError
from ..scene import Scene
from .base import EDITS, Edit


@EDITS.register("speed")
class Speed(Edit):
    """Plays the motion faster or slower."""

    scenes = ("clip",)
    unit = "ratio"
    neutral = 1.0
    limits = (0.1, 4.0)

    def change_scene(self, scene: Scene, level: float) -> Scene:
        actors = (replace(actor, playback=actor.playback.faster(level)) for actor in scene.actors)
        return replace(scene, actors=tuple(actors))

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """From how soon after the key event the joints have come half of the reference's way."""
        times = np.linspace(0, reference.duration - reference.key_time, 2000)
        usual = _way(reference, times)
        if usual[-1] < 0.01:
            raise StimulusError("nothing moves after the key event, so there is no speed to edit.")
        soonest, expected = (
            np.interp(usual[-1] / 2, w, times) for w in (_way(scene, times), usual)
        )
        return {"speed": float(expected / soonest)}


def _way(scene: Scene, times: np.ndarray) -> np.ndarray:
    """The metres that the joints have come by each time, in the mean."""
    playback = scene.actors[0].playback
    steps = np.linalg.norm(np.diff(playback.pose(times).positions, axis=0), axis=2).mean(axis=1)
    return np.concatenate([[0], np.cumsum(steps)])
