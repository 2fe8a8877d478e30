"""Finds the body's centre of mass, and the path that keeps it balanced over the feet."""

import numpy as np
from scipy.constants import g
from scipy.interpolate import BSpline

from .rig import JOINTS

_MASS_HEIGHT = 0.95  # metres
_KNOT_SPACING = 0.12  # seconds

# Rounded shares of an adult's mass, each spread over the joints at the ends of its segment.
_TRUNK_MASS = {"hips": 0.10, "lower_spine": 0.09, "upper_spine": 0.08, "chest": 0.13,
               "neck": 0.04, "head": 0.07}  # fmt: skip
_LIMB_MASS = {"shoulder": 0.013, "elbow": 0.022, "hand": 0.015, "hip": 0.08, "knee": 0.08,
              "foot": 0.028, "toe": 0.007}  # fmt: skip
_MASS = np.array([_TRUNK_MASS.get(n) or _LIMB_MASS.get(n.partition("_")[2], 0) for n in JOINTS])


def centre_of_mass(positions: np.ndarray) -> np.ndarray:
    """Return the centre of mass, from the rig's (..., joints, 3) positions."""
    return np.average(positions, axis=-2, weights=_MASS)


def sway(times: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    """Return the centre of mass's (x, z) path, from rest to rest, over a centre of pressure.

    A standing body is an inverted pendulum: it accelerates away from the point where it presses on
    the floor. This is the smooth path that keeps that point closest to `pressure`, (frames, 2).
    """
    spans = round((times[-1] - times[0]) / _KNOT_SPACING)
    knots = np.pad(np.linspace(times[0], times[-1], spans + 1), 4, mode="edge")
    basis = BSpline(knots, np.eye(spans + 4), 4)
    pressing = basis(times) - _MASS_HEIGHT / g * basis(times, 2)
    # Three equal coefficients at an end leave it with no speed and no acceleration.
    path = np.zeros((spans + 4, 2))
    path[:3], path[-3:] = pressure[0], pressure[-1]
    path[3:-3] = np.linalg.lstsq(pressing[:, 3:-3], pressure - pressing @ path)[0]
    return basis(times) @ path
