"""What an impostor's quads really show, from the corners that are sent to be drawn."""

import numpy as np

from ..render.impostors.billboards import Dealer
from ..scene import Actor, Scene
from .size import middle_of


def pixels_per_texel(actor: Actor, scene: Scene, moment: float = 0.0) -> float:
    """Upwards through the middle of its quad, so many seconds from the key event."""
    cards = Dealer(actor, scene).cards(actor, actor.figures(moment), moment)
    card = np.argmin(np.linalg.norm(cards.middles - middle_of(actor, scene), axis=1))
    corners, texels = cards.corners[card], cards.texels[0][card]
    texel = (corners[3] - corners[0]) / (texels[3, 1] - texels[0, 1])
    ends = cards.middles[card] + np.outer([-0.5, 0.5], texel)
    low, high = scene.camera.project(ends, scene.size[0] / scene.size[1])
    return float(np.linalg.norm((high - low) * scene.size) / 2)


def views_shown(actor: Actor, scene: Scene, moments: np.ndarray) -> np.ndarray:
    """(moments, figures): the degrees around the actor from which each picture was taken."""
    dealer, found = Dealer(actor, scene), []
    for moment in moments.tolist():
        cards = dealer.cards(actor, actor.figures(moment), moment)
        baked = dealer.sheet.cells["azimuth"][cards.pictures[0]] / 1000
        found.append(np.where(cards.mirrored, -baked, baked)[np.argsort(cards.figures.numbers)])
    return np.array(found)
