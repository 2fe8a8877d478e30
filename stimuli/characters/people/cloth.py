"""Drape cloth, and give it folds, seams and hems."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from ...motion import quaternions as quat
from .patch import SurfacePatch

ScalarField = Callable[[np.ndarray], np.ndarray]  # a number for each point

_STEP = 0.01  # metres between cross-sections
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
_AROUND = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)])


def hang(
    points: np.ndarray,
    over: np.ndarray,
    top: np.ndarray,
    bottom: np.ndarray,
    ease: float,
    taper: float,
    min_radius: ScalarField = np.zeros_like,
    bridge: bool = False,
) -> np.ndarray:
    """Move `points` onto a tube of cloth that hangs from `top` to `bottom`, around `over`.

    Cloth bridges hollows, so each cross-section is convex, and it narrows downwards by no more than
    `taper`. `min_radius` is a function of the fraction of the way from top to bottom. With `bridge`
    the tube also widens only gently, as over the small of the back.
    """
    down, length = quat.unit(bottom - top), float(np.linalg.norm(bottom - top))
    across = quat.unit(np.cross(quat.Z, down))
    plane = np.array([across, np.cross(down, across)])
    levels = np.arange(0, length, _STEP)
    # A convex outline is known by how far it reaches in each direction.
    reaches = (over - top) @ plane.T @ _AROUND
    near = np.abs((over - top) @ down - levels[:, None]) < 1.2 * _STEP
    outlines = np.array([reaches[these].max(axis=0, initial=-1) for these in near])
    slope, flare = taper * levels[:, None], 0.22 * levels[:, None]
    outlines = np.maximum.accumulate(outlines + slope) - slope + ease
    if bridge:
        outlines = np.maximum.accumulate((outlines - flare)[::-1])[::-1] + flare
    outlines = np.maximum(outlines, min_radius(levels / length)[:, None])
    outlines = gaussian_filter1d(outlines, 1.5, axis=0, mode="nearest")
    outlines = gaussian_filter1d(outlines, 1.5, axis=1, mode="wrap")

    depths = (points - top) @ down
    outline = np.column_stack([np.interp(depths, levels, reach) for reach in outlines.T])
    centres = 2 * outline @ _AROUND.T / len(_ANGLES)
    directions = quat.unit((points - top) @ plane.T - centres)
    radii = ((outline - centres @ _AROUND) / np.maximum(directions @ _AROUND, 1e-6)).min(axis=1)
    return top + depths[:, None] * down + (centres + directions * radii[:, None]) @ plane


def ripples(points: np.ndarray, wavelengths: ArrayLike, seed: int) -> np.ndarray:
    """Return smooth noise, mostly within -1 to 1, with a wavelength along each axis."""
    random = np.random.default_rng(seed)
    waves = quat.unit(random.normal(size=(12, 3))) * random.uniform(0.7, 1.3, (12, 1))
    phases = (points / wavelengths) @ waves.T + random.random(12)
    return np.sin(2 * np.pi * phases).sum(axis=-1) / 4


def folded(patch: SurfacePatch, heights: np.ndarray) -> SurfacePatch:
    """Raise folds and darken their troughs, since the renderer casts no shadows on a body."""
    return patch.raised(heights).shaded(1 + np.clip(10 * heights, -0.08, 0.04))


def seam(
    patch: SurfacePatch, field: ScalarField, within: ScalarField, shade: float, width: float = 0.003
) -> SurfacePatch:
    """Build a thin line on a patch, where `field` is zero and `within` is positive."""
    line = patch.raised(0.001).cut(within(patch.points))
    line = line.cut(field(line.points) + width / 2)
    return line.cut(width / 2 - field(line.points)).shaded(shade)


def edging(
    patch: SurfacePatch, loop: np.ndarray, profile: Sequence[tuple[float, float, float]], count: int
) -> SurfacePatch:
    """Build a hem or collar round an opening, and cap it so that nobody can look inside.

    Each row of the profile is a distance onwards along the cloth, one outwards, and a shade.
    """
    loop = np.append(loop, loop[0])
    lengths = np.cumsum([0, *np.linalg.norm(np.diff(patch.points[loop], axis=0), axis=1)])
    even = np.linspace(0, lengths[-1], count, endpoint=False)
    points, normals, weights, colours = (
        np.column_stack([np.interp(even, lengths, column) for column in values[loop].T])
        for values in (patch.points, patch.normals, patch.weights, patch.colours)
    )
    normals = quat.unit(gaussian_filter1d(normals, 1, axis=0, mode="wrap"))
    onwards = quat.unit(np.cross(np.roll(points, -1, 0) - np.roll(points, 1, 0), normals))
    rows = [points + along * onwards + out * normals for along, out, _ in profile]
    rows.append(np.tile(rows[-1].mean(axis=0), (count, 1)))
    weights = [*[weights] * len(profile), np.tile(weights.mean(axis=0), (count, 1))]
    shades = np.repeat([*(shade for *_, shade in profile), 0.2], count)
    band = SurfacePatch.grid(np.array(rows)[::-1], np.concatenate(weights[::-1]))
    return band.painted(np.tile(colours, (len(rows), 1))).shaded(shades[::-1])
