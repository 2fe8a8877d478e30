"""The tree of nodes, and where each is in the world at any time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ... import quaternions as quat
from .animation import STILL, Animation
from .document import Document, clean_name
from .schema import MAX_VALUE

MAX_NODES = 20_000
_IDENTITY = np.eye(4).tolist()


@dataclass(frozen=True, eq=False)
class NodeTransform:
    """A node's transform at several times; an array that does not change has one row."""

    positions: np.ndarray  # (times, 3)
    axes: np.ndarray  # (times, 3, 3), with any scale
    # The axes without their scale are `turns` after `flips`. Kept apart, the rotation costs no
    # decomposition, and is known even at a scale of zero.
    turns: np.ndarray  # (times, 4)
    flips: np.ndarray  # (3,), each 1 or -1

    @property
    def matrix(self) -> np.ndarray:
        """The 4x4 matrix at the first time."""
        return affine(self.axes[0], self.positions[0])

    def carrying(self, child: "NodeTransform") -> "NodeTransform":
        """Compose this transform with a child's local one."""
        seen = child.turns * np.append(self.flips * self.flips.prod(), 1)
        return NodeTransform(
            self.positions + (self.axes @ child.positions[..., None])[..., 0],
            self.axes @ child.axes,
            quat.multiply(self.turns, seen),
            self.flips * child.flips,
        )


def affine(axes: np.ndarray, position: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes, position
    return matrix


def nearest_rotation(axes: np.ndarray) -> np.ndarray:
    """Return the rotation that is nearest to a 3x3 matrix, as a quaternion."""
    left, _, right = np.linalg.svd(axes)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return Rotation.from_matrix(left @ right).as_quat()


class NodeTree:
    """A file's nodes, checked to form a tree."""

    def __init__(self, document: Document) -> None:
        self.document = document
        root, nodes = document.root, document.root.nodes
        if len(nodes) > MAX_NODES:
            cause = f"there are {len(nodes)}, and the limit is {MAX_NODES}"
            raise document.fault("nodes", cause, "Export the character alone.")
        self.parents = [-1] * len(nodes)
        for index, node in enumerate(nodes):
            for child in node.children:
                if (other := self.parents[child]) >= 0:
                    cause = f"it is a child of both nodes[{other}] and nodes[{index}]"
                    raise document.fault(f"nodes[{child}]", cause)
                self.parents[child] = index
        tops = [index for index, parent in enumerate(self.parents) if parent < 0]
        self.order = self._below(tops)  # parents first
        if stray := set(range(len(nodes))).difference(self.order):
            node = min(stray)
            for _ in stray:  # up into the cycle itself
                node = self.parents[node]
            raise document.fault(f"nodes[{node}]", "it is its own ancestor")
        self.shown = self._below(root.scenes[root.scene or 0].nodes if root.scenes else tops)
        self._own: dict[int, tuple[NodeTransform, np.ndarray]] = {}

    def name(self, node: int) -> str:
        return clean_name(self.document.root.nodes[node].name) or f"node:{node}"

    def above(self, nodes: Iterable[int]) -> list[int]:
        """Return these nodes and all their ancestors, parents first."""
        found = set(nodes)
        for node in reversed(self.order):
            if node in found:
                found.add(self.parents[node])
        return [node for node in self.order if node in found]

    def world(
        self, lineage: list[int], animation: Animation = STILL, times: np.ndarray | None = None
    ) -> dict[int, NodeTransform]:
        """Return the world transform of each node in `lineage`, which comes from `above`."""
        placed: dict[int, NodeTransform] = {}
        for node in lineage:
            here, parent = self.local(node, animation, times), self.parents[node]
            placed[node] = here = placed[parent].carrying(here) if parent >= 0 else here
            if not max(np.abs(here.axes).max(), np.abs(here.positions).max()) < MAX_VALUE:
                cause = f"its position or scale in the world exceeds {MAX_VALUE:g}"
                raise self.document.fault(f"nodes[{node}]", cause)
        return placed

    def local(
        self, node: int, animation: Animation = STILL, times: np.ndarray | None = None
    ) -> NodeTransform:
        if node not in self._own:
            self._own[node] = self._unanimated(node)
        own, scale = self._own[node]
        if times is None:
            return own
        move, turn, size = (
            animation.curves.get((node, path)) for path in ("translation", "rotation", "scale")
        )
        turns, axes = turn.at(times) if turn else own.turns, own.axes
        if turn or size:
            axes = quat.matrices(turns) * (size.at(times)[:, None] if size else scale)
        return NodeTransform(move.at(times) if move else own.positions, axes, turns, own.flips)

    def _unanimated(self, index: int) -> tuple[NodeTransform, np.ndarray]:
        node, place = self.document.root.nodes[index], f"nodes[{index}]"
        if abs((length := np.linalg.norm(node.rotation)) - 1) > 0.1:
            raise self.document.fault(f"{place}.rotation", f"its length is {length:.3g}, not 1")
        turn, scale = quat.unit(node.rotation), np.array(node.scale, dtype=float)
        matrix = affine(quat.matrices(turn) * scale, np.array(node.translation))
        if node.matrix and (given := np.reshape(node.matrix, (4, 4)).T).tolist() != _IDENTITY:
            if not np.allclose(given[3], (0, 0, 0, 1), atol=1e-4):
                cause = "its last row is not 0 0 0 1; glTF lists a matrix column by column"
                raise self.document.fault(f"{place}.matrix", cause)
            if matrix.tolist() != _IDENTITY and not np.allclose(matrix, given, atol=1e-4):
                cause = "its matrix disagrees with its translation, rotation and scale"
                raise self.document.fault(place, cause)
            matrix, scale = given, np.linalg.norm(given[:3, :3], axis=0)
            scale[0] *= -1 if given[0, :3] @ np.cross(given[1, :3], given[2, :3]) < 0 else 1
            turn = nearest_rotation(given[:3, :3] * np.sign(scale))
        flips = np.where(scale < 0, -1.0, 1.0)
        return NodeTransform(matrix[None, :3, 3], matrix[None, :3, :3], turn[None], flips), scale

    def _below(self, tops: list[int]) -> list[int]:
        found: dict[int, None] = {}
        pending = tops[::-1]
        while pending:
            if (node := pending.pop()) not in found:
                found[node] = None
                pending += self.document.root.nodes[node].children[::-1]
        return list(found)
