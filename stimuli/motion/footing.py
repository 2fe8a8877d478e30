"""Keeps a retargeted body's feet where the performer's were planted."""

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from . import quaternions as quat
from .clip import Clip, Pose
from .humanoid import LIMBS, SIDES, Humanoid, find_humanoid
from .ik import two_bone
from .t_pose import t_pose

_STILL = 0.15  # m/s: a point of the sole that is slower carries the body
# Seconds over which a correction fades, under a planted foot and under a swinging one.
_HOLD, _RELEASE = 6.0, 0.08
_NEAR_FLOOR = 0.1  # metres


def soles(body: Humanoid, stance: Pose, frames: Pose, side: str) -> np.ndarray:
    """The points under the ankle and under the ball of the foot, as (2, frames, 3)."""
    foot = body.joints[f"{side}_foot"]
    ankle = stance.positions[foot]
    toe = body.joints.get(f"{side}_toe")
    ball = ankle + 0.13 * body.scale * quat.Z if toe is None else stance.positions[toe]
    offsets = np.array([ankle, ball]) * (1, 0, 1) - ankle
    offsets = quat.rotate(quat.inverse(stance.rotations[foot]), offsets)
    return np.stack([frames.point(foot, offset) for offset in offsets])


def plant_feet(
    clip: Clip, body: Humanoid, stance: Pose, frames: Pose
) -> tuple[np.ndarray, np.ndarray]:
    """The world rotations with the legs mended, and the metres to raise the hips by.

    `frames` is the new body with its limbs parallel to the clip's.
    """
    performer, step = find_humanoid(clip.skeleton), clip.frame_time
    size = body.leg_length / performer.leg_length
    heights, gaps, slips = [], [], []
    for side in SIDES:
        wanted = soles(performer, t_pose(clip), clip.frames, side)
        found = soles(body, stance, frames, side)
        heights.append(wanted[..., 1].min(axis=0))
        gaps.append(_smooth(size * heights[-1] - found[..., 1].min(axis=0), 0.015 / step))
        slips.append(_unslip(wanted, found, min(size, 1), step))
    # The hips follow the lower foot; each leg makes up the rest while it is near the floor.
    loads = np.exp((np.min(heights, axis=0) - heights) / 0.03)
    lift = _smooth((loads * gaps).sum(axis=0) / loads.sum(axis=0), 0.03 / step)
    near = np.exp(-((np.maximum(heights, 0) / _NEAR_FLOOR) ** 2))
    rises = lift + near * (np.array(gaps) - lift)

    legs = [[body.joints[f"{side}_{part}"] for part in LIMBS[1]] for side in SIDES]
    places = [frames.positions[:, leg].swapaxes(0, 1) for leg in legs]
    ankles = [
        p[2] + slip + rise[:, None] * quat.Y
        for p, slip, rise in zip(places, slips, rises, strict=True)
    ]
    short = near * [
        _out_of_reach(p, ankle - lift[:, None] * quat.Y)
        for p, ankle in zip(places, ankles, strict=True)
    ]
    lift = lift - _smooth(maximum_filter1d(short.max(axis=0), round(0.12 / step) | 1), 0.03 / step)

    rotations = frames.rotations.copy()
    for leg, place, ankle in zip(legs, places, ankles, strict=True):
        thigh = quat.multiply(rotations[:, leg[0]], quat.inverse(stance.rotations[leg[0]]))
        swings = _reach(place, ankle - lift[:, None] * quat.Y, quat.rotate(thigh, quat.Z))
        for upper, lower, swing in zip(leg[:2], leg[1:], swings, strict=True):
            bone = sorted({*body.skeleton.branch(upper)} - {*body.skeleton.branch(lower)})
            rotations[:, bone] = quat.multiply(swing[:, None], rotations[:, bone])
    return rotations, lift


def _smooth(values: np.ndarray, frames: float, axis: int = 0) -> np.ndarray:
    return gaussian_filter1d(values, frames, axis=axis, mode="nearest")


def _unslip(wanted: np.ndarray, found: np.ndarray, scale: float, step: float) -> np.ndarray:
    """The least horizontal shift of a foot with which its still point moves as the performer's."""
    if wanted.shape[1] < 2:
        return np.zeros((1, 3))
    wanted, found = (np.diff(points, axis=1) * (1, 0, 1) for points in (wanted, found))
    speeds = np.linalg.norm(_smooth(wanted, 0.015 / step, axis=1), axis=2) / step
    holds = (_HOLD / step / (1 + (speeds / _STILL) ** 2) ** 2) ** 2
    # Least squares on the shift and on its changes from frame to frame: a tridiagonal system.
    stiffness = np.pad(holds.sum(axis=0) + (_RELEASE / step) ** 2, 1)
    pulls = np.pad((holds[..., None] * (scale * wanted - found)).sum(axis=0), ((1, 1), (0, 0)))
    bands = [-stiffness[:-1], 1 + stiffness[:-1] + stiffness[1:], -stiffness[1:]]
    return solve_banded((1, 1), np.array(bands), -np.diff(pulls, axis=0))


def _out_of_reach(leg: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """How much further than the straight leg the goal lies."""
    hip, knee, ankle = leg
    length = np.linalg.norm(knee - hip, axis=1) + np.linalg.norm(ankle - knee, axis=1)
    return np.maximum(np.linalg.norm(goal - hip, axis=1) - length, 0)


def _reach(leg: np.ndarray, goal: np.ndarray, front: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The swings of the thigh and the shin that take the ankle to the goal."""
    hip, knee, ankle = leg
    thigh, shin, line = knee - hip, ankle - knee, quat.unit(ankle - hip)
    bend = thigh - line * np.sum(thigh * line, axis=1, keepdims=True)
    # A straight knee points nowhere, so lean it to the front of the thigh.
    lean = np.maximum(0.01 - np.sum(bend * front, axis=1, keepdims=True), 0)
    lean *= np.exp(-((np.linalg.norm(bend, axis=1, keepdims=True) / 0.06) ** 2))
    limb = two_bone(hip, goal, bend + lean * front, *np.linalg.norm([thigh, shin], axis=2))
    return quat.between(thigh, limb.middle - hip), quat.between(shin, limb.end - limb.middle)
