"""Makes a mesh of an OBJ file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import StimulusError
from ...motion import quaternions as quat
from ..gltf.primitives import directions
from ..mesh import Character, Mesh, Surface
from ..static import rigid
from .contents import FLAT, UNSTATED, Contents
from .materials import Materials, Paint
from .polygons import area_normals, triangulated

_CREASE = np.cos(np.radians(30))  # from the smooth normal, where the file names no groups


def read_obj(path: Path) -> tuple[Character, int]:
    """In the file's own units and axes; and the number of vertices that it lists."""
    contents = Contents(path)
    materials = Materials(contents)
    paints = [materials.paint(name) for name in contents.materials]
    points, sizes = contents.positions[contents.corners[:, 0]], contents.sizes
    face_of, areas = np.repeat(np.arange(len(sizes)), sizes), area_normals(points, sizes)
    if not areas.any():
        raise StimulusError(f"{path}: none of its faces has an area. Export it again.")
    material_of = contents.material_of[face_of]

    mapped = np.logical_and.reduceat(contents.corners[:, 1] >= 0, np.cumsum(sizes) - sizes)
    wanted = np.array([paint.surface.image is not None for paint in paints])[contents.material_of]
    warnings = [*materials.warnings, *(f"its {k} are left out" for k in sorted(contents.left_out))]
    if bare := np.count_nonzero(wanted & ~mapped):
        warnings.append(f"{bare} faces have no texture coordinates, and take their texture's mean")
    textured = wanted & mapped

    # Corners that agree in all of this are one vertex.
    normals = _normals(contents, areas, face_of)
    uv_of = np.where(textured[face_of], contents.corners[:, 1], -1)
    keys = [contents.corners[:, 0], uv_of, material_of, *np.rint(1e4 * normals).T]
    kept, vertex_of = _distinct(keys)
    triangles, cut_from = triangulated(points, sizes)
    surfaces, surface_of = _surfaces(
        paints, contents.material_of, textured, _backed(points, sizes, areas)
    )
    mesh = replace(
        Mesh.rigid(points[kept], vertex_of[triangles], (1, 1, 1)),
        normals=normals[kept],
        colours=_colours(contents, paints, kept, material_of[kept], uv_of[kept] >= 0),
        surfaces=surfaces,
        surface_of=surface_of[cut_from],
        uvs=_uvs(contents, paints, uv_of[kept], material_of[kept]) if textured.any() else None,
    )
    files, warnings = (path, *materials.files), tuple(dict.fromkeys(warnings))
    return replace(rigid(mesh), warnings=warnings, files=files), len(contents.positions)


def _distinct(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One row of each kind, and each row's kind. It is quicker than `np.unique` along an axis."""
    order = np.lexsort(columns[::-1])
    new = np.concatenate([[True], np.any([np.diff(c[order]) != 0 for c in columns], axis=0)])
    kinds = np.empty(len(order), dtype=int)
    kinds[order] = np.cumsum(new) - 1
    return order[new], kinds


def _sums(kinds: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each row, the sum over all rows of its kind."""
    return np.stack([np.bincount(kinds, axis) for axis in vectors.T], axis=1)[kinds]


def _normals(contents: Contents, areas: np.ndarray, face_of: np.ndarray) -> np.ndarray:
    """At each corner: the file's, or else by the smoothing groups."""
    normals = directions(np.vstack([contents.normals, np.zeros(3)]))[contents.corners[:, 2]]
    if (lacking := ~normals.any(axis=1)).any():
        own, groups = areas[face_of[lacking]], contents.group_of[face_of[lacking]]
        smooth = directions(_sums(_distinct([contents.corners[lacking, 0], groups])[1], own))
        flat = directions(own)
        agreement = np.einsum("ij,ij->i", smooth, flat)
        sharp = (groups == FLAT) | (agreement <= np.where(groups == UNSTATED, _CREASE, 0))
        normals[lacking] = np.where(sharp[:, None], flat, smooth)
    return np.where(normals.any(axis=1, keepdims=True), normals, quat.Y)


def _backed(points: np.ndarray, sizes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Faces whose back is a face of its own, as SketchUp writes two-sided ones."""
    firsts = np.cumsum(sizes) - sizes
    box = [*np.minimum.reduceat(points, firsts).T, *np.maximum.reduceat(points, firsts).T]
    both = _sums(_distinct(box)[1], areas)
    return np.linalg.norm(both, axis=1) < 1e-6 * np.linalg.norm(areas, axis=1)


def _surfaces(
    paints: list[Paint], material_of: np.ndarray, textured: np.ndarray, backed: np.ndarray
) -> tuple[tuple[Surface, ...], np.ndarray]:
    """All other faces show from both sides, for modellers seldom mind which way they turn."""
    faces, kind_of = _distinct([material_of, textured, backed])
    known: dict[object, tuple[int, Surface]] = {}
    numbers = []
    for face in faces:
        surface = paints[material_of[face]].surface if textured[face] else Surface()
        surface = replace(surface, double_sided=not backed[face])
        key = id(surface.image), surface.wrap, surface.double_sided
        numbers.append(known.setdefault(key, (len(known), surface))[0])
    return tuple(surface for _, surface in known.values()), np.array(numbers)[kind_of]


def _colours(
    contents: Contents,
    paints: list[Paint],
    corners: np.ndarray,
    material_of: np.ndarray,
    textured: np.ndarray,
) -> np.ndarray:
    """A texture comes before the vertex's colour, and that before the material's."""
    own = contents.colours[contents.corners[corners, 0]]
    own = own / 255 if contents.colours.max() > 2 else own
    tints = np.array([paint.colour for paint in paints], dtype=float)
    means = np.array([_mean(paint.surface.image) for paint in paints])
    plain = np.where(own >= 0, np.minimum(own, 1), (tints * means)[material_of])
    return np.where(textured[:, None], tints[material_of], plain)


def _mean(image: np.ndarray | None) -> np.ndarray:
    return np.ones(3) if image is None else image[::7, ::7, :3].mean(axis=(0, 1)) / 255


def _uvs(
    contents: Contents, paints: list[Paint], numbers: np.ndarray, material_of: np.ndarray
) -> np.ndarray:
    scales, offsets = np.array([(p.scale, p.offset) for p in paints])[material_of].swapaxes(0, 1)
    return (contents.uvs[numbers] * scales + offsets) * (1, -1) + (0, 1)
