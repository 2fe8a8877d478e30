"""Leaves out the vertices that a surface misses least."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..lod.collapses import NEVER, collapses
from ..mesh import Mesh
from .sheet import Sheet


def simplified(sheet: Sheet, tolerance: ArrayLike) -> Sheet:
    """Fewer triangles over the same vertices, each merge adding an error of `tolerance` or less.

    The tolerance may differ by vertex. Differences of colour and of skin weights count as
    error too, and open edges stay as they are.
    """
    allowed = np.full(len(sheet.points), tolerance)
    allowed[sheet.borders] = 0
    mesh = replace(Mesh.rigid(sheet.points, sheet.triangles, (0, 0, 0)), colours=sheet.colours)
    order = collapses(mesh.following(range(sheet.shares.shape[1]), sheet.shares), tolerance=allowed)
    corners = order.paints.after(NEVER)[order.paints.corners[order.ends == NEVER]]
    return replace(sheet, triangles=order.paints.vertices[corners])
