"""Finds the contact in a captured push, and which way the two people face."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from . import quaternions as quat
from .clip import Clip
from .humanoid import SIDES, find_humanoid

_TOUCHING = 0.45  # metres from a wrist to a joint, within which two clips share their space
_JOLT = 3.0  # m/s²: a chest that speeds up less was not pushed
_SMOOTHING = 0.012  # seconds


def meeting(source: Clip, target: Clip) -> float | None:
    """When the source's hands arrive at the target, if the two were captured together."""
    times = source.times[(source.times >= target.start) & (source.times <= target.end)]
    if len(times) < 3 or (apart := _reach_gap(source, target, times, times)).min() > _TOUCHING:
        return None
    arrival = float(times[np.argmax(apart < apart.min() + 0.03)])
    if not together(source, target, arrival, arrival):
        return None  # two takes that were made on one spot
    moment, strength = jolt(target, arrival - 0.2, arrival + 0.2)
    return moment if strength > _JOLT else arrival


def together(source: Clip, target: Clip, ours: float, theirs: float) -> bool:
    """Whether the clips, at their contacts, already stand as two people who touch."""
    moments = np.array([ours]), np.array([theirs])
    hips = [joint(clip, "hips", time) for clip, time in ((source, ours), (target, theirs))]
    apart = np.linalg.norm((hips[0] - hips[1])[::2])
    return bool(_reach_gap(source, target, *moments)[0] < _TOUCHING and apart > 0.35)


def _reach_gap(source: Clip, target: Clip, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """From the source's nearer wrist to the target's nearest joint above the hips."""
    one, other = find_humanoid(source.skeleton), find_humanoid(target.skeleton)
    wrists = source.pose(ours).positions[:, [one.joints[f"{side}_hand"] for side in SIDES]]
    joints = target.pose(theirs).positions[:, target.skeleton.branch(other.joints["chest"])]
    return np.linalg.norm(wrists[:, :, None] - joints[:, None], axis=-1).min(axis=(1, 2))


def jolt(target: Clip, start: float = -np.inf, end: float = np.inf) -> tuple[float, float]:
    """When the chest's sharpest gain in speed begins, and its peak in m/s²."""
    body, step = find_humanoid(target.skeleton), target.frame_time
    chest = body.middle("shoulder", target.frames.positions)[:, ::2]
    chest = gaussian_filter1d(chest, _SMOOTHING / step, axis=0, mode="nearest")
    gain = np.gradient(np.linalg.norm(np.gradient(chest, step, axis=0), axis=1), step)
    inside = (target.times >= max(start, target.start + 0.1)) & (target.times <= end)
    peak = int(np.argmax(gain * inside))
    quiet = np.flatnonzero(gain[:peak] < 0.15 * gain[peak])
    return float(target.times[quiet[-1] if len(quiet) else 0]), float(gain[peak])


def thrust(source: Clip) -> float:
    """When a hand is checked most sharply, just after it has moved fastest to the front."""
    body, positions = find_humanoid(source.skeleton), source.frames.positions
    wrists = positions[:, [body.joints[f"{side}_hand"] for side in SIDES]]
    wrists = gaussian_filter1d(wrists, _SMOOTHING / source.frame_time, axis=0, mode="nearest")
    speeds = np.einsum("fhc,fc->fh", np.gradient(wrists, axis=0), front(source, source.times))
    fastest, hand = np.unravel_index(np.argmax(speeds), speeds.shape)
    after = np.gradient(speeds[:, hand])[fastest : fastest + 1 + round(0.15 / source.frame_time)]
    return float(source.times[fastest + np.argmin(after)])


def joint(clip: Clip, role: str, time: float | np.ndarray) -> np.ndarray:
    return clip.pose(time).positions[..., find_humanoid(clip.skeleton).joints[role], :]


def front(clip: Clip, time: float | np.ndarray) -> np.ndarray:
    """The level direction that the hips and the shoulders face."""
    body, positions = find_humanoid(clip.skeleton), clip.pose(time).positions
    left = sum(
        positions[..., body.joints[f"left_{part}"], :] - body.middle(part, positions)
        for part in ("hip", "shoulder")
    )
    return quat.unit(np.cross(left, quat.Y))


def heading(way: np.ndarray) -> float:
    """Degrees from +Z towards +X."""
    return float(np.degrees(np.arctan2(way[0], way[-1])))
