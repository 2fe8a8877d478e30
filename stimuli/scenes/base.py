"""What every kind of scene provides."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..motion.clip import Clip
from ..motion.load import ClipSettings
from ..registry import Kind, Registry
from ..scene import Camera, Light, Scene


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
    def stage(self, variants: Iterable[Scene], aspect: float) -> Stage:
        """One stage that suits all these edited versions, in a picture of this shape.

        They are built as they are asked for.
        """

    @abstractmethod
    def describe(self) -> list[str]:
        """In words, what is shown and what was chosen where the settings are silent."""

    def quantities(self, scene: Scene) -> dict[tuple[str, str], float]:
        """Figures, by name and unit, in which a threshold can also be told."""
        return {}

    def mere_labels(self) -> set[str]:
        """Keys that describe this scene's material, and change nothing that is shown."""
        return set()

    def intensity(self) -> float:
        """From 0 to 1: what a simulated observer rates where no edit varies."""
        return 0.5

    def still(self, scene: Scene) -> tuple[Scene, str]:
        """A version whose key moment stands for the whole stimulus, and its caption."""
        return scene, ""

    def files(self) -> list[Path]:
        """Every file that the scene is made from."""
        actors = self.build().actors
        return [path for a in actors for path in (*a.playback.clip.files, *a.character.files)]


SCENES: Registry[SceneSettings] = Registry()


def describe_clip(clip: Clip, settings: ClipSettings) -> str:
    keys = ("animation", "fps", "mirror", "turn", "loop")
    given = settings.model_dump(include=set(keys), exclude_defaults=True)
    return f"{clip.name}: {'; '.join([*clip.notes, *(f'{k} {v}' for k, v in given.items())])}"


def file_warnings(scene: Scene) -> tuple[str, ...]:
    """The harmless slips in the files that a scene is made from."""
    sources = (source for a in scene.actors for source in (a.playback.clip, a.character))
    return tuple(dict.fromkeys(f"{s.files[0].name}: {w}" for s in sources for w in s.warnings))
