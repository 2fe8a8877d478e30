"""The skeleton of all built-in motion: an adult of 1.75 m in a T-pose, facing +Z, palms down."""

import numpy as np

from ..clip import Skeleton
from ..skeleton.humanoid import SIDES

THIGH, SHIN = 0.43, 0.42
# From the ankle: the joint of the toes, and the point on the floor that the heel rocks on.
TOE, HEEL = np.array([0, -0.057, 0.13]), np.array([0, -0.075, -0.04])

# Name, parent, and metres from the parent. The limbs are the left ones.
_TRUNK = (
    ("hips", "", (0, THIGH + SHIN - HEEL[1], 0)),
    ("lower_spine", "hips", (0, 0.12, 0)),
    ("upper_spine", "lower_spine", (0, 0.11, 0)),
    ("chest", "upper_spine", (0, 0.11, 0)),
    ("neck", "chest", (0, 0.215, 0)),
    ("head", "neck", (0, 0.095, 0.015)),
)
_LIMBS = (
    ("{}_collar", "chest", (0.025, 0.165, 0)),
    ("{}_shoulder", "{}_collar", (0.16, 0, 0)),
    ("{}_elbow", "{}_shoulder", (0.295, 0, 0)),
    ("{}_hand", "{}_elbow", (0.255, 0, 0)),
    ("{}_fingers", "{}_hand", (0.088, 0, 0)),
    ("{}_hip", "hips", (0.088, 0, 0)),
    ("{}_knee", "{}_hip", (0, -THIGH, 0)),
    ("{}_foot", "{}_knee", (0, -SHIN, 0)),
    ("{}_toe", "{}_foot", TOE),
)


def _skeleton() -> Skeleton:
    limbs = [
        (name.format(side), parent.format(side), np.multiply(offset, (sign, 1, 1)))
        for side, sign in SIDES.items()
        for name, parent, offset in _LIMBS
    ]
    names, parents, offsets = zip(*_TRUNK, *limbs, strict=True)
    return Skeleton(names, tuple(names.index(p) if p else -1 for p in parents), np.array(offsets))


RIG = _skeleton()
JOINTS = {name: joint for joint, name in enumerate(RIG.names)}
