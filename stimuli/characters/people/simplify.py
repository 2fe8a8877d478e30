"""Leaves out the vertices that a surface misses least."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...motion import quaternions as quat
from .sheet import Sheet


def simplified(sheet: Sheet, tolerance: ArrayLike) -> Sheet:
    """Fewer triangles over the same vertices, each merge adding an error of `tolerance` or less.

    The tolerance may differ by vertex. Differences of colour and of skin weights count as
    error too, and open edges stay as they are.
    """
    points, triangles, count = sheet.points, sheet.triangles, len(sheet.points)
    traits = np.c_[0.012 * sheet.colours, 0.003 * sheet.shares, 0.0015 * sheet.normals]
    traits = traits[:, np.ptp(traits, axis=0) > 0].astype(np.float32)
    allowed = np.full(count, tolerance)
    allowed[sheet.borders] = 0
    for _ in range(6):
        starts, ends = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
        steps = points[ends] - points[starts]
        errors = np.abs(np.sum(steps * sheet.normals[starts], axis=1))
        errors += np.linalg.norm(traits[ends] - traits[starts], axis=1)
        errors += 0.015 * np.linalg.norm(steps, axis=1)
        order = np.flatnonzero(errors < allowed[starts])
        order = order[np.argsort(errors[order], kind="stable")]
        # Each vertex's cheapest merge, as long as no neighbour moves in the same round.
        order = order[np.sort(np.unique(starts[order], return_index=True)[1])]
        links = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
        target, busy = np.arange(count), np.zeros(count, dtype=bool)
        for start, end in zip(starts[order].tolist(), ends[order].tolist(), strict=True):
            if not busy[start]:
                target[start] = end
                busy[links.indices[links.indptr[start] : links.indptr[start + 1]]] = True
        merged = target[triangles]
        agreement = np.sum(_facing(points, merged) * _facing(points, triangles), axis=1)
        folding = triangles[_whole(merged) & (agreement < 0.7)]
        target[folding] = folding
        triangles = target[triangles][_whole(target[triangles])]
    return replace(sheet, triangles=triangles)


def _facing(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = points[triangles.T]
    return quat.unit(np.cross(b - a, c - a))


def _whole(triangles: np.ndarray) -> np.ndarray:
    return (triangles != triangles[:, [1, 2, 0]]).all(axis=1)
