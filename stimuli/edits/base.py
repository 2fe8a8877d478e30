"""What every edit provides."""

from abc import abstractmethod
from typing import ClassVar

from ..registry import Kind, Registry
from ..scene import Scene
from ..scenes import SceneSettings


class Edit(Kind):
    """A pure function of a level, and of a scene's settings or the built scene."""

    scenes: ClassVar[tuple[str, ...]]  # the kinds of scene that it applies to
    unit: ClassVar[str]
    neutral: ClassVar[float]
    limits: ClassVar[tuple[float, float]]

    def limits_for(self, settings: SceneSettings) -> tuple[float, float]:
        """The levels that this scene's material can give. It should build no scene."""
        return self.limits

    def change_settings(self, settings: SceneSettings, level: float) -> SceneSettings:
        """Runs before the scene is built."""
        return settings

    def change_scene(self, scene: Scene, level: float) -> Scene:
        """Runs after it."""
        return scene

    @abstractmethod
    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """Named measurements that should each equal the level.

        They come from positions or pixels, never from a stored parameter.
        """

    def apply(self, settings: SceneSettings, level: float) -> Scene:
        return self.change_scene(self.change_settings(settings, level).build(), level)


EDITS: Registry[Edit] = Registry()


class Unedited(Edit):
    """Nothing is edited."""

    kind = ""
    unit = ""
    neutral = 0.0
    limits = (0.0, 0.0)

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        return {}
