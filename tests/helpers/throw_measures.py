"""Measure a throw from its joints: their speeds, and the slide of the feet."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from limen.stimuli.motion.clip import Clip
from limen.stimuli.motion.skeleton.humanoid import find_humanoid

RATE = 240
TIMES = np.arange(-0.8 * RATE, 0.6 * RATE + 1) / RATE  # from the release
SMOOTHING = 0.01  # seconds; the capture's noise would otherwise decide where a peak is
TURNS = {"pelvis turn": "hip", "chest turn": "shoulder"}
JOINTS = {"shoulder": "right_shoulder", "elbow": "right_elbow", "wrist": "right_hand"}


def tracks(clip: Clip) -> dict[str, np.ndarray]:
    """Return each main joint's positions at `TIMES`, by its role."""
    positions = clip.pose(clip.events["release"] + TIMES).positions
    return {role: positions[:, j] for role, j in find_humanoid(clip.skeleton).joints.items()}


def speeds(places: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return turns towards the throw (°/s) and speeds (m/s). Positions make rigs comparable."""

    def rate(values: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(np.gradient(values, TIMES, axis=0), SMOOTHING * RATE, axis=0)

    curves = {}
    for name, part in TURNS.items():
        x, _, z = (places[f"left_{part}"] - places[f"right_{part}"]).T
        curves[name] = np.degrees(rate(np.unwrap(np.arctan2(-z, x))))
    for name, role in JOINTS.items():
        curves[name] = np.linalg.norm(rate(places[role]), axis=1)
    return curves


def slide(places: dict[str, np.ndarray], role: str, start: float, end: float) -> float:
    """Return how far the ball of a foot strays over the floor, in metres."""
    path = places[role][(start <= TIMES) & (end >= TIMES), ::2]
    return float(np.linalg.norm(path - path[0], axis=1).max())
