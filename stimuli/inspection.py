"""`inspect_file`: what a motion or character file holds, and what limen makes of it."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from .characters.gltf.reader import read_character
from .characters.obj import read_obj
from .characters.static import bounds
from .errors import StimulusError
from .motion.formats.read import SUFFIXES, unsupported
from .motion.loading.load import ClipSettings
from .motion.loading.normalise import Placement
from .motion.skeleton.humanoid import find_humanoid


def inspect_file(
    path: str | PathLike[str], *, frame: int | None = None, **settings: Any
) -> dict[str, Any]:
    """Return the summary of a file that `limen inspect --json` prints.

    Args:
        frame: A frame number, counted from 0. It adds `positions`, in the file's own units and
            axes. A marker's position is None in a gap.
        settings: The keywords of `load_clip`.
    """
    source = ClipSettings.checked(file=path, **settings)
    if source.path.suffix.lower() == ".obj":
        return _inspect_obj(source, frame)
    if source.path.suffix.lower() not in SUFFIXES:
        raise unsupported(source.path, (*SUFFIXES, ".obj"))
    recording, clip, placement = source.read()
    found: dict[str, Any] = {
        "format": recording.format,
        "joints": list(recording.joints),
        "frames": recording.frames,
        "frame_time": recording.frame_time,
        **_placement_keys(placement),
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


def _inspect_obj(source: ClipSettings, frame: int | None) -> dict[str, Any]:
    """Summarise an OBJ file, with the same keys as a static glTF mesh."""
    if frame or source.animation is not None:
        raise StimulusError(f"{source.path} holds no motion. Drop --frame and --animation.")
    character, vertices = read_obj(source.path)
    size, triangles = np.ptp(bounds(character.mesh), axis=0), len(character.mesh.triangles)
    notes = [
        f"{triangles:,} triangles",
        "it measures {:.4g} by {:.4g} by {:.4g} units along X, Y and Z".format(*size),
        "the file states no unit or up axis",
        *(f"it uses {path.name}" for path in character.files[1:]),
    ]
    return {
        "format": "obj",
        "joints": [],
        "frames": 0,
        "frame_time": None,
        **_placement_keys(Placement(source.metres_per_unit or 1.0, source.up or "y", 0.0, 0.0)),
        "seconds": [0.0, 0.0],
        "animations": [],
        "events": {},
        "roles": {},
        "notes": notes,
        "warnings": list(character.warnings),
        "vertices": vertices,
        **({} if frame is None else {"positions": {}}),
    }


def _placement_keys(placement: Placement) -> dict[str, Any]:
    return {key: value for key, value in asdict(placement).items() if key != "slope"}
