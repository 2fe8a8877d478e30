"""How much brighter a coarse mesh has to be painted to look as bright as the full one.

A wall that has lost its white trim is darker, whatever became of its own colours. Small pictures
from all round show by how much. They are drawn here, so that no graphics card has a say in a mesh.
"""

from dataclasses import dataclass

import numpy as np

from ...motion import quaternions as quat
from ..mesh import Mesh
from .welding import across, counted

_PIXELS = 112  # along a picture's side
_VIEWS = 7
_DOUBT = 200.0  # pixels' worth of belief that nothing has changed
_MOST_GAIN = 1.5


@dataclass(frozen=True)
class Pictures:
    """Every pixel of every view, in one row."""

    centre: np.ndarray
    radius: float
    surfaces: np.ndarray  # -1 where it shows none
    brightness: np.ndarray

    @classmethod
    def of(cls, mesh: Mesh, like: "Pictures | None" = None) -> "Pictures":
        points = mesh.vertices[mesh.triangles.ravel()]
        centre = like.centre if like else (points.min(axis=0) + points.max(axis=0)) / 2
        radius = like.radius if like else float(np.linalg.norm(points - centre, axis=1).max())
        owners = np.zeros(len(mesh.triangles), int) if mesh.surface_of is None else mesh.surface_of
        two_sided = np.array([surface.double_sided for surface in mesh.surfaces])[owners]
        fronts, places = across(mesh.vertices, mesh.triangles), (mesh.vertices - centre) / radius
        surfaces, brightness = np.full((_VIEWS, _PIXELS**2), -1), np.zeros((_VIEWS, _PIXELS**2))
        for view, angle in enumerate(0.3 + 2 * np.pi * np.arange(_VIEWS) / _VIEWS):
            # Askew, so that no straight edge runs along a row of pixels.
            axes = quat.matrices(quat.facing((0.2, 1, 0.1), (np.sin(angle), 0, np.cos(angle))))
            drawn = np.flatnonzero(two_sided | (fronts @ axes[:, 2] > 0))
            corners = ((places @ axes + 1) * _PIXELS / 2)[mesh.triangles[drawn]]
            pixels, faces, shares = _nearest(corners)
            sun = quat.unit(axes[:, 2] + 2 * quat.Y)
            surfaces[view, pixels] = seen = owners[drawn[faces]]
            brightness[view, pixels] = _shade(mesh, mesh.triangles[drawn[faces]], shares, seen, sun)
        return cls(centre, radius, surfaces.ravel(), brightness.ravel())

    def gains(self, coarse: Mesh) -> np.ndarray:
        """For each surface, the factor on its sRGB colours that makes it as bright as these."""
        theirs = Pictures.of(coarse, like=self)
        both = (self.surfaces >= 0) & (theirs.surfaces >= 0)
        wanted, found = (
            np.bincount(theirs.surfaces[both], one.brightness[both], len(coarse.surfaces))
            + _DOUBT / 2
            for one in (self, theirs)
        )
        return np.clip(wanted / found, 1 / _MOST_GAIN, _MOST_GAIN)


def _nearest(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels that triangles cover, the nearest triangle at each, and its corners' shares."""
    x, y, z = corners.transpose(2, 1, 0)
    face, row = _whole_numbers(y.min(axis=0), y.max(axis=0))
    starts, ends = (
        (x[:, face], y[:, face] - row),
        (x[[1, 2, 0]][:, face], y[[1, 2, 0]][:, face] - row),
    )
    with np.errstate(all="ignore"):  # at level edges, which cross no row
        cuts = starts[0] + (ends[0] - starts[0]) * starts[1] / (starts[1] - ends[1])
    cuts[(starts[1] > 0) == (ends[1] > 0)] = np.nan
    span, column = _whole_numbers(np.fmin.reduce(cuts), np.fmax.reduce(cuts))
    face, row = face[span], row[span]
    u, v = x[:, face] - column, y[:, face] - row
    shares = np.abs(u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]) + 1e-30
    shares /= shares.sum(axis=0)
    pixels, nearness = row * _PIXELS + column, np.sum(shares * z[:, face], axis=0)
    nearest = np.full(_PIXELS**2, -np.inf)
    np.maximum.at(nearest, pixels, nearness)
    shown = nearness == nearest[pixels]
    return pixels[shown], face[shown], shares[:, shown].T


def _whole_numbers(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those within the picture in each interval: whose each is, and the number."""
    lows, highs = (np.ceil(np.clip(ends, 0, _PIXELS)).astype(int) for ends in (lows, highs))
    which, within = counted(highs - lows)
    return which, lows[which] + within


def _shade(
    mesh: Mesh, triangles: np.ndarray, shares: np.ndarray, surfaces: np.ndarray, sun: np.ndarray
) -> np.ndarray:
    """Roughly as the renderer would, in sRGB."""

    def between(values: np.ndarray) -> np.ndarray:
        return np.einsum("pk,pkc->pc", shares, values[triangles])

    colours, uvs = between(mesh.colours), None if mesh.uvs is None else between(mesh.uvs)
    for number in np.unique(surfaces):
        if uvs is not None and (image := mesh.surfaces[number].image) is not None:
            own, sides = surfaces == number, image.shape[1::-1]
            column, row = (np.floor(uvs[own] * sides).astype(int) % sides).T
            colours[own] *= image[row, column, :3] / 255
    light = 0.3 + 0.7 * np.maximum(quat.unit(between(mesh.normals)) @ sun, 0)
    return colours.mean(axis=1) * light ** (1 / 2.2)
