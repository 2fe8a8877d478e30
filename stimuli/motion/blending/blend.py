"""Blends two motions that are lined up in time and on the floor.

After Bruderlin and Williams (1995); paths and timing are blended after Kovar and Gleicher (2003).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...errors import StimulusError
from .. import quaternions as quat
from ..clip import Clip
from ..feet.contacts import find_contacts
from ..feet.soles import LEVEL, Feet
from ..processing.root_motion import LAPS
from ..processing.time_warp import (
    check_pair_count,
    cloud_distances,
    floor_move,
    steady_warp,
    trend,
)
from ..skeleton.humanoid import find_humanoid
from .arithmetic import added, at_times, difference, firmness, made_of, progress, resampled, rooted

_GRID = 1 / 60  # seconds between the poses that are matched
_WINDOW = np.array([-4, 0, 4])  # offsets of a cloud's poses, in steps of that grid
_PACE_PENALTY = 0.03  # of the mean cost, for each change of pace
_SMOOTHING = 0.06  # seconds, of the warp
_JITTER = 0.025  # seconds
_TURNING = 0.3  # seconds, over which the two are kept facing one way


class CyclePeriods(NamedTuple):
    """The duration of a cycle in the first clip and in the second, in seconds."""

    first: float
    second: float


@dataclass(frozen=True, eq=False)
class Pairing:
    """The alignment of two clips, shared by all levels. Arrays have a row per frame of `first`."""

    first: Clip
    change: np.ndarray  # the difference to the matching pose of the second, turned to face alike
    jitter: np.ndarray  # its high-frequency part: not in `change`, and never extrapolated
    turns: np.ndarray  # the radians by which the second's path has turned further
    delays: np.ndarray  # the seconds by which that pose comes later, in a clip of the same length
    firmness: tuple[np.ndarray, np.ndarray]
    middle: slice  # the frames whose mean place every blend keeps
    slower: float  # the second's cycle over the first's, where the blend loops; else 1
    tempo: float  # the second clip's playback rate at a share of 1
    part: tuple[float, float] | None  # the second's matched span; None for a looped stride
    distance: float  # RMS metres between matching poses, for an adult

    def times(self, share: float) -> np.ndarray:
        """Return when a blend shows each frame. Timing is never extrapolated."""
        return self.first.times + np.clip(share, 0, 1) * self.delays


def cloud(clip: Clip, times: np.ndarray) -> np.ndarray:
    """Return (times, joints, 3) positions of the main joints, which every rig has."""
    return clip.pose(times).positions[:, [*find_humanoid(clip.skeleton).joints.values()]]


def clouds(clip: Clip, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return, for each time, one point cloud of the poses at these offsets in seconds."""
    return np.concatenate([cloud(clip, times + offset) for offset in offsets], axis=1)


def paired(
    first: Clip, second: Clip, feet: Feet, key: float, stride: CyclePeriods | None, loops: bool
) -> Pairing:
    """Align all of `first` with the best-matching part of `second`. The time `key` is fixed.

    If it `loops`, both are laps along +Z, and `first` is `LAPS` of them.
    """
    times, step = first.times, first.frame_time
    first, hips = rooted(first), feet.body.joints["hips"]
    matches = _matches(first, second, stride.second / stride.first if stride else 1.0)
    pins = times[sorted({0, int(np.abs(times - key).argmin()), len(times) - 1})]
    middle, slower = slice(None), 1.0
    if loops and stride:
        lap = (len(times) - 1) // LAPS
        matches = _periodic(matches[lap : 2 * lap + 1], stride.second, _SMOOTHING / step)
        pins, middle = times[::lap], slice(lap // 2, lap // 2 + lap)
        slower = stride.second / stride.first
    other = resampled(rooted(second), matches, onto=first)

    poses = cloud(second, matches), cloud(first, times)
    move = floor_move(*poses)
    distance = np.sqrt(((move.applied(poses[0]) - poses[1]) ** 2).sum(axis=2).mean())
    turns = np.zeros(len(times)) if loops else trend(np.unwrap(move.radians), _TURNING / step)
    other = _steered(other, hips, turns)
    # All of the second lies as near to all of the first as it can, so both go one way.
    course = 0 if loops else floor_move(*(one.reshape(-1, 3) for one in poses)).radians
    course = turns.mean() + np.angle(np.exp(1j * (course - turns.mean())))
    # The second's own rhythm, stretched as evenly as can be over the first's time.
    stretched = PchipInterpolator(np.interp(pins, times, matches), pins)(matches)
    own, theirs = (firmness(find_contacts(clip, feet), clip.frame_time) for clip in (first, second))
    whole = difference(first, other)
    return Pairing(
        first=first,
        change=(change := trend(whole, _JITTER / step)),
        jitter=whole - change,
        turns=course - turns,
        delays=stretched - times,
        firmness=(own, at_times(theirs, second.times, matches)),
        middle=middle,
        slower=slower,
        tempo=float(np.ptp(matches) / np.ptp(times) / slower),
        part=None if stride else (max(matches[0], second.start), min(matches[-1], second.end)),
        distance=float(distance / feet.body.scale),
    )


def blended(pair: Pairing, share: float) -> tuple[Clip, np.ndarray]:
    """Return the blend, with its feet not yet locked, and its (2, frames) foot contacts."""
    first, hips = pair.first, find_humanoid(pair.first.skeleton).joints["hips"]
    within = np.clip(share, 0, 1)
    clip = added(first, share * pair.change + within * pair.jitter)
    clip = _steered(clip, hips, share * pair.turns)
    away = (clip.translations - first.translations)[pair.middle, hips].mean(axis=0)
    clip.translations[:, hips] -= away * LEVEL
    moments = np.interp(first.times, pair.times(share), first.times)
    own, theirs = pair.firmness
    contacts = at_times(own + within * (theirs - own), first.times, moments) > 0
    slower = pair.slower**share
    clip = replace(resampled(clip, moments), frame_time=first.frame_time * slower)
    return made_of(replace(clip, start=first.start * slower), pair), contacts.T


def share_in(pair: Pairing, shown: Clip) -> float:
    """Measure how far a blend's angles lie from the first clip's towards the second's.

    `shown` is as long as `pair.first`, but for a change of cadence.
    """
    first, share = pair.first, 0.5
    pace = (shown.end - shown.start) / (first.end - first.start)
    for _ in range(12):  # which poses match depends on the share
        poses = resampled(shown, shown.start + pace * (pair.times(share) - first.start))
        shares, weights = progress(
            added(first, np.clip(share, 0, 1) * pair.jitter), poses, pair.change
        )
        before, share = share, float(np.average(shares, weights=weights))
        if abs(share - before) < 1e-5:
            break
    return share


def _matches(first: Clip, second: Clip, pace: float) -> np.ndarray:
    """Return the matching time in `second` for each frame of `first`. The times never fall."""
    own, theirs = (
        np.arange(clip.start + _WINDOW[-1] * step, clip.end - _WINDOW[-1] * step + 1e-9, step)
        for clip, step in ((first, _GRID), (second, _GRID * pace))
    )
    if len(own) < 2 * _WINDOW[-1] or 2 * len(theirs) <= len(own) + 2:
        raise StimulusError(
            f"{second.name} lasts {second.end - second.start:.2f} s and {first.name} "
            f"{first.end - first.start:.2f} s. A blend needs 0.3 s or more, and a second clip well "
            "over half as long as the first. Trim or `loop` one."
        )
    check_pair_count(len(own), len(theirs))
    offsets = _GRID * _WINDOW
    costs = cloud_distances(clouds(first, own, offsets), clouds(second, theirs, pace * offsets))
    costs **= 2
    found = trend(theirs[steady_warp(costs, _PACE_PENALTY * costs.mean())], _SMOOTHING / _GRID)
    beyond = first.times - np.clip(first.times, own[0], own[-1])
    return np.interp(first.times, own, found) + pace * beyond


def _periodic(lap: np.ndarray, period: float, smoothing: float) -> np.ndarray:
    """Extend the middle lap's matches to all laps, each one period after the last."""
    share = np.linspace(0, 1, len(lap))
    lap = lap + (share - 0.5) * (period - (lap[-1] - lap[0]))
    laps = (lap[:-1] + period * (np.arange(LAPS + 2) - LAPS // 2 - 1)[:, None]).ravel()
    return trend(laps, smoothing)[len(lap) - 1 : (LAPS + 1) * (len(lap) - 1) + 1]


def _steered(clip: Clip, hips: int, radians: np.ndarray) -> Clip:
    """Rotate each frame's hips about the vertical, along with their move from the last frame."""
    turns, places = quat.about(quat.Y, radians), clip.translations[:, hips]
    rotations, translations = clip.rotations.copy(), clip.translations.copy()
    rotations[:, hips] = quat.multiply(turns, rotations[:, hips])
    steps = quat.rotate(turns, np.diff(places, axis=0, prepend=places[:1]))
    translations[:, hips] = places[0] + steps.cumsum(axis=0)
    return replace(clip, rotations=rotations, translations=translations)
