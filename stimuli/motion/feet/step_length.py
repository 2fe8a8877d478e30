"""Makes a person's steps longer or shorter, with the feet planted as they were."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .. import quaternions as quat
from ..clip import Clip
from ..processing.close_loop import shifted
from ..processing.joint_signals import ahead, from_vectors, vectors_from
from ..skeleton.humanoid import Humanoid
from .foot_lock import ankles_of, bridged, feet_alone, unslipped
from .leg_ik import leg_joints, with_feet_at
from .soles import LEVEL, Feet

_BOBBING = 0.05  # seconds over which the hips' height is smoothed


def ankle_swings(body: Humanoid, positions: np.ndarray, step: float, cycle: bool) -> np.ndarray:
    """Return each ankle's horizontal offset from its mean under the hips, (2, frames, 3)."""
    x, _, z = ahead(body, positions, step, cycle).T
    heading = quat.about(quat.Y, np.arctan2(x, z))
    ankles = positions[:, leg_joints(body)[:, 2]].swapaxes(0, 1)
    own = quat.rotate(quat.inverse(heading), (ankles - body.middle("hip", positions)) * LEVEL)
    return quat.rotate(heading, own - own.mean(axis=1, keepdims=True))


def scaled_steps(clip: Clip, feet: Feet, contacts: np.ndarray, ratio: float, cycle: bool) -> Clip:
    """Scale the ankles' swings and the hips' travel over the ground by about `ratio`."""
    body, step, old = feet.body, clip.frame_time, clip.frames
    hips = body.middle("hip", old.positions) * LEVEL
    travel = (ratio - 1) * (hips - (0 if cycle else hips.mean(axis=0)))
    swings = ankle_swings(body, old.positions, step, cycle)
    ankles = ankles_of(clip, feet) + travel + (ratio - 1) * swings
    # A foot rolls further in a longer step, but it is nearly upright at toe-off as it is.
    rotations = _rolled(clip, feet, 2 * ratio / (1 + ratio))

    heights, slips = feet.touches(old)
    new_heights, new_slips = feet.touches(feet_alone(clip, feet, ankles, rotations))
    ankles += unslipped(new_slips - min(ratio, 1) * slips, contacts, step)
    ankles[..., 1] += heights - new_heights

    # The hips go up or down, so that a standing leg is as straight as it was.
    roots = old.positions[:, leg_joints(body)[:, 0]].swapaxes(0, 1)
    before, after = roots - ankles_of(clip, feet), roots + travel - ankles
    squares = (before**2).sum(axis=2) - ((after * LEVEL) ** 2).sum(axis=2)
    rises = np.copysign(np.sqrt(np.maximum(squares, 0)), before[..., 1]) - after[..., 1]
    standing = contacts[0] | contacts[1]
    rise = bridged(np.where(contacts, rises, rises.max(axis=0)).min(axis=0), standing, step)
    travel[:, 1] = gaussian_filter1d(rise, _BOBBING / step, mode="nearest")
    return with_feet_at(shifted(clip, travel), feet, ankles, rotations, contacts)


def _rolled(clip: Clip, feet: Feet, ratio: float) -> np.ndarray:
    """Return the world rotations with the tilt of feet and toes scaled. Flat ones stay flat."""
    rotations = clip.frames.rotations.copy()
    joints = [j for foot in leg_joints(feet.body)[:, 2] for j in clip.skeleton.branch(foot)]
    turns = quat.multiply(rotations[:, joints], quat.inverse(feet.stance.rotations[joints]))
    tilts = vectors_from(quat.IDENTITY, quat.between(quat.Y, quat.rotate(turns, quat.Y)))
    # A sole that faces up, as in a kick, tilts no one way.
    tilts *= np.clip(3 - np.linalg.norm(tilts, axis=-1, keepdims=True), 0, 1)
    rotations[:, joints] = quat.multiply(from_vectors((ratio - 1) * tilts), rotations[:, joints])
    return rotations
