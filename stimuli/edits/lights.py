"""What the edits of point lights share."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..characters.mesh import Character
from ..errors import StimulusError
from ..motion import quaternions as quat
from ..motion.clip import Clip, Pose, Skeleton
from ..motion.playback import SETTLING
from ..motion.processing.scrambling import travel, with_places
from ..motion.processing.transforms import unpadded
from ..motion.skeleton.humanoid import humanoid_or_none
from ..scene import Actor, Scene
from .base import Edit

_FEWEST = 3
_TRAVELS = 0.5  # metres


class LightsEdit(Edit):
    """At every level, the neutral one too, the figure becomes loose lights: markers."""

    scenes = ("clip", "walk")
    neutral = 0.0

    in_place: bool = False
    """Takes a clip's travel out at every level, as if on a treadmill."""

    def change_lights(self, actor: Actor, level: float) -> Actor:
        return actor

    def change_scene(self, scene: Scene, level: float) -> Scene:
        actor = scene.actors[0]
        if not actor.character.mesh.glows:
            raise StimulusError(
                f'{self.kind} is for point lights. In the scene, set character = "point-light".'
            )
        if (count := len(actor.character.joints)) < _FEWEST:
            raise StimulusError(
                f"{self.kind} needs {_FEWEST} lights or more, and {actor.playback.clip.name} has "
                f"{count}. Choose another clip."
            )
        playback, still = actor.playback, self.in_place and not actor.playback.loops
        character, clip = _loosened(actor.character, playback.clip, still)
        loose = replace(actor, character=character, playback=replace(playback, clip=clip))
        return scene.with_actor(self.change_lights(loose, level))

    def scene_warnings(self, scene: Scene) -> list[str]:
        light = scene.light
        if light.ground == light.horizon and not (light.tiles and any(light.ground)):
            return []
        return [
            f"the ground shows where the feet should be, which {self.kind} changes. Remove `ground`"
        ]


def with_lights(actor: Actor, lights: Clip) -> Actor:
    return replace(actor, playback=replace(actor.playback, clip=lights))


def recorded(actor: Actor) -> Clip:
    """Its clip, without the padding."""
    clip = actor.playback.clip
    return clip if actor.playback.loops else unpadded(clip, SETTLING)


def path_of(actor: Actor) -> np.ndarray:
    """For each frame of its clip, the travel that its lights share."""
    clip = actor.playback.clip
    return np.zeros((len(clip.times), 3)) if actor.playback.loops else travel(clip)


def travels(actor: Actor) -> bool:
    carried = bool(actor.route and actor.route.speed)
    return carried or np.ptp(path_of(actor), axis=0).max() > _TRAVELS


@lru_cache(maxsize=32)
def _loosened(character: Character, clip: Clip, in_place: bool) -> tuple[Character, Clip]:
    """A person's lights are named by their roles. They no longer turn with their bones."""
    joints, body = character.joints, humanoid_or_none(clip.skeleton)
    roles = {joint: role for role, joint in body.joints.items()} if body else {}
    names = ("origin", *(roles.get(joint) or clip.skeleton.names[joint] for joint in joints))
    rest = np.pad(character.bind.positions[joints], ((1, 0), (0, 0)))
    skeleton = Skeleton(names, (-1, *[0] * len(joints)), rest)
    unturned = np.tile(quat.IDENTITY, (len(clip.times), len(names), 1))
    seen = (
        np.ones((len(unturned), len(joints)), bool) if clip.seen is None else clip.seen[:, joints]
    )
    lights = replace(
        clip, skeleton=skeleton, rotations=unturned, seen=np.pad(seen, ((0, 0), (1, 0)))
    )
    lights = with_places(lights, places := clip.frames.positions[:, joints])
    if in_place:
        path = travel(lights)
        lights = with_places(lights, places - (path - path.mean(axis=0))[:, None])
    numbers, bind = np.arange(1, len(names)), Pose(unturned[0], rest)
    return replace(character, joints=numbers, skeleton=skeleton, bind=bind), lights
