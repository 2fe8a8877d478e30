"""Finds the parts of a human body in a skeleton, whatever the file called them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..errors import StimulusError
from .clip import Skeleton

ADULT_LEG = 0.85  # metres from hip to ankle
SIDES = {"left": 1.0, "right": -1.0}  # the sign of X for a body that faces +Z

# Names without side, prefix or number, the surest first: in some rigs "shoulder" is the collar
# bone and "leg" the thigh, but those rigs also have one of the earlier names.
_LIMB_NAMES = {
    "shoulder": ("upperarm", "uparm", "humerus", "shldr", "arm", "shoulder"),
    "elbow": ("forearm", "lowerarm", "lowarm", "radius", "elbow"),
    "hand": ("wrist", "hand"),
    "hip": ("upleg", "upperleg", "thigh", "femur", "hip"),
    "knee": ("lowerleg", "lowleg", "shin", "calf", "tibia", "knee", "leg"),
    "foot": ("foot", "ankle"),
    "toe": ("toebase", "toe", "toes", "ball"),
}
LIMBS = (("shoulder", "elbow", "hand"), ("hip", "knee", "foot"))


@dataclass(frozen=True, eq=False)
class Humanoid:
    """Which joint plays which role.

    The roles are `hips`, `chest`, `head` and, with `left_` or `right_` in front, `shoulder`,
    `elbow`, `hand`, `hip`, `knee`, `foot` and (where the skeleton has one) `toe`.
    """

    skeleton: Skeleton
    joints: Mapping[str, int]

    def length(self, *roles: str) -> float:
        """The distance along a chain of joints."""
        steps = np.diff(self.skeleton.rest[[self.joints[role] for role in roles]], axis=0)
        return float(np.linalg.norm(steps, axis=1).sum())

    @cached_property
    def leg_length(self) -> float:
        return sum(self.length(f"{s}_hip", f"{s}_knee", f"{s}_foot") for s in SIDES) / 2

    @property
    def scale(self) -> float:
        """Size relative to an adult of 1.75 m, going by the legs."""
        return self.leg_length / ADULT_LEG

    @cached_property
    def spine(self) -> list[int]:
        """The joints from the hips to the chest."""
        chain = self.skeleton.lineage(self.joints["chest"])
        return chain[chain.index(self.joints["hips"]) :]

    def middle(self, part: str, positions: np.ndarray) -> np.ndarray:
        """The point between the left and the right joint of a kind."""
        return positions[..., [self.joints[f"{side}_{part}"] for side in SIDES], :].mean(axis=-2)


@lru_cache(maxsize=64)
def find_humanoid(skeleton: Skeleton, source: str = "the clip") -> Humanoid:
    """Finds the limbs and head by name, and the hips and chest as the joints where they meet."""
    parsed = [_side_and_part(name) for name in skeleton.names]
    joints = {}
    for side in SIDES:
        for role, names in _LIMB_NAMES.items():
            known = [parsed.index((side, name)) for name in names if (side, name) in parsed]
            if known:
                joints[f"{side}_{role}"] = known[0]
    if ("", "head") in parsed:
        joints["head"] = parsed.index(("", "head"))

    limbs = [[f"{side}_{part}" for part in limb] for side in SIDES for limb in LIMBS]
    missing = [role for chain in (["head"], *limbs) for role in chain if role not in joints]
    if missing:
        raise _not_human(source, f"no joint's name tells which is the {', '.join(missing)}")

    def meeting(*roles: str) -> int:
        shared = set.intersection(*(set(skeleton.lineage(joints[role])) for role in roles))
        return max(shared)

    joints["hips"] = meeting("left_hip", "right_hip", "head")
    joints["chest"] = meeting("left_shoulder", "right_shoulder", "head")
    body = Humanoid(skeleton, joints)
    for upper, middle, end in limbs:
        for parent, child in ((upper, middle), (middle, end)):
            if meeting(parent, child) != joints[parent] or body.length(parent, child) == 0:
                raise _not_human(source, f"there is no bone from the {parent} to the {child}")
    if joints["hips"] not in skeleton.lineage(joints["chest"]):
        raise _not_human(source, "the arms do not hang from the spine")
    if body.length("left_hip", "right_hip") == 0:
        raise _not_human(source, "both legs start at the same point")
    return body


def _not_human(source: str, cause: str) -> StimulusError:
    return StimulusError(
        f"{source}: the skeleton is not recognised as a human one: {cause}. Export it with the "
        "usual joint names, such as Head, LeftArm, LeftForeArm, LeftHand, LeftUpLeg, LeftLeg and "
        "LeftFoot."
    )


def _side_and_part(name: str) -> tuple[str, str]:
    """Reads `mixamorig:LeftArm`, `upperarm_l`, `lShldr` or `Bip01 L Thigh`."""
    words = re.findall(r"[a-z]+", name.rpartition(":")[2].lower())
    words = [word for word in words if word not in ("bip", "mixamorig", "def", "character")]
    joined = "".join(words)
    parts = {part for names in _LIMB_NAMES.values() for part in names}
    for side in SIDES:
        for mark in (side, side[0]):
            for part in (joined.removeprefix(mark), joined.removesuffix(mark)):
                if part != joined and part in parts:
                    return side, part
    return "", joined
