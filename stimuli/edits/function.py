"""The `edit` decorator, which makes an edit of one typed function."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, get_type_hints

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, create_model

from ..errors import StimulusError, user_code_errors
from ..files import find_file, name_file
from ..measures.movement import movement_between
from ..motion.clip import Clip
from ..scene import Scene
from ..scenes import SceneSettings
from ..scenes.base import LOOK
from .base import EDITS, Edit

Function = TypeVar("Function", bound=Callable[..., Any])
ReadBack = Callable[[Scene, Scene], float]

_File = Annotated[Path, BeforeValidator(find_file), PlainSerializer(name_file)]
_OptionalFile: TypeAlias = _File | None
_FILES = ((Path, _File), (Path | None, _OptionalFile))
_STAGE = ("camera", "light", "key_time", "duration")
_RESERVED = {"level", *dir(Edit), *Edit.__class_vars__, "code"}


def edit(
    name: str,
    *,
    unit: str,
    neutral: float,
    limits: tuple[float, float],
    scenes: str | Sequence[str] = (),
    read_back: ReadBack | None = None,
    staged: bool = False,
) -> Callable[[Function], Function]:
    """Register a function `(subject, level, **settings) -> subject` as an edit.

    The type of its first argument says what it changes: each actor's `Clip`, the `Scene`, or the
    `SceneSettings` before the scene is built. Further arguments become keys of the study file.

    Args:
        name: The edit's name in study files.
        unit: The unit of its level, such as "degrees".
        neutral: The level at which it changes nothing.
        limits: The lowest and the highest level that it can give.
        scenes: The kinds of scene that it suits; by default any.
        read_back: `(scene, reference) -> level`, measured from positions. Without it, `limen check`
            proves only that the joints move further from the reference as the level gets stronger.
        staged: A function of the `Scene` runs after the camera and the light are set, so that it
            can change them. Otherwise they are fitted to all its levels, and the same for each.
    """
    if not limits[0] <= neutral <= limits[1] or limits[0] == limits[1]:
        raise StimulusError(
            f"the limits of {name!r} have to rise, and to hold its neutral level {neutral:g}."
        )

    def register(function: Function) -> Function:
        subject, fields = _signature(function)
        if staged and subject is not Scene:
            raise StimulusError("with `staged`, the function has to take the Scene.")
        base = _StagedEdit if staged else _BASES[subject]
        summary = inspect.getdoc(function) or f"The edit {name}."
        kind = create_model(
            function.__name__, __base__=base, __module__=function.__module__, **fields
        )
        kind.__doc__, kind.unit, kind.neutral = summary, unit, float(neutral)
        kind.limits = float(limits[0]), float(limits[1])
        kind.scenes = (scenes,) if isinstance(scenes, str) else tuple(scenes)
        kind.code, kind.physical = (function, read_back), read_back is not None
        EDITS.register(name)(kind)
        return function

    return register


def _signature(function: Callable[..., Any]) -> tuple[type, dict[str, Any]]:
    hints, name = get_type_hints(function, include_extras=True), function.__name__
    parameters = [*inspect.signature(function).parameters.values()]
    first = hints.get(parameters[0].name) if len(parameters) > 1 else None
    subjects = [kind for kind in _BASES if inspect.isclass(first) and issubclass(first, kind)]
    if not subjects:
        raise StimulusError(
            f"{name} has to take what it changes, with its type, and then the level, as in "
            f"`def {name}(clip: Clip, level: float)`. The types are Clip, Scene and SceneSettings."
        )
    fields = {}
    for one in parameters[2:]:
        if one.name not in hints or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            raise StimulusError(f"give {name}'s `{one.name}` a type, as in `{one.name}: float`.")
        if one.name in _RESERVED:
            raise StimulusError(f"limen uses the name `{one.name}`. Rename it in {name}.")
        hint = next((new for old, new in _FILES if hints[one.name] == old), hints[one.name])
        fields[one.name] = hint, ... if one.default is one.empty else one.default
    return subjects[0], fields


class _FunctionEdit(Edit):
    code: ClassVar[tuple[Callable[..., Any], ReadBack | None]]

    def files(self) -> list[Path]:
        return [value for _, value in self if isinstance(value, Path)]

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        if not (measure := self.code[1]):
            return {"metres from the reference": movement_between(scene, reference)}
        with user_code_errors(measure):
            return {
                measure.__name__.strip("_<>").replace("_", " "): float(measure(scene, reference))
            }

    def _call(self, subject: Any, level: float, wanted: type) -> Any:
        function = self.code[0]
        with user_code_errors(function, f" at level {level:g}"):
            changed = function(subject, level, **dict(self))
            if not isinstance(changed, wanted):
                raise TypeError(
                    f"it has to return the new {wanted.__name__}, not {type(changed).__name__}"
                )
        return changed

    def _refuse_change(self, before: object, after: object, names: Sequence[str]) -> None:
        """Refuse a change that the stage would undo, which would make all levels look alike."""
        for name in (name for name in names if getattr(before, name) != getattr(after, name)):
            raise StimulusError(
                f"{self.kind} changes `{name}`, which all levels share. To vary the camera or the "
                "light, take the Scene, and give @edit `staged=True`."
            )


class _SettingsEdit(_FunctionEdit):
    def change_settings(self, settings: SceneSettings, level: float) -> SceneSettings:
        changed = self._call(settings, level, SceneSettings)
        with user_code_errors(self.code[0], f" at level {level:g}"):
            # Validate again: a copy is unchecked, and keeps its original's cached scene.
            given = {key: getattr(changed, key) for key in changed.model_fields_set}
            changed = type(changed).model_validate(given)
        self._refuse_change(settings, changed, LOOK)
        return changed


class _SceneEdit(_FunctionEdit):
    def change_scene(self, scene: Scene, level: float) -> Scene:
        changed = self._call(scene, level, Scene)
        self._refuse_change(scene, changed, _STAGE)
        return changed


class _StagedEdit(_FunctionEdit):
    def change_staged(self, scene: Scene, level: float, levels: tuple[float, float]) -> Scene:
        changed = self._call(scene, level, Scene)
        self._refuse_change(scene, changed, ("key_time", "duration"))
        return changed


class _ClipEdit(_FunctionEdit):
    def change_scene(self, scene: Scene, level: float) -> Scene:
        for actor in scene.actors:
            # A copy, so that changing it in place cannot reach the reference or a later trial.
            clip = actor.playback.clip
            own = replace(
                clip, rotations=clip.rotations.copy(), translations=clip.translations.copy()
            )
            new = replace(self._call(own, level, Clip))  # drops the clip's cached poses
            with user_code_errors(self.code[0], f" at level {level:g}"):
                _check_clip(new)
            playback = replace(actor.playback, clip=new)
            scene = scene.with_actor(replace(actor, playback=playback))
        return scene


def _check_clip(clip: Clip) -> None:
    frames, joints = len(clip.rotations), len(clip.skeleton.names)
    for name, shape in (("rotations", (frames, joints, 4)), ("translations", (frames, joints, 3))):
        if (values := getattr(clip, name)).shape != shape or not np.isfinite(values).all():
            raise StimulusError(f"the clip's `{name}` have to be finite numbers, of shape {shape}.")


_BASES = {Clip: _ClipEdit, Scene: _SceneEdit, SceneSettings: _SettingsEdit}
