"""Finds when each foot is planted, and when the whole body is in the air.

Flights are found from the body's height alone. If they were found from its acceleration, a flight
with the wrong gravity could never be detected.
"""

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from .. import quaternions as quat
from ..clip import Clip, Pose
from ..skeleton.humanoid import SIDES, Humanoid
from .soles import LEVEL, Feet

GRAVITY = 9.81  # m/s²
TOUCHING = 0.025  # metres for an adult: a capture's floor is no more accurate
MIN_FLIGHT_SECONDS = 0.05

# Lengths are an adult's.
_MAX_HEIGHT = 0.05  # metres above the floor, or above the foot's usual lowest
_LIFTED = 0.012  # metres above its usual height in that stance
_STILL = 0.3  # m/s, of the sole's slowest point
_SPEED_ALLOWANCE = 0.15  # plus this share of the body's speed: a runner's foot is never still
_MIN_RUN_SECONDS = 0.06  # a shorter stance or swing is the capture's noise
_SMOOTHING = 0.012  # seconds

# An adult's left sole, (x, z) from under the ankle: two corners each of heel, ball and toes.
_SOLE = np.array([(x, 0, z) for z, half in ((-0.06, 0.03), (0.13, 0.05), (0.19, 0.035))
                  for x in (-half, half)])  # fmt: skip
# Metres from the other joints that may bear weight to the skin.
_FLESH = {"hip": 0.1, "knee": 0.06, "shoulder": 0.07, "elbow": 0.045, "hand": 0.04, "head": 0.12}


def find_contacts(clip: Clip, feet: Feet | None = None) -> np.ndarray:
    """Return (2, frames): whether the left and the right foot is low and partly still.

    The ground has to be still: for a cycle that walks in place, see `root_motion.over_ground`.
    """
    feet, step = feet or Feet.plain(clip), clip.frame_time
    size, frames = feet.body.scale, clip.frames

    def speeds(points: np.ndarray, smoothing: float) -> np.ndarray:
        if len(points) < 2:
            return np.zeros(points.shape[:-1])
        moves = np.gradient(points, step, axis=0)
        moves = gaussian_filter1d(moves, smoothing / step, axis=0, mode="nearest")
        return np.linalg.norm(moves, axis=-1)

    pace = speeds(feet.body.middle("hip", frames.positions) * LEVEL, 0.1)
    found = []
    for points in (skin.points(frames) for skin in feet.skins):
        heights = points[..., 1].min(axis=1)
        floor = np.clip(np.quantile(heights, 0.2), 0, _MAX_HEIGHT * size)
        planted = speeds(points, _SMOOTHING).min(axis=1) < _STILL * size + _SPEED_ALLOWANCE * pace
        planted &= heights < floor + _MAX_HEIGHT * size
        for value in (False, True):
            for run in stances(planted == value):
                if (run.stop - run.start) * step < _MIN_RUN_SECONDS and is_whole(run, len(planted)):
                    planted[run] = not value
        for run in stances(planted):  # a foot comes down and leaves slowly, but is not down then
            down = np.flatnonzero(heights[run] < np.median(heights[run]) + _LIFTED * size)
            planted[run.start : run.start + down[0]] = False
            planted[run.start + down[-1] + 1 : run.stop] = False
        found.append(planted)
    return np.array(found)


def stances(planted: np.ndarray) -> list[slice]:
    """Return the unbroken runs of true frames, such as one foot's stances."""
    return [run for (run,) in find_objects(label(planted)[0])]  # pyright: ignore[reportIndexIssue]


def is_whole(stance: slice, frames: int) -> bool:
    """Return whether neither end of the clip cuts the stance short."""
    return stance.start > 0 and stance.stop < frames


def supports(body: Humanoid, stance: Pose, frames: Pose) -> np.ndarray:
    """Return (frames, points, 3) points that may touch the floor. `stance` is the T-pose."""
    points = []
    for side in SIDES:
        foot = body.joints[f"{side}_foot"]
        offsets = body.scale * _SOLE - stance.positions[foot] * quat.Y
        offsets = quat.rotate(quat.inverse(stance.rotations[foot]), offsets)
        points += (frames.point(foot, offset) for offset in offsets)
    for role, joint in body.joints.items():
        if flesh := _FLESH.get(role.rpartition("_")[2]):
            points.append(frames.positions[:, joint] - flesh * body.scale * quat.Y)
    return np.stack(points, axis=1)


def clearance(body: Humanoid, stance: Pose, frames: Pose) -> np.ndarray:
    """Return the height of the body's lowest support at each frame, in metres."""
    return supports(body, stance, frames)[..., 1].min(axis=1)


def flights(body: Humanoid, stance: Pose, frames: Pose, frame_time: float) -> list[slice]:
    """Return the runs of four frames or more in which nothing touches the floor."""
    aloft = clearance(body, stance, frames) > TOUCHING * body.scale
    min_frames = max(MIN_FLIGHT_SECONDS / frame_time, 4)
    return [run for run in stances(aloft) if run.stop - run.start >= min_frames]
