"""Puts a body, its clothes and its hair together as a character."""

from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np

from ...motion import quaternions as quat
from ..mesh import Character, Mesh
from .body import read_body
from .clothes import Clothes
from .face import brows, complexion, eyes
from .fetch import fetched
from .hair import hair
from .looks import LOOKS
from .sheet import Sheet
from .shoes import SOLE, shoes


@cache
def person(name: Literal["man", "woman"]) -> Character:
    """Standing in an A-pose on Y = 0, facing +Z. Needs the data that `fetch_people` gets."""
    look = LOOKS[name]
    body = read_body(fetched(), look.targets, look.height)
    clothes = Clothes(body, look)
    uppers, soles = shoes(body, look.shoes)
    pieces = {
        "skin": clothes.skin(complexion(body, look)),
        "hair": Sheet.join([hair(body, look), brows(body, look)]),
        "shirt": clothes.shirt(),
        "trousers": clothes.trousers(),
        "shoes": uppers,
        "": Sheet.join([eyes(body, look), soles]),
    }
    whole = Sheet.join(list(pieces.values()))
    labels = np.repeat(list(pieces), [len(piece.points) for piece in pieces.values()])
    parts = {part: labels == part for part in pieces if part}
    lips = body.skin.points[body.lips > 0.5]
    parts["skin"] &= ~np.isin(whole.points @ (1, np.e, np.pi), lips @ (1, np.e, np.pi))

    lift, joints = SOLE * quat.Y, range(len(body.skeleton.names))
    mesh = Mesh.rigid(whole.points + lift, whole.triangles, look.skin)
    mesh = replace(mesh, colours=whole.colours.clip(0, 1)).following(joints, whole.shares)
    offsets = body.skeleton.offsets.copy()
    offsets[0] += lift
    return replace(Character.bound(mesh, replace(body.skeleton, offsets=offsets)), parts=parts)
