"""Measure what an impostor's quads show, from the corners that are sent to be drawn."""

import numpy as np

from ..render.impostors.billboards import BillboardBuilder
from ..scene import Actor, Scene
from .size import middle_of


def pixels_per_texel(actor: Actor, scene: Scene, moment: float = 0.0) -> float:
    """Measure vertically through the quad's centre, at `moment` seconds from the key event."""
    billboards = BillboardBuilder(actor, scene).build(actor, actor.figures(moment), moment)
    card = np.argmin(np.linalg.norm(billboards.middles - middle_of(actor, scene), axis=1))
    corners, texels = billboards.corners[card], billboards.texels[0][card]
    texel = (corners[3] - corners[0]) / (texels[3, 1] - texels[0, 1])
    ends = billboards.middles[card] + np.outer([-0.5, 0.5], texel)
    low, high = scene.camera.project(ends, scene.size[0] / scene.size[1])
    return float(np.linalg.norm((high - low) * scene.size) / 2)


def views_shown(actor: Actor, scene: Scene, moments: np.ndarray) -> np.ndarray:
    """Return the azimuth of each picture that is shown, in degrees, as (moments, figures)."""
    builder, found = BillboardBuilder(actor, scene), []
    for moment in moments.tolist():
        billboards = builder.build(actor, actor.figures(moment), moment)
        baked = builder.layout.cells["azimuth"][billboards.pictures[0]] / 1000
        found.append(
            np.where(billboards.mirrored, -baked, baked)[np.argsort(billboards.figures.numbers)]
        )
    return np.array(found)
