"""The `inversion` edit."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from ..measures.movement import moments_of
from ..motion import quaternions as quat
from ..motion.clip import Pose
from ..motion.playback import SETTLING, Playback
from ..motion.processing.scrambling import with_places
from ..motion.route import Route
from ..scene import Actor, Scene
from .base import EDITS
from .lights import LightsEdit, travels, with_lights

_RATE = 120  # frames per second at which a walker's route is baked


@EDITS.register("inversion")
class Inversion(LightsEdit):
    """Rotates point lights in the picture, about their centre. At 180 they are upside down."""

    unit = "degrees"
    limits = (0.0, 180.0)
    order = 3

    axis: Literal["view", "horizontal"] = "view"
    """The axis: the line of sight (clockwise), or the horizontal, which keeps left and right."""

    def change_staged(self, scene: Scene, level: float, levels: tuple[float, float]) -> Scene:
        actor, camera = _without_route(scene), scene.camera
        times, clip = moments_of(scene) - scene.key_time, actor.playback.clip
        places = actor.pose(times).positions[actor.playback.seen(times)]
        # The pivot is behind the centre of their extent in the picture, so they keep that extent.
        seen = (places - camera.position) @ camera.axes.T
        flat = seen[:, :2] / seen[:, 2:]
        sight = np.append((flat.min(axis=0) + flat.max(axis=0)) / 2, 1) @ camera.axes
        pivot = camera.position + sight * seen[:, 2].mean()
        turn = quat.about(sight if self.axis == "view" else camera.axes[0], np.radians(level))
        turned = pivot + quat.rotate(turn, clip.translations[:, 1:] - pivot)
        return scene.with_actor(with_lights(actor, with_places(clip, turned)))

    def scene_warnings(self, scene: Scene) -> list[str]:
        actor, warnings = scene.actors[0], super().scene_warnings(scene)
        if self.axis == "view" and not self.in_place and travels(actor):
            warnings.append(
                f"the {actor.name}'s travel turns too, so its direction shows the level. Keep it "
                'in place (`in_place`, or a walk\'s `path`), or use axis = "horizontal"'
            )
        return warnings

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """Measure the single rotation that best maps the reference's lights onto these."""
        times = moments_of(scene) - scene.key_time
        new, old = (one.actors[0].pose(times).positions[:, 1:] for one in (scene, reference))
        new, old = ((places - places.mean(axis=(0, 1))).reshape(-1, 3) for places in (new, old))
        turn = Rotation.align_vectors(new, old)[0].as_rotvec(degrees=True)
        return {"turn": float(np.linalg.norm(turn))}


def _without_route(scene: Scene) -> Actor:
    """Return the actor with its route baked into its clip. A cycle in place stays a cycle."""
    actor = scene.actors[0]
    playback, route = actor.playback, actor.route or Route()
    if not (route.speed or route.spin):
        clip = playback.clip
        places = route.carry(Pose(clip.rotations, clip.translations), np.array(0.0)).positions
        return replace(with_lights(actor, with_places(clip, places[:, 1:])), route=None)
    times = np.arange(-SETTLING, scene.duration + SETTLING, 1 / _RATE) - scene.key_time
    smooth = replace(actor, playback=replace(playback, updates=None))
    frames = np.zeros(len(times), int)
    clip = replace(
        with_places(playback.clip, smooth.pose(times).positions[:, 1:]),
        rotations=playback.clip.rotations[frames],
        seen=smooth.playback.seen(times),
        start=float(times[0]),
        frame_time=1 / _RATE,
    )
    return replace(actor, playback=Playback(clip, updates=playback.updates), route=None)
