"""Measure a mesh with none of limen's own code."""

import numpy as np

from limen.stimuli.characters.mesh import Mesh


def count_positions(mesh: Mesh) -> int:
    """Count the distinct positions of the vertices in use, without limen's own welding."""
    return len(np.unique(mesh.vertices[np.unique(mesh.triangles)].round(6), axis=0))
