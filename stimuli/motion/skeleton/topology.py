"""Finds a body's joints from the shape of its skeleton, where the names say nothing."""

from itertools import combinations

import numpy as np

from .. import quaternions as quat
from ..clip import Skeleton

_MAX_BRANCHES = 12  # at the hips or the chest; a set of loose markers has far more


def roles_by_shape(skeleton: Skeleton) -> dict[str, int]:
    """Return the joints by role; none unless it rests upright, with paired limbs and a head."""
    tree, rest = _JointTree(skeleton), skeleton.rest
    forks = [fork for joint in range(len(rest)) if (fork := tree.pair_of_limbs(joint))]
    if len(forks) < 2:
        return {}
    (_, pelvis, legs), (_, chest, arms) = sorted(forks, reverse=True)[:2]
    if chest in skeleton.lineage(pelvis):  # the arms are the longer
        (pelvis, legs), (chest, arms) = (chest, arms), (pelvis, legs)
    up = quat.unit(rest[chest] - rest[[leg[0] for leg in legs]].mean(axis=0))
    down = quat.unit(sum(rest[leg[2]] - rest[leg[0]] for leg in legs))
    taken = {joint for arm in arms for joint in skeleton.lineage(arm[0])}
    necks = [joint for joint in tree.children[chest] if joint not in taken]
    if up @ down > -0.7 or not necks:
        return {}
    neck = max(necks, key=lambda joint: (rest[tree.chain(joint)[-1]] - rest[chest]) @ up)

    # The toes tell the front, and so left from right.
    leftwards = np.cross(quat.unit(sum(tree.end(leg[2]) - rest[leg[2]] for leg in legs)), down)
    across = rest[legs[0][0]] - rest[legs[1][0]]
    if abs(leftwards @ quat.unit(across)) < 0.3:
        return {}
    joints = {"head": tree.head(neck)}
    for pair, parts in ((arms, "shoulder elbow hand"), (legs, "hip knee foot toe")):
        left, right = sorted(pair, key=lambda limb: -rest[limb[0]] @ leftwards)
        for side, limb in (("left", left), ("right", right)):
            joints |= {f"{side}_{part}": j for part, j in zip(parts.split(), limb, strict=False)}
    return joints


class _JointTree:
    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, count = skeleton, len(skeleton.names)
        self.lengths = np.linalg.norm(skeleton.offsets, axis=1)
        self.children: list[list[int]] = [[] for _ in range(count)]
        self.reach = self.lengths.copy()  # from the parent, through the joint, to the furthest end
        self.sizes = np.ones(count)
        for joint in range(count - 1, 0, -1):
            parent = skeleton.parents[joint]
            self.children[parent].append(joint)
            self.sizes[parent] += self.sizes[joint]
            self.reach[parent] = max(self.reach[parent], self.lengths[parent] + self.reach[joint])

    def chain(self, joint: int) -> list[int]:
        """Return the joints from this one along its longest branch."""
        chain = [joint]
        while children := self.children[chain[-1]]:
            chain.append(max(children, key=self.reach.__getitem__))
        return chain

    def end(self, joint: int) -> np.ndarray:
        last = self.chain(joint)[-1]
        return self.skeleton.rest[last] + self.skeleton.tips.get(last, 0)

    def pair_of_limbs(self, joint: int) -> tuple[float, int, list[list[int]]] | None:
        """Find a joint's longest pair of like limbs: their length, the joint and their joints."""
        found = []
        children = self.children[joint]
        for pair in combinations(children if len(children) <= _MAX_BRANCHES else [], 2):
            shorter, longer = sorted(self.reach[list(pair)])
            if shorter > 0.9 * longer and self.sizes[pair[0]] == self.sizes[pair[1]]:
                limbs = self._limbs(*map(self.chain, pair))
                if limbs:
                    found.append((float(shorter), joint, limbs))
        return max(found, default=None)

    def _limbs(self, one: list[int], other: list[int]) -> list[list[int]]:
        """Cut both chains to start at two bones of like length, which make up most of each."""
        if len(one) != len(other) or len(one) < 3:
            return []
        bones, rest = self.lengths[one[1:]], self.skeleton.rest
        shorter, longer = np.sort([bones[:-1], bones[1:]], axis=0)
        # Collar bones can be as long as forearms, but they start close together.
        apart = np.linalg.norm(rest[one[:-2]] - rest[other[:-2]], axis=1) > 0.28 * longer
        fits = apart & (shorter > 0.55 * longer) & (shorter + longer > 0.5 * bones.sum())
        first = int(np.argmax((shorter + longer) * fits))
        return [one[first:], other[first:]] if fits[first] else []

    def head(self, neck: int) -> int:
        chain = self.chain(neck)
        for joint in chain:
            if len(self.children[joint]) > 1:  # eyes and a jaw
                return joint
        # Above a neck and a head, a last joint with no end of its own marks the top of the head.
        return chain[-2 if len(chain) > 2 and chain[-1] not in self.skeleton.tips else -1]
