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
from .hair import Hair
from .looks import LOOKS
from .sheet import Sheet
from .shoes import SOLE, shoes
from .simplify import simplified

_TOLERANCE = 0.0008  # metres


@cache
def person(name: Literal["man", "woman"]) -> Character:
    """Standing in an A-pose on Y = 0, facing +Z. Needs the data that `fetch_people` gets."""
    look = LOOKS[name]
    body = read_body(fetched(), look.targets, look.height)
    clothes = Clothes(body, look)
    uppers, soles = shoes(body, look.shoes)
    trousers = clothes.trousers()
    pieces = {
        "skin": clothes.skin(complexion(body, look)),
        "hair": Sheet.join([Hair(body, look).sheet(), brows(body, look)]),
        "shirt": clothes.shirt(),
        "trousers": Sheet.join([trousers, clothes.seams(trousers)]),
        "shoes": uppers,
        "": Sheet.join([eyes(body, look), soles]),
    }
    whole = Sheet.join(list(pieces.values()))
    # Normals come from the fine surface, so it shades almost as it did before it was simplified.
    normals = whole.normals
    x, y, z = (pieces["skin"].points - body.eye.mean(axis=0) * (0, 1, 1)).T
    face = (abs(x) < 0.08) & (y > -0.14) & (y < 0.075) & (z > -0.06)
    skin = np.select([face, y > -0.06], [0, 0.6], 1) * _TOLERANCE
    tolerances = {"skin": skin, "shirt": _TOLERANCE, "trousers": _TOLERANCE}
    thinned = {part: simplified(pieces[part], most) for part, most in tolerances.items()}
    coarse = Sheet.join(list((pieces | thinned).values()))
    used = np.unique(coarse.triangles)
    whole = coarse.only(np.arange(len(coarse.triangles)))

    labels = np.repeat(list(pieces), [len(piece.points) for piece in pieces.values()])[used]
    parts = {part: labels == part for part in pieces if part}

    lift, joints = SOLE * quat.Y, range(len(body.skeleton.names))
    mesh = Mesh.rigid(whole.points + lift, whole.triangles, look.skin)
    mesh = replace(mesh, normals=normals[used], colours=whole.colours.clip(0, 1))
    offsets = body.skeleton.offsets.copy()
    offsets[0] += lift
    skeleton = replace(body.skeleton, offsets=offsets)
    return replace(Character.bound(mesh.following(joints, whole.shares), skeleton), parts=parts)
