"""What every kind of scene provides."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

from ..registry import Kind, Registry
from ..scene import Camera, Light, Scene


def _find_file(path: Path, info: ValidationInfo) -> Path:
    if not str(path).isprintable():
        raise ValueError("in double quotes, \\n and \\t are control characters. Write / for \\")
    folder = Path((info.context or {}).get("folder", "."))
    found = os.path.abspath(folder / os.path.expanduser(str(path).replace("\\", "/")))  # noqa: PTH100, PTH111
    if not os.path.isfile(found):  # noqa: PTH113 - pathlib raises on overlong names and unknown ~users
        raise ValueError(f"there is no file {found}. Paths are relative to the study file")
    return Path(found)


def relative_name(path: Path, folder: Path | None) -> str:
    """A name that stays the same when a study moves with its files."""
    if folder is None or folder.anchor != path.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _name_file(path: Path, info: SerializationInfo) -> str:
    return relative_name(path, (info.context or {}).get("folder"))


InputFile = Annotated[Path, AfterValidator(_find_file), PlainSerializer(_name_file)]


@dataclass(frozen=True)
class Stage:
    """All that may not tell one level from another."""

    camera: Camera
    light: Light
    key_time: float
    duration: float
    warnings: tuple[str, ...] = ()

    def set(self, scene: Scene) -> Scene:
        return replace(
            scene,
            camera=self.camera,
            light=self.light,
            key_time=self.key_time,
            duration=self.duration,
        )


class SceneSettings(Kind):
    @abstractmethod
    def build(self) -> Scene:
        """The unedited scene, not yet staged."""

    @abstractmethod
    def stage(self, variants: Sequence[Scene], aspect: float) -> Stage:
        """One stage that suits all these edited versions, in a picture of this shape."""

    @abstractmethod
    def describe(self) -> list[str]:
        """In words, what is shown and what was chosen where the settings are silent."""

    def quantities(self, scene: Scene) -> dict[tuple[str, str], float]:
        """Figures, by name and unit, in which a threshold can also be told."""
        return {}

    def still(self, scene: Scene) -> tuple[Scene, str]:
        """A version whose key moment stands for the whole stimulus, and its caption."""
        return scene, ""

    def files(self) -> list[Path]:
        return [value for _, value in self if isinstance(value, Path)]


SCENES: Registry[SceneSettings] = Registry()
