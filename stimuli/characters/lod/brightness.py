"""Measure how much a coarse mesh has to be brightened to match the full one.

A wall that has lost its white trim is darker, even if its own colours are unchanged. Small pictures
from all sides show by how much. They are rasterised with NumPy, so that a simplified mesh does not
depend on the graphics card.
"""

from dataclasses import dataclass

import numpy as np

from ...motion import quaternions as quat
from ..mesh import Mesh
from ..vectors import face_normals
from .welding import expand_runs

_PIXELS = 112  # along a picture's side
_VIEWS = 7
_PRIOR_PIXELS = 200.0  # the weight, in pixels, of a prior that the gain is 1
_MAX_GAIN = 1.5


@dataclass(frozen=True)
class Snapshots:
    """Small pictures of a mesh from all sides, with all their pixels in one row."""

    centre: np.ndarray
    radius: float
    surfaces: np.ndarray  # -1 where it shows none
    brightness: np.ndarray

    @classmethod
    def of(cls, mesh: Mesh, like: "Snapshots | None" = None) -> "Snapshots":
        points = mesh.vertices[mesh.triangles.ravel()]
        centre = like.centre if like else (points.min(axis=0) + points.max(axis=0)) / 2
        radius = like.radius if like else float(np.linalg.norm(points - centre, axis=1).max())
        owners = np.zeros(len(mesh.triangles), int) if mesh.surface_of is None else mesh.surface_of
        two_sided = np.array([surface.double_sided for surface in mesh.surfaces])[owners]
        fronts, positions = (
            face_normals(mesh.vertices, mesh.triangles),
            (mesh.vertices - centre) / radius,
        )
        surfaces, brightness = np.full((_VIEWS, _PIXELS**2), -1), np.zeros((_VIEWS, _PIXELS**2))
        for view, angle in enumerate(0.3 + 2 * np.pi * np.arange(_VIEWS) / _VIEWS):
            # Askew, so that no straight edge runs along a row of pixels.
            axes = quat.matrices(quat.facing((0.2, 1, 0.1), (np.sin(angle), 0, np.cos(angle))))
            drawn = np.flatnonzero(two_sided | (fronts @ axes[:, 2] > 0))
            corners = ((positions @ axes + 1) * _PIXELS / 2)[mesh.triangles[drawn]]
            pixels, faces, weights = _rasterise(corners)
            sun = quat.unit(axes[:, 2] + 2 * quat.Y)
            surfaces[view, pixels] = seen = owners[drawn[faces]]
            brightness[view, pixels] = _shade(
                mesh, mesh.triangles[drawn[faces]], weights, seen, sun
            )
        return cls(centre, radius, surfaces.ravel(), brightness.ravel())

    def gains(self, coarse: Mesh) -> np.ndarray:
        """Return each surface's factor on sRGB that makes `coarse` as bright as these pictures."""
        theirs = Snapshots.of(coarse, like=self)
        both = (self.surfaces >= 0) & (theirs.surfaces >= 0)
        wanted, found = (
            np.bincount(theirs.surfaces[both], one.brightness[both], len(coarse.surfaces))
            + _PRIOR_PIXELS / 2
            for one in (self, theirs)
        )
        return np.clip(wanted / found, 1 / _MAX_GAIN, _MAX_GAIN)


def _rasterise(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the covered pixels, the nearest triangle at each, and its barycentric weights."""
    x, y, z = corners.transpose(2, 1, 0)
    face, row = _integers_between(y.min(axis=0), y.max(axis=0))
    starts, ends = (
        (x[:, face], y[:, face] - row),
        (x[[1, 2, 0]][:, face], y[[1, 2, 0]][:, face] - row),
    )
    with np.errstate(all="ignore"):  # at level edges, which cross no row
        cuts = starts[0] + (ends[0] - starts[0]) * starts[1] / (starts[1] - ends[1])
    cuts[(starts[1] > 0) == (ends[1] > 0)] = np.nan
    span, column = _integers_between(np.fmin.reduce(cuts), np.fmax.reduce(cuts))
    face, row = face[span], row[span]
    u, v = x[:, face] - column, y[:, face] - row
    weights = np.abs(u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]) + 1e-30
    weights /= weights.sum(axis=0)
    pixels, nearness = row * _PIXELS + column, np.sum(weights * z[:, face], axis=0)
    nearest = np.full(_PIXELS**2, -np.inf)
    np.maximum.at(nearest, pixels, nearness)
    shown = nearness == nearest[pixels]
    return pixels[shown], face[shown], weights[:, shown].T


def _integers_between(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the pixel coordinates in each interval, as (interval index, coordinate)."""
    lows, highs = (np.ceil(np.clip(ends, 0, _PIXELS)).astype(int) for ends in (lows, highs))
    which, within = expand_runs(highs - lows)
    return which, lows[which] + within


def _shade(
    mesh: Mesh, triangles: np.ndarray, weights: np.ndarray, surfaces: np.ndarray, sun: np.ndarray
) -> np.ndarray:
    """Return each pixel's sRGB brightness, lit roughly as the renderer would light it."""

    def interpolate(values: np.ndarray) -> np.ndarray:
        return np.einsum("pk,pkc->pc", weights, values[triangles])

    colours, uvs = interpolate(mesh.colours), None if mesh.uvs is None else interpolate(mesh.uvs)
    for number in np.unique(surfaces):
        if uvs is not None and (image := mesh.surfaces[number].image) is not None:
            own, sides = surfaces == number, image.shape[1::-1]
            column, row = (np.floor(uvs[own] * sides).astype(int) % sides).T
            colours[own] *= image[row, column, :3] / 255
    light = 0.3 + 0.7 * np.maximum(quat.unit(interpolate(mesh.normals)) @ sun, 0)
    return colours.mean(axis=1) * light ** (1 / 2.2)
