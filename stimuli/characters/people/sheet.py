"""Surfaces that can be cut and smoothed, and that carry their skin weights and colours along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from ...motion import quaternions as quat


def ramp(values: ArrayLike, start: ArrayLike, end: ArrayLike) -> np.ndarray:
    """Rises smoothly from 0 at `start` to 1 at `end`, whichever is the larger."""
    x = np.clip(np.subtract(values, start) / np.subtract(end, start), 0, 1)
    return x * x * (3 - 2 * x)


@dataclass(frozen=True, eq=False)
class Sheet:
    points: np.ndarray  # (vertices, 3)
    shares: np.ndarray  # (vertices, joints): how much each vertex follows each joint
    colours: np.ndarray  # (vertices, 3)
    triangles: np.ndarray

    @classmethod
    def of(
        cls, points: np.ndarray, triangles: np.ndarray, shares: ArrayLike, colours: ArrayLike = 1.0
    ) -> "Sheet":
        """Shares and colours may be given once for all vertices."""
        ones = np.ones((len(points), 1))
        return cls(
            points,
            ones * np.array(shares),
            np.ones((len(points), 3)) * np.array(colours),
            triangles,
        )

    @classmethod
    def grid(cls, rows: np.ndarray, shares: ArrayLike, closed: bool = True) -> "Sheet":
        """From (rows, columns, 3). Seen from outside, rows go up and columns go right."""
        index = np.arange(rows[..., 0].size).reshape(rows.shape[:2])
        index = np.column_stack([index, index[:, 0]]) if closed else index
        quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1)
        return cls.of(rows.reshape(-1, 3), quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3), shares)

    @classmethod
    def join(cls, sheets: Sequence["Sheet"]) -> "Sheet":
        firsts = np.cumsum([0, *(len(sheet.points) for sheet in sheets[:-1])])
        return cls(
            np.concatenate([sheet.points for sheet in sheets]),
            np.concatenate([sheet.shares for sheet in sheets]),
            np.concatenate([sheet.colours for sheet in sheets]),
            np.concatenate([s.triangles + n for s, n in zip(sheets, firsts, strict=True)]),
        )

    @cached_property
    def normals(self) -> np.ndarray:
        a, b, c = self.points[self.triangles.T]
        normals = np.zeros_like(self.points)
        np.add.at(normals, self.triangles, np.cross(b - a, c - a)[:, None])
        return quat.unit(normals)

    @cached_property
    def edges(self) -> np.ndarray:
        """Three for each triangle, in its own direction."""
        return self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @cached_property
    def borders(self) -> np.ndarray:
        """The edges that have a triangle on one side only."""
        count = len(self.points)
        return self.edges[~np.isin(self.edges @ (count, 1), self.edges @ (1, count))]

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """The matrix that gives each vertex the mean of its neighbours."""
        size = (len(self.points),) * 2
        links = sparse.csr_array((np.ones(len(self.edges)), tuple(self.edges.T)), shape=size)
        links = ((links + links.T) > 0).astype(float)
        return sparse.csr_array(sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links)

    def blur(self, values: np.ndarray, times: int) -> np.ndarray:
        for _ in range(times):
            values = (values + 2 * (self.averaging @ values)) / 3
        return values

    def moved(self, points: np.ndarray) -> "Sheet":
        return replace(self, points=points)

    def raised(self, heights: ArrayLike) -> "Sheet":
        return self.moved(self.points + self.normals * np.reshape(heights, (-1, 1)))

    def painted(self, colour: ArrayLike, amount: ArrayLike = 1.0) -> "Sheet":
        change = np.subtract(colour, self.colours) * np.reshape(amount, (-1, 1))
        return replace(self, colours=self.colours + change)

    def shaded(self, factors: ArrayLike) -> "Sheet":
        return replace(self, colours=self.colours * np.reshape(factors, (-1, 1)))

    def only(self, triangles: np.ndarray) -> "Sheet":
        """These of its triangles, without the vertices that are left over."""
        used, index = np.unique(self.triangles[triangles], return_inverse=True)
        return Sheet(self.points[used], self.shares[used], self.colours[used], index.reshape(-1, 3))

    def cut(self, field: np.ndarray) -> "Sheet":
        """The part where a field is positive. The edge runs through triangles, not around them."""
        inside = (field > 0)[self.triangles]
        count = inside.sum(axis=1)
        crossed = count % 3 > 0
        # Turn each crossed triangle to start at the corner that is alone on its side.
        lone = (inside == (count == 1)[:, None])[crossed].argmax(axis=1)
        a, b, c = np.take_along_axis(self.triangles[crossed], (lone[:, None] + [0, 1, 2]) % 3, 1).T
        ends, index = np.unique(np.sort(np.c_[a, b, a, c].reshape(-1, 2)), False, True, axis=0)
        ab, ac = index.reshape(-1, 2).T + len(field)
        here, there = field[ends.T]
        along = np.clip(here / (here - there), 1e-3, 1 - 1e-3)[:, None]
        points, shares, colours = (
            np.concatenate([old, old[ends[:, 0]] * (1 - along) + old[ends[:, 1]] * along])
            for old in (self.points, self.shares, self.colours)
        )
        tips = count[crossed] == 1
        kept = [np.c_[a, ab, ac][tips], np.c_[ab, b, c][~tips], np.c_[ab, c, ac][~tips]]
        triangles = np.concatenate([self.triangles[count == 3], *kept])
        return Sheet(points, shares, colours, triangles).only(np.arange(len(triangles)))

    def divided(self) -> "Sheet":
        """Each triangle as four, rounded off."""
        ends, index = np.unique(np.sort(self.edges), return_inverse=True, axis=0)
        (a, b, c), (ab, bc, ca) = self.triangles.T, index.reshape(-1, 3).T + len(self.points)
        points, shares, colours = (
            np.concatenate([old, old[ends].mean(axis=1)])
            for old in (self.points, self.shares, self.colours)
        )
        triangles = np.c_[a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca].reshape(-1, 3)
        fine = Sheet(points, shares, colours, triangles)
        return fine.moved(fine.blur(points, 2))

    def hit(self, origin: np.ndarray, towards: np.ndarray) -> np.ndarray:
        """Where rays from a point, through (..., 3) others, first meet the surface."""
        rays, corners = (towards - origin).reshape(-1, 3), self.points[self.triangles] - origin
        near = KDTree(quat.unit(corners.sum(axis=1))).query(quat.unit(rays), 24)[1]
        # Each ray as a sum of a triangle's corners: it passes through if no term is negative.
        terms = np.einsum("ri,rkij->rkj", rays, np.linalg.inv(corners)[near])
        nearness = terms.sum(axis=2)
        best = np.argmax(nearness + 1e3 * np.minimum(terms.min(axis=2), 0), axis=1, keepdims=True)
        return origin + (rays / np.take_along_axis(nearness, best, 1)).reshape(towards.shape)

    def loops(self) -> list[np.ndarray]:
        """The vertices round each opening, with the surface on their left."""
        onward, loops = dict(self.borders.tolist()), []
        while onward:
            loop = [next(iter(onward))]
            while (vertex := onward.pop(loop[-1], loop[0])) != loop[0]:
                loop.append(vertex)
            loops.append(np.array(loop))
        return loops

    def mirrored(self, opposite: ArrayLike) -> "Sheet":
        """Left for right, given each joint's opposite."""
        shares = self.shares[:, np.asarray(opposite)]
        return Sheet(self.points * (-1, 1, 1), shares, self.colours, self.triangles[:, ::-1])
