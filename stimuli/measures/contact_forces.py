"""The ground reaction that a motion needs, and whether a floor could supply it.

Forces are in body weights and moments in body weights times metres, so no mass is needed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d
from scipy.optimize import nnls

from ..motion import quaternions as quat
from ..motion.feet.contacts import GRAVITY

# Seconds: the standard deviation of a Gaussian, which passes half the power at 5.3 Hz. Unlike a
# Butterworth filter it does not ring, so it turns no possible force into an impossible one.
SMOOTHING = 0.025
FRICTION = 1.0  # rubber on a dry floor
LOADED = 0.3  # body weights, below which a ratio to the load is mostly noise

_RATE = 60  # samples per second
_EDGES = np.arange(8) * np.pi / 4  # of the pyramid that stands for a friction cone
_CONSTRAINT_WEIGHT = 1e3  # makes a least-squares term act as a constraint
_DIGITS = 4  # decimals that this weight leaves accurate


@dataclass(frozen=True, eq=False)
class GroundLoad:
    """The ground force and moment that a motion needs, at some of its frames."""

    frames: np.ndarray
    centre: np.ndarray  # of mass
    force: np.ndarray
    moment: np.ndarray  # about that centre
    points: np.ndarray  # (frames, points, 3), on the floor
    touching: np.ndarray  # (frames, points)

    @property
    def loaded(self) -> np.ndarray:
        return self.touching.any(axis=1) & (self.force[:, 1] > LOADED)


def needed_load(
    centre: np.ndarray, momentum: np.ndarray, points: np.ndarray, reach: float, frame_time: float
) -> GroundLoad | None:
    """Compute the load from the centre of mass, the momentum between frames, and the `supports`.

    `momentum` is angular. Points within `reach` of the floor touch it. Return None if the clip is
    shorter than the filter.
    """
    width = SMOOTHING / frame_time
    margin = int(np.ceil(3 * width))
    kept = np.arange(margin, len(centre) - 2 - margin, max(round(1 / _RATE / frame_time), 1))
    if not len(kept):
        return None
    force = np.diff(centre, 2, axis=0) / frame_time**2 / GRAVITY + quat.Y
    centre, points = centre[1:-1], points[1:-1]
    # About a fixed point, for only there do moments at different times add up.
    moment = np.diff(momentum, axis=0) / frame_time / GRAVITY + np.cross(centre, force)
    force, moment = (gaussian_filter1d(x, width, axis=0)[kept] for x in (force, moment))
    centre = centre[kept]

    # The filter spreads a force in time, so a contact has to last that much longer, where it was.
    aloft, touching = points[..., 1] > reach, np.zeros((len(kept), points.shape[1]), bool)
    places = np.zeros((*touching.shape, 3))
    for point in np.flatnonzero(~aloft.all(axis=0)):
        nearest = np.zeros((1, len(aloft)), np.int32)
        distance_transform_edt(aloft[:, point], return_indices=True, indices=nearest)
        touching[:, point] = np.abs(nearest[0, kept] - kept) <= np.ceil(2 * width - 1e-6)
        places[:, point] = points[nearest[0, kept], point] * (1, 0, 1)
    return GroundLoad(kept + 1, centre, force, moment - np.cross(centre, force), places, touching)


def zero_moment_point(load: GroundLoad) -> np.ndarray:
    """Return where on the floor the force has to act; NaN without a load."""
    moment = load.moment + np.cross(load.centre, load.force)
    return np.cross(quat.Y, moment) / np.where(load.loaded, load.force[:, 1], np.nan)[:, None]


def outside_support(load: GroundLoad) -> np.ndarray:
    """Return the metres from the zero-moment point to the contacts' convex hull; 0 inside it."""
    series, target = np.full(len(load.frames), np.nan), zero_moment_point(load)
    for n in np.flatnonzero(load.loaded):
        # The nearest mix of the contacts, whose shares add up to one.
        corners = load.points[n, load.touching[n]] - target[n] + _CONSTRAINT_WEIGHT * quat.Y
        series[n] = nnls(corners.T, _CONSTRAINT_WEIGHT * quat.Y)[1]
    return np.round(series, _DIGITS)


def needed_friction(load: GroundLoad) -> np.ndarray:
    """Return the ratio of horizontal to vertical force; NaN without a load."""
    x, y, z = load.force.T
    return np.hypot(x, z) / np.where(load.loaded, y, np.nan)


def unexplained(load: GroundLoad, friction: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the sizes of the force and moment that contacts within friction cones cannot supply.

    The contacts supply as much of the force as they can, and then as much of the moment.
    """
    left = np.hstack([load.force, load.moment])
    weights = np.repeat([_CONSTRAINT_WEIGHT, 1], 3)
    # One edge lies along the force, so for the force the pyramid is as good as the cone.
    angles = np.arctan2(load.force[:, 2], load.force[:, 0])[:, None] + _EDGES
    edges = np.stack(
        [friction * np.cos(angles), np.ones_like(angles), friction * np.sin(angles)], 2
    )
    for n in np.flatnonzero(load.touching.any(axis=1)):
        arms = load.points[n, load.touching[n]] - load.centre[n]
        moments = np.cross(arms[:, None], edges[n]).reshape(-1, 3)
        pushes = np.hstack([np.tile(edges[n], (len(arms), 1)), moments])
        left[n] -= nnls((pushes * weights).T, left[n] * weights, maxiter=10_000)[0] @ pushes
    force, moment = np.linalg.norm(left.reshape(-1, 2, 3), axis=2).round(_DIGITS).T
    return force, moment
