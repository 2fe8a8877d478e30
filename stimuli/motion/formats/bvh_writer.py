"""Writes a clip as a Biovision Hierarchy file, in centimetres."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...errors import StimulusError
from ..clip import Clip
from .bvh import collapsed
from .limits import unique_names

_CENTIMETRES = 100
_STILL = 1e-7  # metres
_ORDERS = ("ZXY", "ZYX", "XZY")  # the usual one first; each locks about another axis
_NEAR_LOCK, _LOCK = 75, 1e-5  # degrees: from zero, and from a right angle
_ROWS_AT_ONCE = 4096


def write_bvh(clip: Clip, path: Path) -> None:
    """Save a clip that is in metres. BVH cannot store its events or gaps."""
    skeleton = clip.skeleton
    if not (np.isfinite(clip.rotations).all() and np.isfinite(clip.translations).all()):
        raise StimulusError(f"{path}: the clip has values that are not numbers. Check its edits.")
    moves = np.abs(clip.translations - skeleton.offsets).max(axis=(0, 2)) > _STILL
    moves[0] = True
    offsets = skeleton.offsets * _CENTIMETRES
    places = np.round(clip.translations[:, moves] * _CENTIMETRES, 6)
    if collapsed(np.round(offsets[moves][1:], 6), places[:, 1:]):
        # A reader would add such positions to the offsets; with none, both ways agree.
        offsets[1:][moves[1:]] = 0
    names = unique_names(re.sub(r"[^\w:.*-]", "_", name) for name in skeleton.names)
    header, columns = ["HIERARCHY"], []
    for joint, depth, opens in _walk(skeleton.parents):
        tab = "\t" * depth
        if not opens:
            if joint not in skeleton.parents:
                tip = _numbers(skeleton.tips.get(joint, np.zeros(3)) * _CENTIMETRES)
                header += [f"{tab}\t{text}" for text in ("End Site", "{", f"\tOFFSET {tip}", "}")]
            header.append(f"{tab}}}")
            continue
        order, angles = _euler(clip.rotations[:, joint])
        channels = [f"{axis}rotation" for axis in order]
        if moves[joint]:
            channels = [f"{axis}position" for axis in "XYZ"] + channels
            columns.append(places[:, np.count_nonzero(moves[:joint])])
        columns.append(angles)
        header += [
            f"{tab}{'JOINT' if joint else 'ROOT'} {names[joint]}",
            f"{tab}{{",
            f"{tab}\tOFFSET {_numbers(offsets[joint])}",
            f"{tab}\tCHANNELS {len(channels)} {' '.join(channels)}",
        ]
    header += ["MOTION", f"Frames: {len(places)}", f"Frame Time: {clip.frame_time:.12f}", ""]
    try:
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.write("\n".join(header))
            for start in range(0, len(places), _ROWS_AT_ONCE):
                rows = np.hstack([column[start : start + _ROWS_AT_ONCE] for column in columns])
                np.savetxt(file, np.round(rows, 6) + 0.0, fmt="%.6f")  # no -0.000000
    except OSError as error:
        raise StimulusError(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from error


def _numbers(values: np.ndarray) -> str:
    return " ".join(f"{value:z.6f}" for value in np.round(values, 6))


def _walk(parents: tuple[int, ...]) -> Iterator[tuple[int, int, bool]]:
    """Yield each joint with its depth, once as its block opens and once as it closes."""
    waiting = [(0, 0, True)]
    while waiting:
        joint, depth, opens = step = waiting.pop()
        yield step
        if opens:
            children = [(n, depth + 1, True) for n, above in enumerate(parents) if above == joint]
            waiting += [(joint, depth, False), *children[::-1]]


def _euler(turns: np.ndarray) -> tuple[str, np.ndarray]:
    """Return an axis order that avoids gimbal lock, where angles swing wildly, and its degrees."""
    rotations, tried = Rotation.from_quat(turns), []
    for order in _ORDERS:
        tried.append((order, _continuous(_angles(rotations, order))))
        if np.abs(tried[-1][1][:, 1]).max() < _NEAR_LOCK:
            return tried[-1]
    return min(tried, key=lambda option: np.abs(np.diff(option[1], axis=0)).max(initial=0))


def _angles(rotations: Rotation, order: str) -> np.ndarray:
    """Return Euler angles in degrees.

    In gimbal lock the first and last axes coincide, so the last angle keeps its former value.
    """
    angles = rotations.as_euler(order, degrees=True, suppress_warnings=True)
    locked = np.abs(angles[:, 1]) > 90 - _LOCK
    if locked.any():
        former = np.maximum.accumulate(np.where(locked, locked.argmin(), np.arange(len(locked))))
        sense = rotations.as_matrix()[:, "XYZ".index(order[0]), "XYZ".index(order[2])]
        angles[:, 0] -= np.sign(sense) * (angles[former, 2] - angles[:, 2])
        angles[:, 2] = angles[former, 2]
    return angles


def _continuous(angles: np.ndarray) -> np.ndarray:
    """Choose, of the equivalent Euler angles, those nearest to the previous frame's."""
    twins = angles * (1, -1, 1) + 180
    stay, swap = (
        np.abs((option[1:] - angles[:-1] + 180) % 360 - 180).sum(axis=1)
        for option in (angles, twins)
    )
    swapped = np.cumsum(np.concatenate([[False], swap < stay])) % 2 == 1
    return np.unwrap(np.where(swapped[:, None], twins, angles), period=360, axis=0)
