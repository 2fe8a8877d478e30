"""Measures of the distance between two motions."""

from dataclasses import replace

import numpy as np

from ..motion.processing.time_warp import cloud_distances, floor_move, time_warp, windows
from .kinematics import (
    RATE,
    Kinematics,
    angular_velocities,
    mean_turns,
    rotation_vectors,
    same_skeleton,
)
from .result import Measure, over_time

COMPARISONS = {
    "joint-angle-error": "degrees",
    "marker-distance": "m",
    "pose-distance": "rad",
    "point-cloud-distance": "m",
    "dtw-distance": "m",
    "multiple-correlation": "ratio",
    "path-deviation": "m",
}

_LESSER_JOINTS = ("neck", "wrist", "ankle")  # which have no weight in the pose distance
_VELOCITY_SECONDS = 0.1  # a difference in velocity counts as the angle that it makes in this time
# A cloud takes every 7th sample, which keeps step with no usual rate of poses, and 3 each way.
_CLOUD_STEP, _CLOUD_REACH = 7, 3
_WARP_STEPS = (2, 12)  # samples between the frames of a time warp: default and maximum
_MAX_WARP_PAIRS = 9_000_000
_MAX_START_GAP, _MAX_START_ANGLE = 0.1, 10.0  # metres and degrees; more gets a note


def compare(motion: Kinematics, other: Kinematics) -> list[Measure]:
    """Compute all of `COMPARISONS`, in that order. Both motions start together."""
    found = {m.name: m for m in (*_angle_measures(motion, other), *_point_measures(motion, other))}
    return [found[name] for name in COMPARISONS]


def comparison_notes(motion: Kinematics, other: Kinematics) -> list[str]:
    """Describe how the motions were made comparable, and what else the distances include."""
    notes, clips = [], (motion.clip, other.clip)
    if abs(len(motion) - len(other)) > 2:
        lengths = [clip.end - clip.start for clip in clips]
        notes.append(
            "The clips last {:.2f} and {:.2f} s. ".format(*lengths)
            + f"The first {min(lengths):.2f} s of each are compared, but all in dtw-distance."
        )
    if not np.isclose(clips[0].frame_time, clips[1].frame_time, rtol=1e-3):
        rates = "{:.4g} and {:.4g}".format(*(1 / clip.frame_time for clip in clips))
        notes.append(f"The clips have {rates} frames a second. Both are sampled at {RATE}.")
    if motion.body and other.body and not same_skeleton(*(clip.skeleton for clip in clips)):
        notes.append(
            "The skeletons differ. Joints are matched by role, and angles are taken from each "
            f"one's T-pose. {clips[0].name} is scaled by {_scale(motion, other):.3f}, to the same "
            "length of leg; other differences of build remain in the distances."
        )
    own, theirs, _ = _shared_points(motion, other)
    if own.shape[1] and not (motion.body and other.body):
        counts = f"{own.shape[1]} of their {len(motion.markers)} and {len(other.markers)}"
        notes.append(f"Points are matched by name, and not scaled: they share {counts}.")
    if own.shape[1] >= 3:
        apart = float(np.linalg.norm((own[0] - theirs[0]).mean(axis=0)[::2]))
        askew = abs(float(np.degrees(floor_move(own[0], theirs[0]).radians)))
        if apart > _MAX_START_GAP or askew > _MAX_START_ANGLE:
            notes.append(
                f"The clips start {apart:.2f} m and {askew:.0f}° apart. That is part of "
                "marker-distance and path-deviation, and of no other measure."
            )
    return notes


def multiple_correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return Kadaba's coefficient for two sets of (samples, curves), pooling the variances.

    It is 0 where its root would be imaginary, and None if nothing varies.
    """
    both = np.stack([first, second])
    within, total = both.var(axis=0, ddof=1).mean(), both.var(axis=(0, 1), ddof=1).mean()
    return float(np.sqrt(max(1 - within / total, 0))) if total > 1e-16 else None


def _angle_measures(motion: Kinematics, other: Kinematics) -> list[Measure]:
    names = ("joint-angle-error", "pose-distance", "multiple-correlation")
    if not (motion.joints and other.joints):
        return _undefined(names, "loose markers have no joint angles")
    if not (
        (motion.body and other.body) or same_skeleton(motion.clip.skeleton, other.clip.skeleton)
    ):
        return _undefined(names, "the skeletons differ, and are not both human")
    count = min(len(motion), len(other))
    motion, other = motion.first(count), other.first(count)
    squares = (rotation_vectors(motion.angles, other.angles) ** 2).sum(axis=2)
    error = np.degrees(np.sqrt(squares.mean(axis=1)))

    spins = angular_velocities(motion.angles) - angular_velocities(other.angles)
    terms = squares + ((_VELOCITY_SECONDS * spins) ** 2).sum(axis=2)
    if motion.body and other.body:
        weighty = [not joint.endswith(_LESSER_JOINTS) for joint in motion.joints]
        rise = motion.points[:, 0, 1] / motion.body.leg_length
        rise -= other.points[:, 0, 1] / other.body.leg_length
        terms = np.column_stack([terms[:, weighty], rise**2])

    middle = mean_turns(np.concatenate([motion.angles, other.angles]))
    curves = (rotation_vectors(one.angles, middle).reshape(count, -1) for one in (motion, other))
    likeness = multiple_correlation(*curves)
    notes = {None: "no joint moves", 0.0: "the clips differ by more than their joints move"}
    return [
        _measure(names[0], motion.times, error, squared=True),
        _measure(names[1], motion.times, np.sqrt(terms.sum(axis=1)), squared=True),
        Measure(names[2], COMPARISONS[names[2]], likeness, note=notes.get(likeness, "")),
    ]


def _point_measures(motion: Kinematics, other: Kinematics) -> list[Measure]:
    names = ("marker-distance", "path-deviation", "point-cloud-distance", "dtw-distance")
    own, theirs, seen = _shared_points(motion, other)
    if not seen[0].size:
        return _undefined(names, "the clips have no joint or marker of the same name")
    count = min(len(motion), len(other))
    times, gaps = motion.times[:count], own[:count] - theirs[:count]
    both = seen[0][:count] & seen[1][:count]
    with np.errstate(invalid="ignore"):  # NaN where no marker shows
        distances = (np.linalg.norm(gaps, axis=2) * both).sum(axis=1) / both.sum(axis=1)
        centres = (gaps * both[..., None]).sum(axis=1) / both.sum(axis=1)[:, None]
    centres = gaps[:, 0] if motion.body and other.body else centres
    found = [
        _measure(names[0], times, distances),
        _measure(names[1], times, np.linalg.norm(centres[:, ::2], axis=1)),
    ]
    whole = seen[0].all(axis=0) & seen[1].all(axis=0)
    if whole.sum() < 3:
        return found + _undefined(names[2:], "it needs three shared points that have no gaps")
    own, theirs = own[:, whole], theirs[:, whole]
    offsets = np.arange(-_CLOUD_REACH, _CLOUD_REACH + 1)
    clouds = (windows(points[:count:_CLOUD_STEP], offsets) for points in (own, theirs))
    aligned = [
        _measure(names[2], times[::_CLOUD_STEP], _aligned_distances(*clouds)),
        _dtw_distance(motion.times, own, theirs),
    ]
    if not whole.all():
        note = f"from the {whole.sum()} markers that have no gaps"
        aligned = [replace(m, note="; ".join(filter(None, [m.note, note]))) for m in aligned]
    return found + aligned


def _dtw_distance(times: np.ndarray, own: np.ndarray, theirs: np.ndarray) -> Measure:
    name, (usual, most) = "dtw-distance", _WARP_STEPS
    step = max(usual, int(np.ceil(np.sqrt(len(own) * len(theirs) / _MAX_WARP_PAIRS))))
    if step > most:
        return _undefined((name,), "the clips are too long to warp; trim them")[0]
    own, theirs = own[::step], theirs[::step]
    rows, columns = time_warp(cloud_distances(own, theirs)).path.T
    distances = _aligned_distances(own[rows], theirs[columns])  # the matrix rounds those near 0
    measure = _measure(name, times[::step], np.bincount(rows, distances) / np.bincount(rows))
    note = f"at {RATE / step:.3g} frames a second, as the clips are long" if step > usual else ""
    return replace(measure, value=round(float(distances.mean()), 9), note=note)


def _aligned_distances(clouds: np.ndarray, others: np.ndarray) -> np.ndarray:
    misses = floor_move(clouds, others).applied(clouds) - others
    return np.sqrt((misses**2).sum(axis=2).mean(axis=1))


def _shared_points(
    motion: Kinematics, other: Kinematics
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Return both motions' shared markers, scaled to the other's size, and when they are seen."""
    names = [name for name in motion.markers if name in other.markers]
    own, theirs = ([one.markers.index(name) for name in names] for one in (motion, other))
    start = motion.points[0, 0] * (1, 0, 1)  # scaling leaves it where it starts
    scaled = start + (motion.points[:, own] - start) * _scale(motion, other)
    return scaled, other.points[:, theirs], (motion.seen[:, own], other.seen[:, theirs])


def _scale(motion: Kinematics, other: Kinematics) -> float:
    return other.body.leg_length / motion.body.leg_length if motion.body and other.body else 1.0


def _measure(name: str, times: np.ndarray, series: np.ndarray, squared: bool = False) -> Measure:
    return over_time(name, COMPARISONS[name], times, series, "no marker shows in both", squared)


def _undefined(names: tuple[str, ...], why: str) -> list[Measure]:
    return [Measure(name, COMPARISONS[name], None, note=why) for name in names]
