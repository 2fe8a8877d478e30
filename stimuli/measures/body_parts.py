"""The naturalness ensemble's features, which ignore a person's position, heading and size."""

import numpy as np

from ..motion import quaternions as quat
from ..motion.skeleton.humanoid import ADULT_LEG, SIDES
from .kinematics import (
    JOINTS,
    MARKERS,
    RATE,
    Kinematics,
    angular_velocities,
    rotation_vectors,
    smoothed,
    velocities,
)

STEP = 4  # samples per frame, which gives 30 frames per second
FRAME_RATE = RATE // STEP

_STILL = 0.02  # m/s that are added to a sole's speed, before its logarithm is taken
_LIMBS = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}

# Each block of columns: their number, and the floor on their standard deviation. Without it, a
# joint that never moved in training, such as a hinge about its other axes, would decide alone.
_BLOCKS = {
    **{(joint, "angle"): (3, np.radians(5)) for joint in JOINTS},
    **{(joint, "velocity"): (3, np.radians(20)) for joint in JOINTS},
    ("travel", "velocity"): (3, 0.1),
    ("travel", "turning"): (1, np.radians(20)),
    **{(f"{side}_sole", "height"): (1, 0.02) for side in SIDES},
    **{(f"{side}_sole", "slip"): (1, 0.3) for side in SIDES},
    ("support", "slip"): (1, 0.3),
}
_COLUMNS = [block for block, (count, _) in _BLOCKS.items() for _ in range(count)]
MIN_SPREADS = np.array([_BLOCKS[block][1] for block in _COLUMNS])


def _parts() -> dict[str, np.ndarray]:
    members = {joint: [joint] for joint in (*JOINTS, "travel", "support")}
    members["soles"] = [f"{side}_sole" for side in SIDES]
    for limb, joints in _LIMBS.items():
        sides = {f"{side}_{limb}": [f"{side}_{joint}" for joint in joints] for side in SIDES}
        members |= sides | {f"{limb}s": [joint for own in sides.values() for joint in own]}
    members["legs"] += ["travel"]
    parts = {name: [part in own for part, _ in _COLUMNS] for name, own in members.items()}
    parts["whole_pose"] = [kind == "angle" for _, kind in _COLUMNS]
    parts["whole_movement"] = [kind in ("velocity", "turning") for _, kind in _COLUMNS]
    return {name.replace("_", " "): np.flatnonzero(own) for name, own in parts.items()}


PARTS = _parts()  # the columns that each model takes


def features(motion: Kinematics, middle: np.ndarray) -> np.ndarray:
    """Return a person's (frames, columns) features. `middle` is each joint's mean rotation.

    Angles are taken from their mean over the motion. Captures differ in it by their calibration
    more than by anything that is seen, and that would drown the rest.
    """
    angles = smoothed(rotation_vectors(motion.angles, middle))
    size = motion.body.leg_length / ADULT_LEG if motion.body else 1.0
    x, _, z = (motion.points[:, MARKERS.index("left_hip")] - motion.points[:, 0]).T
    heading = np.unwrap(np.arctan2(-z, x))
    travel = quat.rotate(quat.about(quat.Y, -heading), velocities(motion.points[:, 0])) / size
    columns = (
        angles - angles.mean(axis=0),
        angular_velocities(motion.angles),
        travel,
        velocities(heading),
        smoothed(motion.soles) / size,
        np.log(motion.slips / size + _STILL),  # a slide is slow beside a swing
        np.log(motion.slips.min(axis=1) / size + _STILL),  # and in a walk one sole is always still
    )
    return np.hstack([column.reshape(len(motion), -1) for column in columns])[::STEP]
