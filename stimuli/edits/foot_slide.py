"""The `foot-slide` edit."""

from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np

from ..characters.soles import sole_meshes
from ..errors import StimulusError
from ..motion import quaternions as quat
from ..motion.clip import Clip, Pose
from ..motion.feet.contacts import is_whole, stances
from ..motion.feet.foot_lock import lock_feet
from ..motion.feet.soles import touch
from ..motion.processing.joint_signals import ahead
from ..scene import Actor, Scene
from .base import EDITS
from .motion import Motion, PoseEdit, frames_shown, motion_of, times_shown, with_motion

_DEGREES = {"forward": 0, "left": 90, "backward": 180, "right": 270}
_MAX_HIP_DROP = 0.05  # metres
_ON_FLOOR = 0.0004  # metres: a locked foot that is not planted is higher


@EDITS.register("foot-slide")
class FootSlide(PoseEdit):
    """Slides each planted sole evenly along the floor. At level 0 the feet are locked to it."""

    unit = "metres a stance"
    neutral = 0.0
    limits = (0.0, 0.3)
    order = 0.8  # after the edits that look for planted feet
    intended = ("slide",)
    scene_defaults: ClassVar = {"walk": {"path": "across"}}

    direction: Literal["forward", "backward", "left", "right"] = "forward"
    """The direction of the slide, relative to the way that the person faces."""

    def change_actor(self, actor: Actor, level: float) -> Actor:
        if actor.playback.loops and not (actor.route and actor.route.speed):
            raise StimulusError(
                "a walker who stays on the spot has no ground to slide over. Set the scene's "
                '`path` to "across" or "towards".'
            )
        motion = motion_of(actor)
        directions, slips = self._directions(motion, motion.clip.frames), []
        usual, full = _full_stances(motion.contacts, motion.clip)
        for foot, planted in enumerate(motion.contacts):
            slips.append(np.zeros((len(planted) - 1, 3)))
            for run in stances(planted):
                steps = run.stop - run.start - 1
                pace = level / (steps if (foot, run) in full else max(steps, usual))
                along = quat.unit(directions[run].mean(axis=0))
                slips[foot][run.start : run.stop - 1] = pace * along
        clip = lock_feet(_locked(motion), motion.feet, motion.contacts, np.array(slips))
        return with_motion(actor, clip)

    def _directions(self, motion: Motion, frames: Pose) -> np.ndarray:
        front = ahead(motion.feet.body, frames.positions, motion.clip.frame_time, motion.cycle)
        return quat.rotate(quat.about(quat.Y, np.radians(_DEGREES[self.direction])), front)

    def comparison_warnings(self, scene: Scene, reference: Scene) -> list[str]:
        body = motion_of(reference.actors[0]).feet.body
        new, old = (frames_shown(one.actors[0]).positions for one in (scene, reference))
        sinking = body.middle("hip", old - new)[:, 1].max()
        warnings = super().comparison_warnings(scene, reference)
        if sinking > _MAX_HIP_DROP:
            warnings.append(
                f"the hips sink by {100 * sinking:.0f} cm for the legs to reach the sliding feet. "
                "Narrow the range, or choose another `direction`"
            )
        return warnings

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """Measure the slide on the drawn mesh, for as long as each sole touches the floor."""
        actor = scene.actors[0]
        motion, frames = motion_of(actor), actor.pose(times_shown(actor))
        poses = map(Pose, frames.rotations, frames.positions)
        palettes = [*map(actor.character.palette, poses)]
        soles = [np.array([*map(m.skinned, palettes)]) for m in sole_meshes(actor.character)]
        soles = soles or [skin.points(frames) for skin in motion.feet.skins]
        heights, slips = zip(*map(touch, soles), strict=True)
        directions = self._directions(motion, frames)
        slides = [
            float(slips[foot][run.start : run.stop - 1].sum(0) @ quat.unit(directions[run].mean(0)))
            for foot, run in _full_stances(np.array(heights) < _ON_FLOOR, motion.clip)[1]
        ]
        return {"least slide": min(slides), "most slide": max(slides)}


@lru_cache(maxsize=16)
def _locked(motion: Motion) -> Clip:
    return lock_feet(motion.clip, motion.feet, motion.contacts)


def _full_stances(contacts: np.ndarray, clip: Clip) -> tuple[float, list[tuple[int, slice]]]:
    """Return the median stance's length in frame steps, and each full stance as (foot, frames).

    Full stances slide by the whole level. The others are brief, or cut short by an end of the clip,
    and slide at the median stance's speed.
    """
    runs = [(foot, run) for foot, planted in enumerate(contacts) for run in stances(planted)]
    steps = np.array([run.stop - run.start - 1 for _, run in runs])
    if not steps.any():
        raise StimulusError(
            f"no foot is ever planted in {clip.name}, so none can slide. Check its `floor`; for a "
            'walk that was captured in place, use kind = "walk".'
        )
    whole = np.array([is_whole(run, contacts.shape[1]) for _, run in runs]) & (steps > 0)
    whole = whole if whole.any() else steps == steps.max()
    usual = float(np.median(steps[whole]))
    return usual, [runs[index] for index in np.flatnonzero(whole & (steps >= usual / 2))]
