"""Recolours the parts of a character.

Prepares a mesh so that each of its copies can have colours of its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import numpy as np
from PIL import ImageColor
from pydantic import AfterValidator

from ..errors import StimulusError, suggest
from ..motion.skeleton.humanoid import SIDES, humanoid_or_none
from .mesh import Character, Mesh

# Each begins at a joint, and ends where a later one begins.
_LIMB_PARTS = {"arms": "shoulder", "hands": "hand", "legs": "hip", "feet": "foot"}
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])

_MOST_DYE = 1.5  # as in the shaders


def _known(colour: str) -> str:
    try:
        ImageColor.getrgb(colour.strip())
    except ValueError:
        raise ValueError(f'{colour!r} is no colour. Write a name, or as in "#3366aa"') from None
    return colour.strip()


ColourName = Annotated[str, AfterValidator(_known)]


def parts_of(character: Character) -> dict[str, np.ndarray]:
    """Vertex masks by name, the wider ones first."""
    owners = character.joints[character.mesh.bones[:, 0]]
    parts = {"all": np.ones(len(owners), dtype=bool)}
    if body := humanoid_or_none(character.skeleton):
        regions = np.full(len(character.skeleton.names), "torso")
        regions[character.skeleton.branch(body.joints["head"])] = "head"
        for name, start in _LIMB_PARTS.items():
            for side in SIDES:
                regions[character.skeleton.branch(body.joints[f"{side}_{start}"])] = name
        parts |= {name: regions[owners] == name for name in ("head", "torso", *_LIMB_PARTS)}
    return parts | dict(character.parts)


def recoloured(character: Character, colours: Mapping[str, str]) -> Character:
    """Each part keeps its light and dark, such as a mannequin's joints, but loses its texture."""
    if not colours:
        return character
    mesh, parts = character.mesh, parts_of(character)
    wanted = {name.strip().lower(): colour for name, colour in colours.items()}
    for name in wanted.keys() - parts.keys():
        raise StimulusError(f"the character has no part {name!r}. {suggest(name, parts)}")
    painted, changed = mesh.colours.copy(), np.zeros(len(mesh.colours), dtype=bool)
    for name, mask in parts.items():
        if name in wanted and mask.any():
            colour = np.divide(ImageColor.getrgb(wanted[name])[:3], 255)
            painted[mask] = np.minimum(colour * shades_of(mesh, mask)[:, None], 1)
            changed |= mask
    return replace(character, mesh=_untextured(replace(mesh, colours=painted), changed))


def shades_of(mesh: Mesh, part: np.ndarray) -> np.ndarray:
    """How light each of a part's vertices is, where its usual colour is 1."""
    shades = mesh.colours[part] @ _LUMINANCE + 1e-3
    return shades / np.median(shades)


def _untextured(mesh: Mesh, vertices: np.ndarray) -> Mesh:
    if all(surface.image is None for surface in mesh.surfaces):
        return mesh
    plain = (replace(surface, image=None, cutoff=0.0) for surface in mesh.surfaces)
    owners = 0 if mesh.surface_of is None else mesh.surface_of
    owners = owners + len(mesh.surfaces) * vertices[mesh.triangles].all(axis=1)
    return replace(mesh, surfaces=(*mesh.surfaces, *plain), surface_of=owners)


@lru_cache(8)
def undyed(character: Character, groups: tuple[tuple[str, ...], ...]) -> Mesh:
    """Black in these groups of parts, where `dyes` keeps their light and dark instead."""
    mesh, parts = character.mesh, parts_of(character)
    dyes = np.zeros((len(mesh.vertices), len(groups)))
    for index, names in enumerate(groups):
        for mask in (parts[name] for name in names if parts[name].any()):
            dyes[mask] = 0
            dyes[mask, index] = np.minimum(shades_of(mesh, mask), _MOST_DYE)
    return replace(mesh, colours=mesh.colours * ~dyes.any(axis=1, keepdims=True), dyes=dyes)
