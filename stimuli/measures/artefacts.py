"""Measures that need no reference: foot skating and jerk."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from ..motion.feet.contacts import TOUCHING
from .kinematics import RATE, Kinematics, smoothed
from .result import Measure, over_time

ARTEFACTS = {"foot-skating": "m/s", "jerk": "m/s³"}

_EDGE = RATE // 5  # samples at each end, and beside a gap, over which the low-pass settles
_TREADMILL_SKATING = 0.3  # m/s


def foot_skating(motion: Kinematics) -> Measure:
    """Measure the mean horizontal speed of the slower sole, while a sole is on the floor.

    In a capture a swinging foot passes as low as the standing one, so height alone cannot tell.
    """
    name = "foot-skating"
    if not motion.body:
        return Measure(name, ARTEFACTS[name], None, note="it needs a human skeleton")
    reach = TOUCHING * motion.body.scale
    floor = np.clip(np.quantile(motion.soles, 0.2, axis=0), 0, reach)
    speeds = np.fmin(*np.where(motion.soles < floor + reach, motion.slips, np.nan).T)
    return over_time(name, ARTEFACTS[name], motion.times, speeds, "no sole is ever on the floor")


def is_on_the_spot(motion: Kinematics) -> bool:
    """Return whether the feet skate much faster than the hips travel, as on a treadmill."""
    if (skating := foot_skating(motion).value or 0) < _TREADMILL_SKATING:
        return False
    reach = np.linalg.norm(np.ptp(motion.points[:, 0, ::2], axis=0))
    return bool(reach * RATE / len(motion) < skating / 3)


def jerk(motion: Kinematics) -> Measure:
    """Measure the RMS jerk over the markers and over time."""
    name = "jerk"
    if len(motion) < 2 * _EDGE + 4:
        return Measure(name, ARTEFACTS[name], None, note="it needs half a second of motion")
    squares = ((np.diff(smoothed(motion.points), 3, axis=0) * RATE**3) ** 2).sum(axis=2)
    known = minimum_filter1d(motion.seen, 2 * _EDGE + 1, axis=0, mode="constant")[1:-2]
    with np.errstate(invalid="ignore"):
        series = np.sqrt((squares * known).sum(axis=1) / known.sum(axis=1))
    times, lack = motion.times[:-3] + 1.5 / RATE, "no marker shows for long enough"
    return over_time(name, ARTEFACTS[name], times, series.round(5), lack, squared=True)
