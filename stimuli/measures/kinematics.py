"""A motion as the measures see it: the same points and angles, whatever its skeleton and rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import StimulusError
from ..motion import quaternions as quat
from ..motion.clip import Clip, Pose, Skeleton
from ..motion.feet.soles import Feet
from ..motion.skeleton.humanoid import LIMBS, SIDES, Humanoid, humanoid_or_none

RATE = 120  # samples a second
MAX_SECONDS = 600.0  # seconds
CUTOFF = 10.0  # Hz, of the low-pass that comes before any derivative

_BLOCK = 2048  # samples at once
_LIMB_ROLES = tuple(f"{side}_{part}" for side in SIDES for limb in LIMBS for part in limb)
# Each angle of a limb: the role at which its segment starts, and that of the segment above.
_LIMB_ANGLES = {
    "shoulder": ("shoulder", "chest"),
    "elbow": ("elbow", "shoulder"),
    "wrist": ("hand", "elbow"),
    "hip": ("hip", "pelvis"),
    "knee": ("knee", "hip"),
    "ankle": ("foot", "knee"),
}
_ANGLES = {"spine": ("chest", "pelvis"), "neck": ("head", "chest")} | {
    f"{side}_{joint}": tuple(f"{side}_{r}" if f"{side}_{r}" in _LIMB_ROLES else r for r in roles)
    for side in SIDES
    for joint, roles in _LIMB_ANGLES.items()
}
MARKERS = ("pelvis", "thorax", "head", *_LIMB_ROLES)  # a person's
JOINTS = ("pelvis", *_ANGLES)  # likewise; the pelvis's angle is its tilt from upright


@dataclass(frozen=True, eq=False)
class Kinematics:
    """A motion's markers, joint angles and soles, sampled `RATE` times per second."""

    clip: Clip
    body: Humanoid | None
    markers: tuple[str, ...]
    points: np.ndarray  # (samples, markers, 3), bridged across gaps
    seen: np.ndarray  # (samples, markers)
    joints: tuple[str, ...]  # none for loose markers
    angles: np.ndarray  # (samples, joints, 4): a person's are from the T-pose
    soles: np.ndarray  # (samples, feet): each one's height; no feet but a person's
    slips: np.ndarray  # (samples, feet): m/s along the floor, of the sole's lowest part

    def __len__(self) -> int:
        return len(self.points)

    @property
    def times(self) -> np.ndarray:
        """The samples' times, on the clip's own clock."""
        return self.clip.start + np.arange(len(self)) / RATE

    def first(self, count: int) -> "Kinematics":
        arrays = ("points", "seen", "angles", "soles", "slips")
        return replace(self, **{name: getattr(self, name)[:count] for name in arrays})


def person_of(clip: Clip) -> Humanoid | None:
    """Return the clip's humanoid, or None. Loose markers have none, whatever their names."""
    return humanoid_or_none(clip.skeleton) if clip.seen is None else None


def same_skeleton(one: Skeleton, other: Skeleton, *, tolerance: float = 1e-5) -> bool:
    """Return whether the joints are the same, and their offsets within `tolerance` metres."""
    if (one.names, one.parents) != (other.names, other.parents):
        return False
    return np.allclose(one.offsets[1:], other.offsets[1:], atol=tolerance)


def sample_count(seconds: float) -> int:
    return int(seconds * RATE + 0.01) + 1  # files round their frame time


def kinematics_of(clip: Clip, feet: Feet | None = None) -> Kinematics:
    """Sample a clip. `feet` gives a person's soles and T-pose; by default they are the clip's."""
    if (seconds := clip.end - clip.start) > MAX_SECONDS:
        raise StimulusError(
            f"{clip.name} lasts {seconds:.0f} s, and at most {MAX_SECONDS:.0f} s are measured. "
            "Trim it: in Python, with load_clip(path, start=…, end=…)."
        )
    times = clip.start + np.arange(sample_count(seconds)) / RATE
    if person_of(clip):
        return _person_kinematics(clip, feet or Feet.plain(clip), times)
    poses = (clip.pose(times[start : start + _BLOCK]) for start in range(0, len(times), _BLOCK))
    names, no_feet = clip.skeleton.names, np.zeros((len(times), 0))
    if clip.seen is None:
        parts = [(pose.positions, clip.skeleton.local(pose.rotations)) for pose in poses]
        points, angles = map(np.concatenate, zip(*parts, strict=True))
        angles[:, 0] = _tilt(angles[:, 0])
        seen = np.ones(points.shape[:2], dtype=bool)
        return Kinematics(clip, None, names, points, seen, names, angles, no_feet, no_feet)

    kept = np.flatnonzero(clip.seen.any(axis=0))
    points = np.concatenate([pose.positions[:, kept] for pose in poses])
    frames = np.rint((times - clip.start) / clip.frame_time).astype(int)
    seen = clip.seen[np.minimum(frames, len(clip.seen) - 1)][:, kept]
    labels = [names[marker] for marker in kept]
    bare = [label.rpartition(":")[2] for label in labels]  # without the performer's name
    labels = bare if len(set(bare)) == len(bare) else labels
    no_angles = np.zeros((len(times), 0, 4))
    return Kinematics(clip, None, tuple(labels), points, seen, (), no_angles, no_feet, no_feet)


def _person_kinematics(clip: Clip, feet: Feet, times: np.ndarray) -> Kinematics:
    parts = []
    for start in range(0, len(times), _BLOCK):
        # From one sample earlier, for the step between two blocks.
        pose = clip.pose(times[np.maximum(np.arange(start - 1, len(times))[: _BLOCK + 1], 0)])
        heights, slips = feet.touches(pose)
        points, angles = _markers_and_angles(feet.body, feet.stance, pose)
        parts.append((points[1:], angles[1:], heights.T[1:], slips.swapaxes(0, 1)))
    points, angles, heights, slips = map(np.concatenate, zip(*parts, strict=True))
    speeds = np.linalg.norm(velocities(slips.cumsum(axis=0)), axis=2)
    seen = np.ones(points.shape[:2], dtype=bool)
    return Kinematics(clip, feet.body, MARKERS, points, seen, JOINTS, angles, heights, speeds)


def _markers_and_angles(body: Humanoid, stance: Pose, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    joints = {**body.joints, "pelvis": body.meeting("left_hip", "right_hip")}
    turns = quat.multiply(pose.rotations, quat.inverse(stance.rotations))
    lower, upper = ([joints[pair[end]] for pair in _ANGLES.values()] for end in (0, 1))
    angles = quat.multiply(quat.inverse(turns[:, upper]), turns[:, lower])
    tilt = _tilt(turns[:, [joints["pelvis"]]])
    # Rigs put their hips and chest anywhere, but agree on where the limbs start.
    middles = np.stack([body.middle(part, pose.positions) for part in ("hip", "shoulder")], axis=1)
    others = pose.positions[:, [joints[role] for role in MARKERS[2:]]]
    return np.hstack([middles, others]), np.hstack([tilt, angles])


def _tilt(turns: np.ndarray) -> np.ndarray:
    """Remove the part of each rotation that is about the vertical."""
    return quat.between(quat.rotate(quat.inverse(turns), quat.Y), quat.Y)


def smoothed(values: np.ndarray) -> np.ndarray:
    """Apply a fourth-order Butterworth low-pass, forwards and backwards along the first axis."""
    from scipy.signal import butter, sosfiltfilt  # slow to import

    if len(values) < 2:
        return values
    low_pass = butter(4, CUTOFF, fs=RATE, output="sos")
    return sosfiltfilt(low_pass, values, axis=0, padlen=min(RATE // 2, len(values) - 1))


def velocities(values: np.ndarray) -> np.ndarray:
    return np.gradient(smoothed(values), 1 / RATE, axis=0) if len(values) > 1 else 0 * values


def rotation_vectors(turns: np.ndarray, origin: np.ndarray = quat.IDENTITY) -> np.ndarray:
    """Return the rotation vectors, in radians, from `origin` to each of the rotations."""
    between = quat.multiply(quat.inverse(origin), turns)
    return Rotation.from_quat(between.reshape(-1, 4)).as_rotvec().reshape(*between.shape[:-1], 3)


def angular_velocities(turns: np.ndarray) -> np.ndarray:
    """Return radians per second, about the rotating segment's own axes."""
    steps = rotation_vectors(turns[1:], turns[:-1])
    return velocities(np.concatenate([np.zeros((1, *steps.shape[1:])), steps.cumsum(axis=0)]))


def mean_turns(angles: np.ndarray) -> np.ndarray:
    """Return each joint's mean rotation, from (samples, joints, 4) quaternions."""
    return np.linalg.eigh(np.einsum("sja,sjb->jab", angles, angles))[1][..., -1]
