"""Normals for meshes that come without."""

from dataclasses import replace

import numpy as np

from ..motion import quaternions as quat
from .mesh import Mesh


def directions(vectors: np.ndarray) -> np.ndarray:
    """Of unit length however short they were, as they are under a quantised mesh's scale."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-100)


def smooth_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Weighted by area; upwards for a vertex with no area around it."""
    faces, corners = _across(vertices, triangles), triangles.ravel()
    sums = [np.bincount(corners, np.repeat(axis, 3), len(vertices)) for axis in faces.T]
    normals = directions(np.stack(sums, axis=1, dtype=float))
    return np.where(normals.any(axis=1, keepdims=True), normals, quat.Y)


def flat_shaded(mesh: Mesh) -> Mesh:
    """As glTF prescribes. The vertices keep their numbers; copies for sharp edges come after."""
    corners = mesh.triangles.flatten()
    wanted = np.repeat(directions(_across(mesh.vertices, mesh.triangles)), 3, axis=0)
    normals, sound = mesh.normals.copy(), wanted.any(axis=1)
    used, first = np.unique(corners[sound], return_index=True)
    normals[used] = wanted[sound][first]
    apart = sound & (np.einsum("ij,ij->i", normals[corners], wanted) < 1 - 1e-6)
    source = np.concatenate([np.arange(len(normals)), corners[apart]])
    corners[apart] = np.arange(len(normals), len(source))
    return replace(
        mesh,
        vertices=mesh.vertices[source],
        normals=np.concatenate([normals, wanted[apart]]),
        colours=mesh.colours[source],
        bones=mesh.bones[source],
        weights=mesh.weights[source],
        triangles=corners.reshape(-1, 3),
        uvs=None if mesh.uvs is None else mesh.uvs[source],
    )


def _across(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = (vertices[triangles[:, corner]] for corner in range(3))
    return np.cross(b - a, c - a)
