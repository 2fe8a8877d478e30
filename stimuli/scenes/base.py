"""What every kind of scene provides."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from ..registry import Kind, Registry
from ..scene import Camera, Light, Scene


def _find_file(path: Path, info: ValidationInfo) -> Path:
    folder = Path((info.context or {}).get("folder", "."))
    path = (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {path}. Paths are relative to the study file")
    return path


InputFile = Annotated[Path, AfterValidator(_find_file)]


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
