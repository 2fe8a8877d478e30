"""What the edits share that change how a person moves."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..characters.mesh import Character
from ..characters.soles import feet_of
from ..errors import StimulusError
from ..measures.body import body_faults
from ..motion import quaternions as quat
from ..motion.clip import Clip, Pose
from ..motion.feet.contacts import find_contacts
from ..motion.feet.foot_lock import keep_feet
from ..motion.feet.soles import Feet
from ..motion.playback import SETTLING, Playback
from ..motion.processing.joint_signals import vectors_from
from ..motion.processing.root_motion import LAPS, in_place, over_ground
from ..motion.processing.transforms import padded, unpadded
from ..motion.skeleton.humanoid import find_humanoid
from ..scene import Actor, Scene
from .base import Edit


class MotionEdit(Edit):
    scenes = ("clip", "walk")

    @abstractmethod
    def change_actor(self, actor: Actor, level: float) -> Actor: ...

    def change_scene(self, scene: Scene, level: float) -> Scene:
        for clip in (actor.playback.clip for actor in scene.actors):
            if clip.seen is not None:
                raise StimulusError(
                    f"{self.kind} needs a skeleton, and {clip.name} holds markers. Give a BVH, AMC "
                    "or glTF file."
                )
            find_humanoid(clip.skeleton, f"{self.kind} needs a person. {clip.name}")
        return replace(scene, actors=tuple(self.change_actor(a, level) for a in scene.actors))


class PoseEdit(MotionEdit):
    """One that changes the poses and keeps their timing, so that each has its reference."""

    def comparison_warnings(self, scene: Scene, reference: Scene) -> list[str]:
        fix = "Narrow the range, or look at it with `limen preview`"
        return [f"{fault}. {fix}" for fault in body_faults(scene, reference)]


@dataclass(frozen=True, eq=False)
class Motion:
    """What an actor does, alike in every scene: an open clip over still ground."""

    clip: Clip  # without its padding; or three laps of a cycle
    feet: Feet
    period: float | None  # of a cycle, in the clip's seconds

    @property
    def cycle(self) -> bool:
        return self.period is not None

    @cached_property
    def contacts(self) -> np.ndarray:
        """(2, frames): whether the left and the right foot is planted."""
        found = find_contacts(self.clip, self.feet)
        if not self.cycle:
            return found
        lap = (found.shape[1] - 1) // LAPS  # all laps like the one whose stances are whole
        return found[:, lap + np.arange(found.shape[1]) % lap]

    def with_feet_kept(self, edited: Clip) -> Clip:
        """An edited version, whose feet are planted just as this one's are."""
        return keep_feet(edited, self.clip, self.feet, self.contacts)


def motion_of(actor: Actor) -> Motion:
    """The same object each time, so that what follows from it can be cached."""
    return _motion(actor.character, actor.playback)


@lru_cache(maxsize=32)
def _motion(character: Character, playback: Playback) -> Motion:
    clip = playback.clip
    feet = feet_of(character, clip, playback.t_pose)
    if playback.loops:
        return Motion(over_ground(clip, playback.stride), feet, clip.end - clip.start)
    return Motion(unpadded(clip, SETTLING), feet, None)


def with_motion(actor: Actor, clip: Clip) -> Actor:
    """Playing an edited `Motion.clip`. A walker's route follows any change in its stride."""
    if actor.playback.loops:
        return with_clip(actor, *in_place(clip))
    return with_clip(actor, padded(clip, SETTLING))


def with_clip(actor: Actor, clip: Clip, stride: float | None = None) -> Actor:
    """Playing this clip as it is (so padded, or a cycle), with the soles and stance that it had.

    `stride` is a cycle's, if that has changed. The route then carries it at the speed that fits.
    """
    old, route = actor.playback, actor.route
    new = replace(
        old, clip=clip, stance=old.t_pose, stride=old.stride if stride is None else stride
    )
    if route and route.speed and old.stride:
        route = replace(
            route, speed=route.speed * (new.stride / new.period) / (old.stride / old.period)
        )
    return replace(actor, playback=new, route=route)


def times_shown(actor: Actor) -> np.ndarray:
    """The seconds from the key event at which each frame of its `Motion.clip` is shown."""
    return (motion_of(actor).clip.times - actor.playback.anchor) / actor.playback.rate


def frames_shown(actor: Actor) -> Pose:
    """Its poses at those times, where its playback has them and not where a route takes them."""
    return actor.playback.pose(times_shown(actor))


def added_turns(actor: Actor, usual: Actor, joints: list[int]) -> np.ndarray:
    """(frames, joints, 3): the rotation vectors that it adds to the usual, in T-pose axes."""
    skeleton = usual.playback.clip.skeleton
    new, old = (skeleton.local(frames_shown(one).rotations)[:, joints] for one in (actor, usual))
    return quat.rotate(usual.playback.t_pose.rotations[joints], vectors_from(old, new))
