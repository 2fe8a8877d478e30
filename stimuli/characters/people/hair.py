"""Build hair: a shell over the scalp, with columns of vertices for strands, and loose wisps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ...motion import quaternions as quat
from .appearance import Appearance
from .body import BaseBody
from .cloth import ripples
from .patch import SurfacePatch, smoothstep

# Where the strands of the left half start, from front to back, and a point that each bends
# towards. In millimetres from between the eyes, for a skull that ends 170 behind them.
_SHORT = [(0, 66, 15, 0, 130, -30), (28, 67, 8, 35, 125, -35), (50, 64, -10, 62, 110, -45),
          (61, 42, -22, 80, 90, -50), (68, 20, -38, 90, 75, -60), (71, -10, -51, 95, 60, -68),
          (72, -9, -61, 95, 58, -76), (73, 10, -70, 92, 60, -85), (72, 9, -89, 88, 60, -105),
          (66, -14, -105, 80, 50, -130), (54, -44, -118, 62, 40, -160),
          (32, -58, -138, 34, 35, -185), (0, -62, -146, 0, 35, -195)]  # fmt: skip
# Long strands start along a centre parting.
_LONG = [(0, 98, -115, 0, 80, -170), (0, 108, -70, 45, 100, -135), (0, 100, -20, 85, 90, -90),
         (0, 67, 18, 112, 68, -40), (25, 62, 13, 112, 54, -48), (49, 45, -3, 108, 40, -62),
         (63, 20, -26, 100, 26, -82), (69, 2, -50, 92, 20, -100), (70, 8, -76, 78, 12, -122),
         (68, 1, -95, 68, 4, -135), (60, -22, -106, 56, -10, -145), (45, -46, -116, 40, -22, -152),
         (25, -58, -129, 22, -28, -160), (0, -60, -135, 0, -30, -164)]  # fmt: skip
_STRANDS, _ROWS = 128, 13


@dataclass(frozen=True, eq=False)
class Hair:
    body: BaseBody
    look: Appearance

    def build(self) -> SurfacePatch:
        random, head = np.random.default_rng(2), self.body.joint_mask("head")
        strands, along = np.arange(_STRANDS) / _STRANDS, np.linspace(0, 1, _ROWS)[:, None] ** 1.6
        noise = gaussian_filter1d(random.normal(size=(_ROWS, _STRANDS)), 2.5, axis=0)
        fine = noise / noise.std() * smoothstep(along, 1, 0.75)
        locks = 2 * gaussian_filter1d(fine, 1.2, axis=1, mode="wrap")
        rows = self._points(strands, along, 0.0008 * locks * smoothstep(along, 0, 0.15))
        shell = SurfacePatch.grid(rows, head).painted(self.look.hair)
        shell = shell.shaded(1 + 0.08 * fine + 0.05 * locks)
        # Wisps across the hairline keep it from looking like the rim of a helmet.
        count = 700
        starts = random.uniform(0.0, 0.035, count)
        reach = random.uniform(0.012, 0.03 if self.look.bun else 0.04, count)
        wisps = self._wisps(random.random(count), starts, starts - reach, 0.0005, 0.0003)
        if self.look.bun:
            return SurfacePatch.join([shell, wisps, self._bun(rows[-1, 0])])
        count = 700
        strands, starts = random.random(count), random.uniform(0.14, 0.95, count)
        tufts = self._wisps(strands, starts, starts - 0.13, 0.0015, random.uniform(0, 0.003, count))
        return SurfacePatch.join([shell, wisps, tufts])

    def _points(
        self, strands: np.ndarray, along: np.ndarray, lift: np.ndarray | float
    ) -> np.ndarray:
        """Return points on the hair, from fractions round the hairline and along a strand."""
        directions = self._directions(strands, along)
        scalp = self._scalp.ray_hits(self._centre, self._centre + directions)
        hairline = KDTree(self._directions(np.linspace(0, 1, 500), np.zeros(500)))
        inside = np.where(along > 0, hairline.query(directions)[0], 0)  # about radians
        top = smoothstep(directions[..., 1], 0.2, 0.9)
        if self.look.bun:
            depth = (0.009 + 0.003 * top) * (1 - np.exp(-inside / 0.13))
            depth += 0.006 * smoothstep(directions[..., 2], 0, -0.7) * smoothstep(inside, 0, 0.6)
        else:
            depth = 0.002 + 0.004 * smoothstep(directions[..., 1], -0.5, 0.3)
            depth += top * (
                0.008 + 0.004 * directions[..., 2] + 0.002 * ripples(directions, 0.6, 7)
            )
            depth *= 1 - np.exp(-inside / 0.1)
        return scalp + directions * (depth + lift + 0.0005)[..., None]

    def _directions(self, strands: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Return the same points as `_points`, as directions from the centre of the skull."""
        start, bend = np.split(self._control_points(strands % 1), 2, axis=-1)
        end = self._from_millimetres(np.array((0, 8, -170) if self.look.bun else (0, 98, -115)))
        t = along[..., None]
        return quat.unit((1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end - self._centre)

    def _wisps(
        self,
        strands: np.ndarray,
        roots: np.ndarray,
        tips: np.ndarray,
        width: float,
        lift: np.ndarray | float,
    ) -> SurfacePatch:
        """Build a thin triangle for each wisp, from its root to its tip along a strand."""
        random = np.random.default_rng(4)
        root = self._points(strands, roots, 0.0005)
        tip = self._points(strands + random.normal(0, width * 2, len(strands)), tips, lift)
        side = width * quat.unit(np.cross(root - self._centre, tip - root))
        corners = np.stack([root + side, root - side, tip], axis=1).reshape(-1, 3)
        triangles = np.arange(len(corners)).reshape(-1, 3)
        wisps = SurfacePatch.of(corners, triangles, self.body.joint_mask("head"), self.look.hair)
        return wisps.shaded(np.outer(random.uniform(0.9, 1.1, len(root)), (0.97, 0.97, 1.15)))

    def _bun(self, root: np.ndarray) -> SurfacePatch:
        """Build a coil, with strands that wind round it."""
        tilts = np.linspace(-1.1, 2.4, 9)[:, None]
        turn = np.linspace(0, 2 * np.pi, 44, endpoint=False) + 0.4 * tilts
        strands = np.random.default_rng(3).normal(size=44) * np.ones_like(tilts)
        thickness = 0.023 + 0.0005 * strands + 0.0012 * np.sin(5 * turn - 2 * tilts)
        radii, heights = 0.016 + thickness * np.cos(tilts), 0.009 + thickness * np.sin(tilts)
        radii[-1], heights[-1] = 0, 0.025
        rows = np.stack([radii * np.sin(turn), heights, radii * np.cos(turn)], axis=-1)
        rows = root + quat.rotate(quat.between(quat.Y, root - self._centre), rows)
        coil = SurfacePatch.grid(rows, self.body.joint_mask("head")).painted(self.look.hair)
        return coil.shaded((1 + 0.1 * strands) * (0.65 + 0.35 * smoothstep(tilts, -1, 0)))

    def _from_millimetres(self, millimetres: np.ndarray) -> np.ndarray:
        eyes, skin = self.body.eye.mean(axis=0) * (0, 1, 1), self.body.skin.points
        depth = eyes[2] - skin[skin[:, 1] > eyes[1], 2].min()
        return eyes + millimetres * (0.001, 0.001, depth / 170)

    @cached_property
    def _centre(self) -> np.ndarray:
        return self._from_millimetres(np.array([0, 25, -70]))

    @cached_property
    def _control_points(self) -> PchipInterpolator:
        half = np.reshape(_LONG if self.look.bun else _SHORT, (-1, 2, 3))
        table = self._from_millimetres(np.concatenate([half, half[-2::-1] * (-1, 1, 1)])).reshape(
            -1, 6
        )
        lengths = np.cumsum([0, *np.linalg.norm(np.diff(table, axis=0), axis=1)])
        return PchipInterpolator(lengths / lengths[-1], table)

    @cached_property
    def _scalp(self) -> SurfacePatch:
        """The triangles that hair may lie on; the ears and the face have smaller ones."""
        a, b, c = self.body.skin.points[self.body.skin.triangles.T] - self._centre
        areas = np.sum(np.cross(b - a, c - a) * quat.unit(a), axis=1) / 2
        face = a[:, 2] + 2 * np.minimum(-a[:, 1], 0.1) > 0.15
        return self.body.skin.subset((areas > 1e-6) & (a[:, 1] > -0.13) & ~face)
