"""Gives any human skeleton a standard adult's masses, as shares of the whole.

The figures are after de Leva (1996), for men: 16 rigid segments.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import quaternions as quat
from ..clip import Pose
from .humanoid import SIDES, Humanoid

# A share of the body's mass; how far along the segment its centre lies, from the end nearer to the
# hips; and its radii of gyration about a T-pose's X, Y and Z, as shares of its length.
_LIMBS = {
    ("shoulder", "elbow"): (0.0271, 0.5772, (0.158, 0.269, 0.285)),
    ("elbow", "hand"): (0.0162, 0.4574, (0.121, 0.265, 0.276)),
    ("hip", "knee"): (0.1416, 0.4095, (0.329, 0.149, 0.329)),
    ("knee", "foot"): (0.0433, 0.4459, (0.249, 0.103, 0.255)),
}
# Likewise, from the pelvis up, after an adult's length of each in metres.
_TRUNK = (
    (0.1457, 0.1117, 0.3885, (0.551, 0.587, 0.615)),
    (0.2155, 0.1633, 0.5498, (0.383, 0.468, 0.482)),
    (0.1707, 0.1596, 0.7001, (0.454, 0.659, 0.716)),
)
# No joint marks where these end. So each has an adult's length, and in place of a share the metres
# from its joint to its centre, on the left side.
_HEAD = (0.2033, 0.0694, (0, 0.06, 0), (0.376, 0.312, 0.362))
_ENDS = {
    "hand": (0.0862, 0.0061, (0.068, 0, 0), (0.401, 0.628, 0.513)),
    "foot": (0.2581, 0.0137, (0, -0.04, 0.055), (0.257, 0.245, 0.124)),
}


class Segment(NamedTuple):
    mass: float
    joint: int  # that carries it
    centre: np.ndarray  # in the T-pose
    radii: np.ndarray  # metres, about the T-pose's axes


@dataclass(frozen=True, eq=False)
class Masses:
    """A body of unit mass. Each array has a row for each segment."""

    shares: np.ndarray
    joints: np.ndarray
    offsets: np.ndarray  # from the joint to the centre, in the joint's frame
    axes: np.ndarray  # the turn from the principal axes to the joint's frame
    radii: np.ndarray

    def centres(self, pose: Pose) -> np.ndarray:
        """Return each segment's centre of mass, (..., segments, 3)."""
        reach = quat.rotate(pose.rotations[..., self.joints, :], self.offsets)
        return pose.positions[..., self.joints, :] + reach

    def centre(self, pose: Pose) -> np.ndarray:
        """Return the whole body's centre of mass, (..., 3)."""
        return self.shares @ self.centres(pose)

    def angular_momentum(self, frames: Pose, frame_time: float) -> np.ndarray:
        """Return the angular momentum (m²/s) about the centre of mass, between the frames."""
        arms = self.centres(frames) - self.centre(frames)[:, None]
        orbits = np.cross(arms[:-1], arms[1:])
        turns = quat.continuous(quat.multiply(frames.rotations[:, self.joints], self.axes))
        steps = 2 * quat.multiply(quat.inverse(turns[:-1]), turns[1:])[..., :3]
        spins = quat.rotate(quat.unit(turns[:-1] + turns[1:]), self.radii**2 * steps)
        return self.shares @ (orbits + spins) / frame_time


def masses_of(body: Humanoid, stance: Pose) -> Masses:
    """Distribute a unit mass over the body's segments. `stance` is its T-pose."""
    segments = [*_trunk(body, stance), _end(body, stance, "head", 1, _HEAD)]
    for side, sign in SIDES.items():
        segments += (_end(body, stance, f"{side}_{part}", sign, _ENDS[part]) for part in _ENDS)
        for parts, (mass, along, radii) in _LIMBS.items():
            joints = [body.joints[f"{side}_{part}"] for part in parts]
            start, end = stance.positions[joints]
            centre, length = start + along * (end - start), np.linalg.norm(end - start)
            segments.append(Segment(mass, joints[0], centre, length * np.array(radii)))
    shares, joints, centres, radii = map(np.array, zip(*segments, strict=True))
    axes = quat.inverse(stance.rotations[joints])
    offsets = quat.rotate(axes, centres - stance.positions[joints])
    return Masses(shares / shares.sum(), joints, offsets, axes, radii)


def _trunk(body: Humanoid, stance: Pose) -> list[Segment]:
    """Stack the trunk's segments from hips to shoulders, each on the nearest joint below it."""
    bottom, top = (body.middle(part, stance.positions) for part in ("hip", "shoulder"))
    way = (top - bottom) / sum(part[0] for part in _TRUNK)
    segments = []
    for length, mass, along, radii in _TRUNK:
        centre, bottom = bottom + along * length * way, bottom + length * way
        below = [joint for joint in body.spine[1:] if stance.positions[joint, 1] <= centre[1]]
        joint = below[-1] if below and segments else body.meeting("left_hip", "right_hip")
        segments.append(Segment(mass, joint, centre, length * body.scale * np.array(radii)))
    return segments


def _end(body: Humanoid, stance: Pose, role: str, sign: float, figures: tuple) -> Segment:
    length, mass, offset, radii = figures
    joint = body.joints[role]
    centre = stance.positions[joint] + body.scale * np.multiply(offset, (sign, 1, 1))
    return Segment(mass, joint, centre, length * body.scale * np.array(radii))
