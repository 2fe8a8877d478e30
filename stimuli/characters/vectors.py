"""Vector arithmetic that the mesh readers, builders and simplifier share."""

import numpy as np


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Normalise each row, however short it is, as under a quantised mesh's scale; 0 stays 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-100)


def face_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return each triangle's normal, with a length of twice its area."""
    a, b, c = vertices[triangles.T]
    return np.cross(b - a, c - a)


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return the sum of the face normals around each vertex: area-weighted, and not normalised."""
    normals = np.zeros_like(vertices)
    np.add.at(normals, triangles, face_normals(vertices, triangles)[:, None])
    return normals


def sum_by_label(labels: np.ndarray, vectors: np.ndarray, count: int = 0) -> np.ndarray:
    """Add up the rows that share a label. The result has at least `count` rows."""
    return np.stack([np.bincount(labels, axis, count) for axis in vectors.T], axis=1)
