"""Inverse kinematics for a limb of two bones and a hinge, such as a leg or an arm."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import quaternions as quat


class Limb(NamedTuple):
    """A solved limb, in the space of its root and target. Each array is (..., 3)."""

    middle: np.ndarray  # the knee or elbow
    end: np.ndarray  # the target, or the nearest point to it that the limb can reach
    hinge: np.ndarray  # the unit axis about which the lower bone turns, right-handed, as it bends


def two_bone(
    root: ArrayLike, target: ArrayLike, pole: ArrayLike, upper: ArrayLike, lower: ArrayLike
) -> Limb:
    """Reaches from `root` for `target`, with the middle joint bent in the direction `pole`.

    Points and directions are (..., 3), the bones' lengths (...), and all broadcast. Bones never
    stretch. A target on the root, or a pole along the limb, gives one of the poses that fit.
    """
    root, target, pole = np.broadcast_arrays(
        *(np.asarray(vector, dtype=float) for vector in (root, target, pole))
    )
    upper, lower = (np.asarray(length, dtype=float)[..., None] for length in (upper, lower))
    distance = np.linalg.norm(target - root, axis=-1, keepdims=True)
    along = np.where(distance > 1e-9, quat.unit(target - root), -quat.Y)

    hinge = np.cross(quat.unit(pole), along)
    any_across = np.cross(np.eye(3)[np.argmin(np.abs(along), axis=-1)], along)
    determined = np.linalg.norm(hinge, axis=-1, keepdims=True) > 1e-6
    hinge = quat.unit(np.where(determined, hinge, any_across))

    reach = np.clip(distance, np.abs(upper - lower), upper + lower)
    ahead = np.clip((reach + (upper**2 - lower**2) / np.maximum(reach, 1e-12)) / 2, -upper, upper)
    middle = root + ahead * along + np.sqrt(upper**2 - ahead**2) * np.cross(along, hinge)
    return Limb(middle, root + reach * along, np.broadcast_to(hinge, middle.shape))
