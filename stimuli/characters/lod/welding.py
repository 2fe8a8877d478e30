"""Find the stored vertices that are one point of a surface.

A file stores a point once for each side of a texture's seam, a hard edge or a change of colour.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..mesh import Mesh

_SAME_PLACE = 1e-6  # of the mesh's size
_SAME_WEIGHTS = 0.02
_SKIN_AXES = 6


def size_of(mesh: Mesh) -> float:
    return float(np.ptp(mesh.vertices, axis=0).max()) or 1.0


def skin_coordinates(mesh: Mesh) -> np.ndarray:
    """Project each vertex's skin weights onto a few axes, roughly preserving distances."""
    turns = np.outer(np.arange(mesh.bones.max() + 1) ** 2, np.sqrt([2, 3, 5, 7, 11, 13]))
    axes = np.cos(2 * np.pi * turns) * np.sqrt(2 / _SKIN_AXES)
    return np.einsum("vk,vkt->vt", mesh.weights, axes[mesh.bones])


def group_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group the rows that are equal in all columns. Return first rows, and each row's group."""
    table = np.ascontiguousarray(np.column_stack(columns) + 0.0)  # and -0 is 0
    rows = table.view(f"V{table.itemsize * table.shape[1]}").ravel()
    _, firsts, labels = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # neighbours in the file stay neighbours in memory
    return firsts[order], np.argsort(order)[labels]


def points_of(mesh: Mesh) -> np.ndarray:
    """Number each vertex's point, from 0. Vertices that lie and move together share one."""
    keys = np.c_[
        mesh.vertices / (_SAME_PLACE * size_of(mesh)), skin_coordinates(mesh) / _SAME_WEIGHTS
    ]
    firsts, labels = group_rows(keys.round())
    # Rounding can separate close vertices, so neighbouring groups are joined.
    near = KDTree(keys[firsts]).query_pairs(1.0, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(near)), near.T), shape=(len(firsts),) * 2)
    return connected_components(links, directed=False)[1][labels].astype(np.int64)


def non_degenerate(triangles: np.ndarray) -> np.ndarray:
    """Return a mask of the triangles that have three different corners."""
    return (triangles != triangles[:, [1, 2, 0]]).all(axis=1)


def expand_runs(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For consecutive runs of these sizes, return each item's run and its index within it."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) - (np.cumsum(sizes) - sizes)[which]


def count_points(mesh: Mesh) -> int:
    """Count the distinct points that the mesh's triangles use."""
    triangles = points_of(mesh)[mesh.triangles]
    return len(np.unique(triangles[non_degenerate(triangles)]))
