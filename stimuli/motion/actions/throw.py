"""Finds the throw in a clip: which hand, when it lets go, and when the action starts and ends."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..clip import Clip
from ..skeleton.humanoid import SIDES, find_humanoid

_STILL = 0.15  # m/s, the mean over the main joints
_MIN_SECONDS, _MAX_SECONDS = 0.7, 3.0  # seconds of action kept on either side of the release


def fastest_hand(clip: Clip, time: float | None = None) -> str:
    """Return the side whose wrist is faster at `time`, or by default at its peak."""
    if time is not None:
        return max(SIDES, key=lambda side: np.interp(time, clip.times, wrist_speed(clip, side)))
    return max(SIDES, key=lambda side: wrist_speed(clip, side).max())


def wrist_speed(clip: Clip, side: str) -> np.ndarray:
    return clip.speeds(smoothing=0.02)[:, find_humanoid(clip.skeleton).joints[f"{side}_hand"]]


def action_around(clip: Clip, release: float) -> tuple[float, float]:
    """Return the nearest pauses before and after the release, or else the calmest moments."""
    joints = list(find_humanoid(clip.skeleton).joints.values())
    movement = clip.speeds(smoothing=0.03)[:, joints].mean(axis=1)
    unrest = maximum_filter1d(movement, max(1, round(0.3 / clip.frame_time)))
    ends = []
    for way, limit in ((-1, clip.start), (1, clip.end)):
        away = way * (clip.times - release)
        within = np.flatnonzero((away >= _MIN_SECONDS) & (away <= _MAX_SECONDS))[::way]
        still = within[unrest[within] < _STILL]
        if len(still):
            ends.append(float(clip.times[still[0]]))
        elif way * (limit - release) <= _MAX_SECONDS:
            ends.append(limit)
        else:
            ends.append(float(clip.times[within[np.argmin(unrest[within])]]))
    return ends[0], ends[1]
