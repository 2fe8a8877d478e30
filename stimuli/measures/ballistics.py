"""Measures of how closely a body in the air follows a ballistic flight."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..motion import quaternions as quat
from ..motion.feet.contacts import GRAVITY
from .contact_forces import SMOOTHING


def implied_gravity(centre: np.ndarray, flights: list[slice], frame_time: float) -> float:
    """Return the downward acceleration that best fits all flights, each with its own launch."""
    falls = np.concatenate([_detrended(_fall(run, frame_time)) for run in flights])
    heights = np.concatenate([_detrended(centre[run, 1]) for run in flights])
    return float(-heights @ falls / (falls @ falls))


def departure(centre: np.ndarray, flights: list[slice], frame_time: float) -> np.ndarray:
    """Return the metres from each flight's best-fitting free fall, per frame; NaN on the floor."""
    series = np.full(len(centre), np.nan)
    for run in flights:
        weightless = centre[run] + GRAVITY * _fall(run, frame_time)[:, None] * quat.Y
        series[run] = np.linalg.norm(_detrended(weightless), axis=1)
    return series


def momentum_drift(momentum: np.ndarray, flights: list[slice], frame_time: float) -> np.ndarray:
    """Return how far the angular momentum, given between frames, is from its flight's mean."""
    series = np.full(len(momentum), np.nan)
    for run in (slice(run.start, run.stop - 1) for run in flights):
        # Each flight is filtered alone, so that the push and the landing do not leak into it.
        smooth = gaussian_filter1d(momentum[run], SMOOTHING / frame_time, axis=0)
        series[run] = np.linalg.norm(smooth - smooth.mean(axis=0), axis=1)
    return series


def _fall(run: slice, frame_time: float) -> np.ndarray:
    return (frame_time * np.arange(run.stop - run.start)) ** 2 / 2


def _detrended(values: np.ndarray) -> np.ndarray:
    """Subtract the least-squares straight line in time."""
    line = np.vander(np.linspace(-1, 1, len(values)), 2)
    return values - line @ np.linalg.lstsq(line, values)[0]
