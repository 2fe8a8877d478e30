"""Finds the stride of a captured walk that loops best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...errors import StimulusError
from .. import quaternions as quat
from ..clip import Clip
from ..processing.close_loop import shifted
from ..skeleton.humanoid import SIDES, Humanoid, find_humanoid
from ..skeleton.retarget import soles
from ..skeleton.t_pose import t_pose

FRAMES = 120  # to which a cycle is resampled

_PERIOD_RANGE = (0.4, 4.0)
# Distances are in leg lengths.
_MIN_STEP = 0.15  # by which each foot has to get ahead of the other
_SEAMS = (0.0, 0.12, -0.12, 0.3, -0.3)  # how far the left foot is ahead; best as the feet pass
_MAX_MISMATCH = 0.13  # of the main joints at the two ends, as a root mean square
_VELOCITY_WEIGHT = (
    0.1  # seconds: a mismatch in velocity counts as the distance covered in this time
)
_MAX_CURVE = np.radians(50)
_MIN_HIP_HEIGHT, _MIN_LEG_EXTENSION = (
    0.6,
    0.8,
)  # over the lower ankle always; over each once
_MAX_SKID = 0.5  # of a treadmill's speed, by which a planted foot's usually differs
_MIN_BELT_SPEED = 0.12  # leg lengths per second, of a planted foot on a treadmill


@dataclass(frozen=True)
class GaitCycle:
    """One captured cycle, with any treadmill motion undone. It is not yet closed to a loop."""

    clip: Clip
    curve: float  # radians to the left
    in_place: bool


def find_gait_cycle(clip: Clip) -> GaitCycle:
    """Return the stride that loops best, or raise an error that says why there is none."""
    if clip.seen is not None:
        raise StimulusError(
            f"{clip.name} holds markers, and a walk is looped from a skeleton. Give a BVH, AMC or "
            'glTF file, or use kind = "clip".'
        )
    body = find_humanoid(clip.skeleton, clip.name)
    found = list(_candidates(clip, body)) if len(clip.rotations) > 5 else []
    sound = [c for c in found if c.mismatch < _MAX_MISMATCH and abs(c.curve) < _MAX_CURVE]
    if sound:
        usual = np.median([c.end - c.start for c in sound])
        for best in sorted(sound, key=lambda c: c.cost(usual))[:20]:
            if cycle := _cut(best, body):
                return cycle
    cause = (
        "the body does not go steadily forwards on its feet"
        if sound
        else "its strides turn too sharply, or end in a pose too far from their first"
        if found
        else "the left and right steps do not alternate"
    )
    raise StimulusError(
        f"{clip.name} holds no cycle of a walk from {clip.start:.2f} to {clip.end:.2f} s: {cause}. "
        'It needs two whole, even steps forwards. Check `start` and `end`, or use kind = "clip" '
        "to play it as it is."
    )


@dataclass(frozen=True)
class _Candidate:
    source: Clip
    start: float
    end: float
    mismatch: float
    curve: float
    seam: float

    def cost(self, usual: float) -> float:
        """Score the seam, and penalise an unusual duration, as in a run-up's strides."""
        odd = abs(np.log((self.end - self.start) / usual))
        return self.mismatch + 0.08 * abs(self.curve) + 0.15 * abs(self.seam) + 0.1 * odd


def _candidates(clip: Clip, body: Humanoid) -> Iterator[_Candidate]:
    """Yield every span of the clip in which each foot leads once."""
    places, step = clip.frames.positions / body.leg_length, clip.frame_time
    lead = _lead(body, places, step)
    main = places[:, list(body.joints.values())]
    shapes = main - body.middle("hip", places)[:, None] * (1, 0, 1)
    moves = gaussian_filter1d(np.gradient(main, step, axis=0), 0.02 / step, axis=0, mode="nearest")
    states = np.concatenate([shapes, _VELOCITY_WEIGHT * moves], axis=1)

    def state(frame: float) -> np.ndarray:
        before = min(int(frame), len(states) - 2)
        return states[before] + (frame - before) * (states[before + 1] - states[before])

    def is_stride(first: float, last: float) -> bool:
        part = lead[int(first) : int(last) + 2]
        leaders = np.sign(part[np.abs(part) > _MIN_STEP])
        changes = np.count_nonzero(leaders != np.roll(leaders, 1))
        return changes == 2 and _PERIOD_RANGE[0] <= (last - first) * step <= _PERIOD_RANGE[1]

    for seam in _SEAMS:
        beyond = lead - seam
        at = np.flatnonzero((beyond[:-1] < 0) != (beyond[1:] < 0))
        crossings = at + beyond[at] / (beyond[at] - beyond[at + 1])
        for first, last in zip(crossings, crossings[2:], strict=False):
            if is_stride(first, last):
                times = clip.start + step * first, clip.start + step * last
                yield _Candidate(clip, *times, *_mismatch_and_turn(state(first), state(last)), seam)

    # A ready-made loop is one cycle long, and may lack the frame that repeats its first.
    if is_stride(0, len(lead) - 1):
        whole, short = (
            _mismatch_and_turn(shapes[0], end) for end in (shapes[-1], 2 * shapes[-1] - shapes[-2])
        )
        source = clip if whole < short else _with_first_frame_again(clip, body)
        yield _Candidate(source, source.start, source.end, *min(whole, short), lead[0])


def _lead(body: Humanoid, places: np.ndarray, step: float) -> np.ndarray:
    """Return how far the left ankle is ahead of the right, at each frame."""
    across, apart = (
        places[:, body.joints[f"left_{part}"]] - places[:, body.joints[f"right_{part}"]]
        for part in ("hip", "foot")
    )
    ahead = quat.unit(np.cross(gaussian_filter1d(across, 0.25 / step, axis=0), quat.Y))
    return gaussian_filter1d((apart * ahead).sum(axis=1), 0.01 / step, mode="nearest")


def _mismatch_and_turn(first: np.ndarray, last: np.ndarray) -> tuple[float, float]:
    """Align two sets of vectors about the vertical; return their RMS distance and the angle."""
    turn = float(np.angle(np.vdot(first @ (1j, 0, 1), last @ (1j, 0, 1))))
    misses = quat.rotate(quat.about(quat.Y, turn), first) - last
    return float(np.sqrt((misses**2).sum(axis=1).mean())), turn


def _with_first_frame_again(clip: Clip, body: Humanoid) -> Clip:
    hips, count = body.middle("hip", clip.frames.positions), len(clip.rotations)
    frames = np.arange(count + 1) % count
    again = replace(clip, rotations=clip.rotations[frames], translations=clip.translations[frames])
    way = np.zeros((count + 1, 3))
    way[-1] = (2 * hips[-1] - hips[-2] - hips[0]) * (1, 0, 1)
    return shifted(again, way)


def _cut(found: _Candidate, body: Humanoid) -> GaitCycle | None:
    """Resample the candidate as a cycle. Return None unless it goes steadily forwards, upright."""
    times = np.linspace(found.start, found.end, FRAMES + 1)
    rotations, translations = found.source.sample(times)
    cycle = replace(
        found.source,
        rotations=rotations,
        translations=translations,
        start=found.start,
        frame_time=times[1] - times[0],
        events={},
    )
    places = cycle.frames.positions
    left = (places[:, body.joints["left_hip"]] - body.middle("hip", places)).mean(axis=0)
    ahead = quat.unit(np.cross(left, quat.Y))
    ground, hips = _ground_velocities(cycle, body, ahead), body.middle("hip", places)
    belt = np.median(ground, axis=0)
    pace = np.linalg.norm(hips[-1] - hips[0]) / (found.end - found.start)
    if in_place := bool(np.linalg.norm(belt) > max(_MIN_BELT_SPEED * body.leg_length, pace / 4)):
        if np.median(np.linalg.norm(ground - belt, axis=1)) > _MAX_SKID * np.linalg.norm(belt):
            return None
        cycle = shifted(cycle, -(times - times[0])[:, None] * belt)
        hips = body.middle("hip", cycle.frames.positions)
    way, eighths = hips[-1] - hips[0], np.diff(hips[:: FRAMES // 8] @ ahead)
    forwards = way @ ahead > max(2 * _MIN_STEP * body.leg_length, 0.8 * np.linalg.norm(way))
    steady = eighths.min() > 0.25 * eighths.mean()
    feet = places[:, [body.joints[f"{side}_foot"] for side in SIDES], 1]
    legs = (hips[:, 1:2] - feet) / body.leg_length
    upright = (
        legs.max(axis=1).min() > _MIN_HIP_HEIGHT and legs.max(axis=0).min() > _MIN_LEG_EXTENSION
    )
    return GaitCycle(cycle, found.curve, in_place) if forwards and steady and upright else None


def _ground_velocities(cycle: Clip, body: Humanoid, ahead: np.ndarray) -> np.ndarray:
    """Estimate the ground's velocity from the lowest part of the foot that moves backwards."""
    points = np.stack([soles(body, t_pose(cycle), cycle.frames, side) for side in SIDES])
    moves, frames = np.gradient(points, cycle.frame_time, axis=2), np.arange(points.shape[2])
    foot = (moves @ ahead).mean(axis=1).argmin(axis=0)
    heights = points[foot, :, frames, 1]
    moves = moves[foot, heights.argmin(axis=1), frames]
    low = heights.min(axis=1) <= np.percentile(heights.min(axis=1), 70)
    return moves[low] * (1, 0, 1)
