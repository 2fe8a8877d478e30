"""Opens a motion file and brings it to metres, Y up, on the floor."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import StimulusError
from . import quaternions as quat
from .clip import Clip, Skeleton
from .formats.bvh import read_bvh
from .humanoid import ADULT_LEG, Humanoid, find_humanoid
from .t_pose import ANKLE_HEIGHTS

_READERS = {".bvh": read_bvh}

# Metres per unit, and the leg lengths for which each is believed. The odd units lie close
# together, so they are believed only for adults.
_UNITS = {
    "metres": (1.0, 0.45, 1.3),
    "decimetres": (0.1, 0.6, 1.1),
    "centimetres": (0.01, 0.45, 1.3),
    "millimetres": (0.001, 0.45, 1.3),
    "inches": (0.0254, 0.68, 1.05),
    "CMU units": (0.056444, 0.68, 1.05),
}


def load_clip(path: str | PathLike[str], *, metres_per_unit: float | None = None) -> Clip:
    """Reads a person's motion from a BVH file.

    The unit is found from the length of the legs unless it is given. `Clip.notes` says what was
    assumed. Times are seconds into the file, also where a leading calibration pose is left out.
    """
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        raise StimulusError(
            f"{path}: limen reads motion from {', '.join(_READERS)} files. Export the motion as "
            "BVH (in Blender: File > Export > Motion Capture)."
        )
    clip = _READERS[path.suffix.lower()](path).clip
    body = find_humanoid(clip.skeleton, str(path))
    clip = _in_metres(clip, body, metres_per_unit)
    body = find_humanoid(clip.skeleton)
    return _on_the_floor(_upright(_without_calibration_pose(clip), body), body)


def _in_metres(clip: Clip, body: Humanoid, factor: float | None) -> Clip:
    origin = "as given"
    if factor is None:
        factor, origin = ADULT_LEG / body.leg_length, "no known unit fits, so sized as an adult"
        for name, (metres, shortest, longest) in _UNITS.items():
            if shortest <= body.leg_length * metres <= longest:
                factor, origin = metres, name
    old = clip.skeleton
    return replace(
        clip,
        skeleton=Skeleton(old.names, old.parents, old.offsets * factor),
        translations=clip.translations * factor,
        notes=(*clip.notes, f"one unit is {factor:.5g} m ({origin})"),
    )


def _without_calibration_pose(clip: Clip) -> Clip:
    if len(clip.rotations) < 3:
        return clip
    opening = clip.skeleton.forward(clip.rotations[:3], clip.translations[:3]).positions
    first, second = np.linalg.norm(np.diff(opening, axis=0), axis=2).max(axis=1)
    if first < 0.1 or first < 5 * second:
        return clip
    note = "the first frame is a calibration pose, and is left out"
    return replace(clip.between(clip.times[1], clip.end), notes=(*clip.notes, note))


def _upright(clip: Clip, body: Humanoid) -> Clip:
    positions = clip.frames.positions
    up = np.median(positions[:, body.joints["head"]] - body.middle("foot", positions), axis=0)
    if up[2] <= abs(up[1]):
        return clip
    turn = quat.between(quat.Z, quat.Y)
    rotations, translations = clip.rotations.copy(), clip.translations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    translations[:, 0] = quat.rotate(turn, translations[:, 0])
    notes = (*clip.notes, "Z is up in the file")
    return replace(clip, rotations=rotations, translations=translations, notes=notes)


def _on_the_floor(clip: Clip, body: Humanoid) -> Clip:
    ankles = clip.frames.positions[:, [body.joints["left_foot"], body.joints["right_foot"]], 1]
    standing = np.percentile(ankles.min(axis=1), 10)
    lowest, usual, highest = np.multiply(ANKLE_HEIGHTS, body.scale)
    if lowest <= standing <= highest:
        return clip
    translations = clip.translations.copy()
    translations[:, 0, 1] += usual - standing
    note = f"moved {usual - standing:+.2f} m in height, to stand on the floor"
    return replace(clip, translations=translations, notes=(*clip.notes, note))
