"""Hair, as a shell over the scalp whose columns of vertices run like strands."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter

from ...motion import quaternions as quat
from .body import Body
from .cloth import ripples
from .looks import Look
from .sheet import Sheet, ramp

# The left half of a hairline, from the forehead to the nape, in metres from between the eyes, for
# a skull that ends 0.17 behind them.
_SHORT = [(0, 0.066, 0.015), (0.028, 0.067, 0.008), (0.052, 0.063, -0.01), (0.063, 0.04, -0.024),
          (0.069, 0.018, -0.04), (0.071, -0.014, -0.05), (0.072, -0.012, -0.061),
          (0.073, 0.009, -0.07), (0.072, 0.008, -0.089), (0.066, -0.014, -0.103),
          (0.055, -0.046, -0.116), (0.034, -0.062, -0.136), (0, -0.066, -0.146)]  # fmt: skip
_LONG = [(0, 0.066, 0.018), (0.024, 0.063, 0.014), (0.047, 0.049, -0.002), (0.062, 0.028, -0.022),
         (0.068, 0.008, -0.042), (0.07, 0.001, -0.058), (0.07, 0.007, -0.074),
         (0.068, 0.001, -0.093), (0.06, -0.022, -0.104), (0.046, -0.046, -0.114),
         (0.026, -0.058, -0.128), (0, -0.06, -0.134)]  # fmt: skip
_STRANDS, _ROWS = 140, 13


def hair(body: Body, look: Look) -> Sheet:
    eyes, skin = body.eye.mean(axis=0) * (0, 1, 1), body.skin
    skull = skin.only((skin.points[:, 1] > eyes[1] - 0.1)[skin.triangles].all(axis=1))
    depth = (eyes[2] - skull.points[:, 2].min()) / 0.17
    centre = eyes + np.array([0, 0.025, -0.07 * depth])
    # Ears and the face are finely meshed, and hair lies on neither.
    a, b, c = skull.points[skull.triangles.T]
    outward = np.sum(np.cross(b - a, c - a) * quat.unit(a - centre), axis=1)
    scalp = skull.only(outward > 2e-6)

    half = np.multiply(_LONG if look.bun else _SHORT, (1, 1, depth))
    line = np.concatenate([half, half[-2::-1] * (-1, 1, 1)])
    lengths = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=1)])
    line = PchipInterpolator(lengths / lengths[-1], line)(np.arange(_STRANDS) / _STRANDS)
    edge = quat.unit(eyes + line - centre)
    pole = quat.unit((0, 0.45, -1) if look.bun else (0, 1, -0.5))
    random = np.random.default_rng(2)
    arcs = np.arccos(edge @ pole)
    along = np.linspace(0, 1, _ROWS)[:, None] ** 1.6 * arcs  # radians from the hairline
    along[0] -= random.uniform(0, 0.02, _STRANDS)
    ways = np.sin(arcs - along)[..., None] * edge + np.sin(along)[..., None] * pole
    ways = quat.unit(ways)
    radii = np.linalg.norm(scalp.hit(centre, centre + ways) - centre, axis=-1)
    smooth = gaussian_filter(radii, (0, 2), mode="wrap")
    radii += ramp(along, 0, 0.2) * (smooth - radii)

    def streaks(across: float, down: float) -> np.ndarray:
        noise = gaussian_filter(
            random.normal(size=along.shape), (down, across), mode=("nearest", "wrap")
        )
        return noise / noise.std() * ramp(arcs - along, 0, 0.35)

    fine, locks = streaks(0.3, 2), streaks(1.2, 2.5)
    top = ramp(ways[..., 1], 0.1, 0.85)
    if look.bun:
        thickness = (0.007 + 0.006 * top + 0.0007 * locks) * ramp(along, -0.05, 0.3)
    else:
        tufts = ripples(ways.reshape(-1, 3), (0.35, 0.6, 0.7), 7).reshape(along.shape)
        thickness = 0.003 + 0.004 * ramp(ways[..., 1], -0.6, 0.2)
        thickness += top * (0.009 + 0.005 * ways[..., 2] + 0.001 * locks + 0.0015 * tufts)
        thickness *= ramp(along, -0.03, 0.16)
    thickness[0] = 0
    rows = centre + ways * (radii + thickness + 0.0004)[..., None]
    shell = Sheet.grid(rows, body.following("head")).painted(look.hair)
    shell = shell.shaded(1 + 0.09 * fine + 0.06 * locks)
    shell = shell.painted(look.skin, 0.45 * ramp(along, 0.05, -0.02))
    if not look.bun:
        return shell
    return Sheet.join([shell, _bun(body, look, rows[-1, 0], pole)])


def _bun(body: Body, look: Look, root: np.ndarray, axis: np.ndarray) -> Sheet:
    """A coil, with strands that wind round it."""
    tilts = np.linspace(-1.1, 2.6, 10)[:, None]
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False) + 0.4 * tilts
    strands = np.random.default_rng(3).normal(size=48) * np.ones_like(tilts)
    thickness = 0.02 + 0.0005 * strands + 0.0012 * np.sin(5 * turn - 2 * tilts)
    radii = np.maximum(0.016 + thickness * np.cos(tilts), 0)
    radii[-1] = 0
    rows = np.stack(
        [radii * np.sin(turn), 0.013 + thickness * np.sin(tilts), radii * np.cos(turn)], -1
    )
    coil = Sheet.grid(root + quat.rotate(quat.between(quat.Y, axis), rows), body.following("head"))
    return coil.painted(look.hair).shaded((1 + 0.1 * strands) * (0.65 + 0.35 * ramp(tilts, -1, 0)))
