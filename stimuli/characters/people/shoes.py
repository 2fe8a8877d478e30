"""Build laced trainers that fit the feet."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..mesh import Colour
from .body import BaseBody
from .patch import SurfacePatch, smoothstep

SOLE = 0.018  # metres from the floor to the bare foot
_RUBBER = (0.88, 0.87, 0.84)

# For a shoe of length 1: from the heel, half width, centre outwards, height above the sole.
_LAST = [(0, 0, 0, 0.2), (0.06, 0.098, 0, 0.27), (0.2, 0.128, 0, 0.3), (0.4, 0.14, 0.004, 0.29),
         (0.55, 0.16, 0.008, 0.21), (0.7, 0.172, 0.006, 0.14), (0.85, 0.146, -0.008, 0.105),
         (0.95, 0.092, -0.02, 0.08), (1, 0, -0.028, 0.04)]  # fmt: skip


def shoes(body: BaseBody, colour: Colour) -> tuple[SurfacePatch, SurfacePatch]:
    """Return the uppers, and the soles with the laces."""
    ankle, ball, skin = body.position("foot_l"), body.position("ball_l"), body.skin.points
    foot = skin[(skin[:, 1] < 0.05) & (skin[:, 0] > 0)]
    heel, length = foot[:, 2].min() - 0.007, np.ptp(foot[:, 2]) + 0.02
    places, widths, centres, heights = np.transpose(_LAST)
    # Squared widths round off the heel and the toe.
    last = PchipInterpolator(places, np.c_[widths**2, centres, heights])

    def surface(along: np.ndarray, angles: np.ndarray, grow: float = 0.0) -> np.ndarray:
        """Return points on the upper. Angles run over the top, from 0 outside to pi inside."""
        squares, centre, height = np.moveaxis(last(along), -1, 0)
        power = np.interp(along, (0.2, 0.6), (0.5, 0.85))  # upright at the heel, domed at the toes
        x = (np.sqrt(abs(squares)) + grow) * np.sign(np.cos(angles)) * abs(np.cos(angles)) ** power
        y = (height + grow) * abs(np.sin(angles)) ** power
        return np.stack(np.broadcast_arrays(x + centre, y, along), axis=-1) * length

    def worn(rows: np.ndarray, colour: Colour, closed: bool = False) -> SurfacePatch:
        patch = SurfacePatch.grid(rows, 1.0, closed).painted(colour)
        x, y, z = patch.points.T
        spring = 0.012 * np.clip((z / length - 0.7) / 0.3, 0, 1) ** 2
        points = np.c_[x + ankle[0] + 0.02 * z, y + spring + 0.006, z + heel]
        toes = smoothstep(points[:, 2], ball[2] - 0.03, ball[2] + 0.03)
        shin = smoothstep(points[:, 1], ankle[1], ankle[1] + 0.04) * smoothstep(z, 0.12, 0.08)
        amounts = np.c_[toes, shin * (1 - toes), (1 - shin) * (1 - toes)]
        weights = amounts @ [body.joint_mask(joint) for joint in ("ball_l", "calf_l", "foot_l")]
        return replace(patch, points=points, weights=weights)

    along = (1 - np.cos(np.linspace(0, np.pi, 19)))[:, None] / 2
    upper = worn(surface(along, np.linspace(0, np.pi, 13)), colour)
    upper = upper.shaded(0.85 + 0.15 * smoothstep(upper.points[:, 1], 0.006, 0.03))
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.c_[0.027 * np.sin(turn), 0 * turn, 0.036 * np.cos(turn) + 0.05]
    sock = worn(ring + np.outer((0.04, 0.08, 0.12), (0, 1, 0))[:, None], colour, True).shaded(0.5)

    edge = np.concatenate([surface(along[:-1, 0], np.pi + 0 * along[1:, 0]),
                           surface(along[:0:-1, 0], 0 * along[1:, 0])])  # fmt: skip
    edge[:, 1] = 0
    out = np.cross(np.roll(edge, -1, 0) - np.roll(edge, 1, 0), (0, 1, 0))
    out /= np.linalg.norm(out, axis=1, keepdims=True)
    floor = -SOLE - 0.006
    wall = [(0.001, floor), (0.004, floor + 0.004), (0.003, 0.001), (-0.003, 0.003)]
    rows = [edge * (0, 0, 1) + (0, floor, 0), *(edge + out * d + (0, y, 0) for d, y in wall)]
    sole = worn(np.array(rows), _RUBBER, True).shaded(np.repeat([0.5, 0.6, 1, 1, 0.9], len(edge)))
    across = np.pi / 2 + np.linspace(-0.27, 0.27, 4)
    laces = [
        worn(surface(at + np.array([[0], [0.014]]), across, 0.008), _RUBBER)
        for at in np.linspace(0.47, 0.67, 5)
    ]
    return body.both_sides(SurfacePatch.join([upper, sock])), body.both_sides(
        SurfacePatch.join([sole, *laces])
    )
