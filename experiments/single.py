"""A condition of one motion file, so that it can be previewed before any study exists."""

from os import PathLike, fspath
from pathlib import Path

from ..stimuli.characters.casting import CharacterSettings
from ..stimuli.edits.speed import Speed
from ..stimuli.motion import cmu
from ..stimuli.motion.formats.read import GLTF, SUFFIXES, read_motion
from ..stimuli.motion.load import ClipSettings
from ..stimuli.scenes.clip import AnyClip
from .condition import Condition, Exemplar, Expected
from .procedures.staircase import Staircase


def is_motion(name: str | PathLike[str]) -> bool:
    return cmu.is_take(fspath(name)) or Path(name).suffix.lower() in (*SUFFIXES, ".fbx")


def condition_of_motion(
    name: str | PathLike[str], character: str | None, animation: str | None, speed: float
) -> Condition:
    """It varies the speed, from this one up. A file with a mesh is its own character by default."""
    clip = ClipSettings.checked(file=name, animation=animation)
    own = not character and clip.path.suffix.lower() in GLTF and read_motion(clip.path).vertices
    model = CharacterSettings.checked(model=clip.path if own else character)
    exemplars, levels = (
        (Exemplar(AnyClip(clip=clip, character=model)),),
        (min(speed, 1), max(speed, 2)),
    )
    unused = Staircase.model_validate({}), Expected.model_validate({"pse": 1, "jnd": 1})
    return Condition(clip.path.name, exemplars, Speed(), levels, *unused)
