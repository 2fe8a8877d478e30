"""Simplify a surface patch within a tolerance."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..lod.collapses import NEVER, collapses
from ..mesh import Mesh
from .patch import SurfacePatch


def simplified(patch: SurfacePatch, tolerance: ArrayLike) -> SurfacePatch:
    """Reduce the triangles over the same vertices; each merge adds at most `tolerance`.

    The tolerance may differ by vertex. Differences of colour and of skin weights count as
    error too, and open edges stay as they are.
    """
    allowed = np.full(len(patch.points), tolerance)
    allowed[patch.borders] = 0
    mesh = replace(Mesh.rigid(patch.points, patch.triangles, (0, 0, 0)), colours=patch.colours)
    order = collapses(
        mesh.bound_to(range(patch.weights.shape[1]), patch.weights), tolerance=allowed
    )
    corners = order.paints.after(NEVER)[order.paints.corners[order.ends == NEVER]]
    return replace(patch, triangles=order.paints.vertices[corners])
