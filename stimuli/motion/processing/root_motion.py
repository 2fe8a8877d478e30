"""Turns a cycle that walks in place into motion over still ground, and back."""

from dataclasses import replace

import numpy as np

from .. import quaternions as quat
from ..clip import Clip
from ..skeleton.humanoid import find_humanoid
from .close_loop import shifted
from .transforms import repeated

LAPS = 3  # so that the one in the middle has a whole step before it and after it


def over_ground(cycle: Clip, stride: float) -> Clip:
    """Lay out `LAPS` laps of `stride` metres along +Z. The middle one keeps the cycle's times."""
    laps = repeated(cycle, stride * quat.Z, LAPS).moved(shift=-stride * quat.Z)
    return replace(laps, start=2 * cycle.start - cycle.end)


def in_place(laps: Clip) -> tuple[Clip, float]:
    """Return the middle lap as an in-place cycle, and its stride in metres."""
    period = (laps.end - laps.start) / LAPS
    lap = laps.between(laps.start + period, laps.end - period)
    hips = find_humanoid(lap.skeleton).joints["hips"]
    first, last = lap.pose([lap.start, lap.end]).positions[:, hips, 2]
    share = np.linspace(0, 1, len(lap.rotations))[:, None]
    lap = shifted(lap, -share * (last - first) * quat.Z)

    def closed(values: np.ndarray) -> np.ndarray:
        """Close the tiny gap that a filter leaves if it reaches as far as the outer ends."""
        return values + share[..., None] * (values[0] - values[-1])

    rotations = quat.unit(closed(quat.continuous(lap.rotations)))
    cycle = replace(lap, rotations=rotations, translations=closed(lap.translations))
    return cycle, float(last - first)
