"""Finds the stored vertices that are one point of a surface.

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


def skin_traits(mesh: Mesh) -> np.ndarray:
    """Each vertex's weights as a few numbers, which lie about as far apart as the weights do."""
    turns = np.outer(np.arange(mesh.bones.max() + 1) ** 2, np.sqrt([2, 3, 5, 7, 11, 13]))
    axes = np.cos(2 * np.pi * turns) * np.sqrt(2 / _SKIN_AXES)
    return np.einsum("vk,vkt->vt", mesh.weights, axes[mesh.bones])


def groups(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows that are equal in all these columns: each group's first, and each row's group."""
    table = np.ascontiguousarray(np.column_stack(columns) + 0.0)  # and -0 is 0
    rows = table.view(f"V{table.itemsize * table.shape[1]}").ravel()
    _, firsts, labels = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # neighbours in the file stay neighbours in memory
    return firsts[order], np.argsort(order)[labels]


def points_of(mesh: Mesh) -> np.ndarray:
    """Each vertex's point, from 0. Vertices that lie together and move together share one."""
    keys = np.c_[mesh.vertices / (_SAME_PLACE * size_of(mesh)), skin_traits(mesh) / _SAME_WEIGHTS]
    firsts, labels = groups(keys.round())
    # Rounding parts some that are as close as any, so neighbouring groups are joined.
    near = KDTree(keys[firsts]).query_pairs(1.0, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(near)), near.T), shape=(len(firsts),) * 2)
    return connected_components(links, directed=False)[1][labels].astype(np.int64)


def whole(triangles: np.ndarray) -> np.ndarray:
    """Which triangles have three different corners."""
    return (triangles != triangles[:, [1, 2, 0]]).all(axis=1)


def across(places: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal, twice as long as its area."""
    a, b, c = places[triangles.T]
    return np.cross(b - a, c - a)


def counted(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these sizes, laid end to end: each item's run, and its place in that."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) - (np.cumsum(sizes) - sizes)[which]


def count_points(mesh: Mesh) -> int:
    """How many points its triangles have between them."""
    triangles = points_of(mesh)[mesh.triangles]
    return len(np.unique(triangles[whole(triangles)]))
