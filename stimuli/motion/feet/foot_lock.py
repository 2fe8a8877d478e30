"""Holds planted feet still and on the floor, or keeps them as they were before an edit.

The ground has to be still: for a cycle that walks in place, see `root_motion`.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from .. import quaternions as quat
from ..clip import Clip, Pose
from ..skeleton.humanoid import SIDES
from ..skeleton.retarget import bend_toes
from .contacts import find_contacts, stances
from .leg_ik import leg_joints, with_feet_at
from .soles import Feet

_TURNING = 0.04  # seconds in which a correction changes its course, once the foot is in the air
_CLEARANCE = 0.0005, 0.005  # metres: of a foot that has just left the floor, and in full swing
_LIFTING = 0.05  # seconds from the one to the other
_SCUFF = 0.01  # metres above the floor, within which an edit may not lower a swinging foot
_DIP = 0.7  # the share of the rest of its height that an edit may take


def lock_feet(
    clip: Clip,
    feet: Feet | None = None,
    contacts: np.ndarray | None = None,
    slips: np.ndarray | None = None,
) -> Clip:
    """Make each planted sole roll on the floor without slipping, and a swinging one clear it.

    Args:
        clip: A person's motion.
        feet: The soles; by default plain, flat ones.
        contacts: (2, frames); by default detected, which fails where the feet slide fast.
        slips: (2, frames - 1, 3): metres that a planted sole should slip after each frame.
    """
    feet, step = feet or Feet.plain(clip), clip.frame_time
    contacts = find_contacts(clip, feet) if contacts is None else contacts
    rotations = clip.frames.rotations.copy()
    for side, planted in zip(SIDES, contacts, strict=True):
        if f"{side}_toe" in feet.body.joints:
            nearness = np.exp(-((_seconds_from(planted, step) / 0.1) ** 2))
            bend_toes(rotations, feet.body, feet.stance, side, nearness)
    clip = replace(clip, rotations=clip.skeleton.local(rotations))
    for _ in range(2):  # a heel's skin may follow the shin, which the first round moves
        heights, found = feet.touches(clip.frames)
        shifts = unslipped(found - (0 if slips is None else slips), contacts, step)
        for shift, height, planted in zip(shifts, heights, contacts, strict=True):
            shift[:, 1] = _onto_floor(height, planted, step)
        clip = with_feet_at(clip, feet, ankles_of(clip, feet) + shifts, rotations, contacts)
        if _are_rigid(feet):
            break
    return clip


def keep_feet(edited: Clip, original: Clip, feet: Feet, contacts: np.ndarray) -> Clip:
    """Restore each planted foot to its original pose, and keep a swinging one above the floor.

    A clip that was not edited stays as it is. The two have the same skeleton and frames.
    """
    skeleton, step = edited.skeleton, edited.frame_time
    new, old = edited.frames, original.frames
    rotations, places = new.rotations.copy(), new.positions.copy()
    for ankle, planted in zip(leg_joints(feet.body)[:, 2], contacts, strict=True):
        foot = skeleton.branch(ankle)
        back = quat.multiply(old.rotations[:, foot], quat.inverse(new.rotations[:, foot]))
        back = bridged(back * np.copysign(1, back[..., 3:]) - quat.IDENTITY, planted, step)
        rotations[:, foot] = quat.multiply(quat.unit(back + quat.IDENTITY), rotations[:, foot])
        places[:, ankle] += bridged(old.positions[:, ankle] - places[:, ankle], planted, step)
    ankles = places[:, leg_joints(feet.body)[:, 2]].swapaxes(0, 1)

    usual = feet.heights(old)
    dip = np.maximum(usual - feet.heights(feet_alone(edited, feet, ankles, rotations)), 0)
    room = _DIP * np.maximum(usual - _SCUFF, 1e-9)
    ankles[..., 1] += (dip - room * np.tanh(dip / room)) * ~contacts
    # The knees are solved from the original's, since an edit may have bent them backwards.
    knees, bent = leg_joints(feet.body)[:, 1], edited.rotations.copy()
    bent[:, knees] = original.rotations[:, knees]
    return with_feet_at(replace(edited, rotations=bent), feet, ankles, rotations, contacts)


def ankles_of(clip: Clip, feet: Feet) -> np.ndarray:
    """Return the ankles' world positions, (2, frames, 3)."""
    return clip.frames.positions[:, leg_joints(feet.body)[:, 2]].swapaxes(0, 1)


def feet_alone(clip: Clip, feet: Feet, ankles: np.ndarray, rotations: np.ndarray) -> Pose:
    """Return the poses with the feet as `with_feet_at` would put them, but no leg solved."""
    skeleton, places = clip.skeleton, clip.frames.positions.copy()
    for (_, knee, foot), ankle in zip(leg_joints(feet.body), ankles, strict=True):
        places[:, knee] += ankle - places[:, foot]
        places[:, foot] = ankle
        for joint in skeleton.branch(foot)[1:]:
            above = skeleton.parents[joint]
            bone = quat.rotate(rotations[:, above], clip.translations[:, joint])
            places[:, joint] = places[:, above] + bone
    return Pose(rotations, places)


def unslipped(slips: np.ndarray, contacts: np.ndarray, step: float) -> np.ndarray:
    """Return the smallest (2, frames, 3) shifts of the feet that undo each stance's slips."""
    shifts = -np.pad(slips, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
    for shift, planted in zip(shifts, contacts, strict=True):
        for stance in stances(planted):
            shift[stance] -= shift[stance].mean(axis=0)
        shift[:] = bridged(shift, planted, step)
    return shifts


def bridged(values: np.ndarray, known: np.ndarray, step: float) -> np.ndarray:
    """Interpolate between the known frames by a spline in tension; return zeros if none is."""
    count = len(known)
    if count < 3 or not known.any():
        return values * known.reshape(-1, *[1] * (values.ndim - 1))
    # Least squares on the first and the second differences: five bands, stored by row.
    rows = np.zeros((5, count))
    for stencil in (np.array([-1.0, 1]), _TURNING / step * np.array([1.0, -2, 1])):
        for row, column in np.ndindex(len(stencil), len(stencil)):
            span = slice(row, count - len(stencil) + 1 + row)
            rows[2 + column - row, span] += stencil[row] * stencil[column]
    rows[:, known] = np.eye(5)[:, 2:3]
    bands = [np.roll(rows[2 + offset], offset) for offset in range(2, -3, -1)]
    given = values.reshape(count, -1) * known[:, None]
    return solve_banded((2, 2), np.array(bands), given).reshape(values.shape)


def _onto_floor(heights: np.ndarray, planted: np.ndarray, step: float) -> np.ndarray:
    """Return the metres to raise a foot by, so that it stands on the floor or clears it."""
    aloft = _seconds_from(planted, step)
    rise = bridged(-heights * planted, planted | (aloft > 2 * _LIFTING), step)
    least = np.interp(aloft, (0, _LIFTING), _CLEARANCE)
    short = np.maximum(least - heights - rise, 0) * ~planted
    eased = gaussian_filter1d(short, 0.01 / step, mode="nearest") * ~planted
    return rise + np.maximum(short, eased)


def _seconds_from(planted: np.ndarray, step: float) -> np.ndarray:
    """Return each frame's distance in seconds from the nearest planted frame."""
    if not planted.any():
        return np.full(len(planted), np.inf)
    return step * np.asarray(distance_transform_edt(~planted))


def _are_rigid(feet: Feet) -> bool:
    """Return whether the feet's skin follows no joint above the ankles."""
    ankles, skeleton = leg_joints(feet.body)[:, 2], feet.body.skeleton
    pairs = zip(feet.skins, ankles, strict=True)
    return all(np.isin(skin.joints, skeleton.branch(ankle)).all() for skin, ankle in pairs)
