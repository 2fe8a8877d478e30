"""The `speed` edit."""

from dataclasses import replace

import numpy as np

from ..errors import StimulusError
from ..motion.playback import SETTLING, Playback
from ..scene import Scene
from .base import EDITS, Edit

_LONGEST = 8.0  # seconds that are measured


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
        """From how soon after the key event it reaches a pose that the reference reaches."""
        edited, usual = scene.actors[0].playback, reference.actors[0].playback
        span = min(usual.clip.end - SETTLING - usual.anchor, _LONGEST)
        times = np.linspace(0, max(span, 0), 2000)
        way = _way(usual, times)
        if span < 0.05 or way[-1] < 0.001:
            raise StimulusError(f"nothing in {usual.clip.name} moves after its key event.")
        moment = np.interp(way[-1] / 2, way, times)
        # The way come finds the right stride; the pose then finds the moment within it.
        times = np.geomspace(moment / 5, moment * 11, 4000)
        times = np.concatenate([np.linspace(0, times[0], 1000, endpoint=False), times])
        times = np.interp(way[-1] / 2, _way(edited, times), times) * np.linspace(0.95, 1.05, 1001)
        misses = np.abs(edited.pose(times).positions - usual.pose(moment).positions).sum(
            axis=(1, 2)
        )
        return {"speed": float(moment / times[np.argmin(misses)])}


def _way(playback: Playback, times: np.ndarray) -> np.ndarray:
    """The metres that the joints have come by each time, in the mean."""
    steps = np.linalg.norm(np.diff(playback.pose(times).positions, axis=0), axis=2).mean(axis=1)
    return np.concatenate([[0], np.cumsum(steps)])
