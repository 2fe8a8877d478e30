"""`inspect_file`: what a motion or character file holds, and what limen makes of it."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from .characters.gltf import read_character
from .errors import StimulusError
from .motion.humanoid import find_humanoid
from .motion.load import ClipSettings


def inspect_file(
    path: str | PathLike[str], *, frame: int | None = None, **settings: Any
) -> dict[str, Any]:
    """The document that `limen inspect --json` prints.

    Args:
        frame: From 0: adds `positions`, in the file's own units and axes; None in a marker's gap.
        settings: As for `load_clip`.
    """
    source = ClipSettings.checked(file=path, **settings)
    recording, clip, placement = source.read()
    found: dict[str, Any] = {
        "format": recording.format,
        "joints": list(recording.joints),
        "frames": recording.frames,
        "frame_time": recording.frame_time,
        **asdict(placement),
        "seconds": [clip.start, clip.end],
        "animations": list(recording.animations),
        "events": dict(clip.events),
        "roles": {},
        "notes": list(clip.notes),
        "warnings": list(clip.warnings),
    }
    if recording.vertices:
        found["vertices"] = recording.vertices
        found["warnings"] += [
            w for w in read_character(source.path).warnings if w not in clip.warnings
        ]
    if clip.seen is None:
        try:
            joints = find_humanoid(clip.skeleton, "roles").joints
            found["roles"] = {role: clip.skeleton.names[joint] for role, joint in joints.items()}
        except StimulusError as error:
            found["notes"].append(str(error).removeprefix("roles: ").rstrip("."))
    if frame is not None:
        if not 0 <= frame <= (last := max(recording.frames - 1, 0)):
            raise StimulusError(f"{path} has no frame {frame}. Give --frame from 0 to {last}.")
        found["positions"] = {
            name: position.tolist() if np.isfinite(position).all() else None
            for name, position in zip(recording.joints, recording.positions(frame), strict=True)
        }
    return found
