"""A character with any share of its vertices."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from ...errors import StimulusError
from ..gltf.primitives import directions
from ..mesh import Character, Mesh
from .brightness import Pictures
from .collapses import Collapses, Family, collapses
from .welding import across, groups

MOST_TRIANGLES = 500_000

_LEVELS_KEPT = 16
_BULGE = 0.02  # of its size, that a coarse mesh may reach beyond the full one
_GAMMA = 2.2
_COMPARED = np.geomspace(0.75, 0.01, 14)  # the shares at which the brightness is measured


@dataclass(frozen=True, eq=False)
class _Levels:
    order: Collapses
    compared: list[int]  # steps, from 0
    gains: np.ndarray  # (compared, surfaces)

    @classmethod
    def of(cls, mesh: Mesh, parts: np.ndarray) -> "_Levels":
        order, gains = collapses(mesh, parts), [np.ones(len(mesh.surfaces))]
        compared = sorted({0, *map(order.steps_to, _COMPARED)})
        if compared[1:]:
            full = Pictures.of(mesh)
            gains += [full.gains(_after(mesh, order, steps, gains[0])[0]) for steps in compared[1:]]
        return cls(order, compared, np.array(gains))


# A mesh's levels last as long as it does, and equal meshes share them.
_LEVELS: WeakKeyDictionary[Mesh, _Levels] = WeakKeyDictionary()
_LEVELS_BY_CONTENT: WeakValueDictionary[bytes, _Levels] = WeakValueDictionary()
# A level stays one object while an impostor's pictures are of it, so that trials find them.
_IN_USE: WeakValueDictionary[tuple[Character, int], Character] = WeakValueDictionary()


def simplified(character: Character, share: float) -> Character:
    """With this share of its points (see `welding`), and at least one triangle.

    The first call for a mesh works out the order of all its merges; other shares are then quick.
    """
    if not 0 < share <= 1:
        raise StimulusError(f"a share of the vertices is above 0 and at most 1, not {share:g}.")
    steps = 0 if share == 1 else _levels_of(character).order.steps_to(share)
    if not steps:
        return character
    return _IN_USE.get((character, steps)) or _IN_USE.setdefault(
        (character, steps), _level(character, steps)
    )


def _levels_of(character: Character) -> _Levels:
    mesh = character.mesh
    if len(mesh.triangles) > MOST_TRIANGLES:
        raise StimulusError(
            f"the mesh has {len(mesh.triangles):,} triangles, and at most {MOST_TRIANGLES:,} can "
            "be simplified. Export a lighter one."
        )
    if mesh not in _LEVELS:
        parts = groups(np.zeros(len(mesh.vertices)), *character.parts.values())[1]
        digest = hashlib.sha256(parts.tobytes())
        for table in (mesh, *mesh.surfaces):
            for value in vars(table).values():
                digest.update(b"" if value is mesh.surfaces else _bytes(value))
        levels = _LEVELS_BY_CONTENT.get(digest.digest()) or _Levels.of(mesh, parts)
        _LEVELS[mesh] = _LEVELS_BY_CONTENT[digest.digest()] = levels
    return _LEVELS[mesh]


def _bytes(value: object) -> bytes:
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()


@lru_cache(_LEVELS_KEPT)
def _level(character: Character, steps: int) -> Character:
    levels = _levels_of(character)
    gains = np.array([np.interp(steps, levels.compared, own) for own in levels.gains.T])
    mesh, sources = _after(character.mesh, levels.order, steps, gains)
    parts = {name: mask[sources] for name, mask in character.parts.items()}
    return replace(character, mesh=mesh, parts=parts)


def _after(mesh: Mesh, order: Collapses, steps: int, gains: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The mesh after so many merges, and for each of its vertices one of the full mesh's."""
    kept, families = order.ends >= steps, (order.points, order.paints, order.normals, order.copies)
    heirs = [family.after(steps) for family in families]
    point, paint, normal, copy = (
        heir[family.corners[kept]].ravel() for heir, family in zip(heirs, families, strict=True)
    )
    keys = (paint * len(heirs[2]) + normal) * len(heirs[3]) + copy
    _, firsts, corners = np.unique(keys, return_index=True, return_inverse=True)

    places = mesh.vertices[order.points.vertices]
    places = places + _sums(order.targets[:steps], order.shifts[:steps], len(places))
    # Keeping the volume with very few points would fling them far out.
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    places = places.clip(low - _BULGE * (high - low), high + _BULGE * (high - low))
    full, coarse = across(mesh.vertices, mesh.triangles), across(places, point.reshape(-1, 3))
    areas = np.linalg.norm(full, axis=1) + 1e-30
    light = _pooled(order.paints, heirs[1], mesh.colours**_GAMMA, areas)
    normals = directions(_pooled(order.normals, heirs[2], mesh.normals, areas))
    # What was shaded flat still is, by the way that its triangles face now.
    facing = directions(_sums(normal, np.repeat(coarse, 3, axis=0), len(normals)))
    flat = _flat(order.normals, mesh, full) & facing.any(axis=1)
    normals[flat] = facing[flat]

    moving, painted = order.points.vertices[point[firsts]], order.paints.vertices[paint[firsts]]
    surface_of = None if mesh.surface_of is None else mesh.surface_of[kept]
    gain = gains[0] if surface_of is None else gains[surface_of[firsts // 3], None]
    mesh = replace(
        mesh,
        vertices=places[point[firsts]],
        normals=normals[normal[firsts]],
        colours=gain * light[paint[firsts]] ** (1 / _GAMMA),
        bones=mesh.bones[moving],
        weights=mesh.weights[moving],
        triangles=corners.reshape(-1, 3),
        surface_of=surface_of,
        uvs=None if mesh.uvs is None else mesh.uvs[painted],
    )
    return mesh, painted


def _pooled(family: Family, heirs: np.ndarray, values: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The mean of all that each has inherited, by area, so that the brightness stays."""
    weights = np.bincount(family.corners.ravel(), np.repeat(areas, 3))
    sums = _sums(heirs, weights[:, None] * values[family.vertices], len(heirs))
    return sums / np.maximum(np.bincount(heirs, weights, len(heirs)), 1e-300)[:, None]


def _flat(normals: Family, mesh: Mesh, faces: np.ndarray) -> np.ndarray:
    """Which normals belong only to triangles that are shaded flat."""
    agreement = np.einsum("tki,ti->tk", mesh.normals[mesh.triangles], directions(faces))
    flat = np.ones(len(normals.heirs), dtype=bool)
    flat[normals.corners[(agreement < 0.9999).any(axis=1)]] = False
    return flat


def _sums(labels: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    return np.stack([np.bincount(labels, axis, count) for axis in vectors.T], axis=1)
