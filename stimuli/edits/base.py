"""What every edit provides."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal

from ..registry import Kind, Registry
from ..scene import Scene
from ..scenes import SceneSettings


class Edit(Kind):
    """A pure function of a level, and of a scene's settings or the built scene."""

    scenes: ClassVar[tuple[str, ...]] = ()  # the kinds of scene that it applies to; none for any
    unit: ClassVar[str]
    neutral: ClassVar[float | None]  # None if no level is the reference
    limits: ClassVar[tuple[float, float]]
    rises: ClassVar[bool] = True  # without a neutral level: whether a higher one is stronger
    grain: ClassVar[float | None] = None  # every level is a multiple of it, such as 1 joint
    # By kind of scene: keys without which the edit would not show, unless the study sets any.
    scene_defaults: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    representation: ClassVar[bool] = False  # it simplifies what is drawn, not what happens
    order: ClassVar[float] = 0  # among combined edits, a higher one works on a lower one's result
    physical: ClassVar[bool] = True  # else it reads back as quantities that rise with its strength
    # What it varies on purpose, of the cues that `limen check` warns of: feet that slide, feet
    # above or in the floor, and the motion's length.
    intended: ClassVar[tuple[Literal["slide", "floor", "length"], ...]] = ()

    @property
    def origin(self) -> float:
        """The level away from which the edit gets stronger."""
        return self.limits[not self.rises] if self.neutral is None else self.neutral

    @property
    def needs_comparison(self) -> bool:
        """Whether the level shows in some other way too, unless the reference is shown with it."""
        return False

    @property
    def replaces_motion(self) -> bool:
        """Whether captures of its own take the place of the scene's motion, at every level."""
        return False

    def limits_for(self, settings: SceneSettings) -> tuple[float, float]:
        """The levels that this scene's material can give. It should build no scene."""
        return self.limits

    def hint_for_level(self, level: float) -> str:
        """Which of its own keys to change, if that is all that keeps it from this level."""
        return ""

    def listed_levels(self, settings: SceneSettings) -> tuple[float, ...]:
        """The only levels that this scene's material has; none if it can give any."""
        return ()

    def suits(self, settings: SceneSettings) -> bool:
        """A scene that extends another takes that one's edits."""
        kinds = {vars(kind).get("kind") for kind in type(settings).__mro__}
        return not self.scenes or not kinds.isdisjoint(self.scenes)

    def files(self) -> list[Path]:
        """Those that it reads."""
        return []

    def change_settings(self, settings: SceneSettings, level: float) -> SceneSettings:
        """Runs before the scene is built."""
        return settings

    def change_scene(self, scene: Scene, level: float) -> Scene:
        """Runs after it."""
        return scene

    def change_staged(self, scene: Scene, level: float, levels: tuple[float, float]) -> Scene:
        """Runs once the camera and the picture's size are known. `levels` is the whole range."""
        return scene

    def reference(self, edited: Scene, plain: Scene) -> Scene:
        """Where no level is neutral: what the edited scene is compared with."""
        return plain

    def check_reference(self, reference: Scene, level: float) -> None:
        """Raises `StimulusError` if held edits leave a reference that this level cannot have."""

    def still(self, scene: Scene) -> Scene:
        """A version whose key moment shows the edit."""
        return scene

    def amend_description(self, lines: list[str], settings: SceneSettings) -> list[str]:
        """The scene's description, without what this edit makes untrue at every level."""
        return lines

    def describe(self, scene: Scene) -> list[str]:
        """In words, what it chose where the settings are silent."""
        return []

    def scene_warnings(self, scene: Scene) -> list[str]:
        """What else than the edit may show in this scene, at an end of the range."""
        return []

    def reference_warnings(self, reference: Scene, before: Scene) -> list[str]:
        """What may look wrong in the reference as it is played. `before` is what the edit gets."""
        return []

    def comparison_warnings(self, scene: Scene, reference: Scene) -> list[str]:
        """Likewise, what only a comparison tells. Each goes on from "at level 2"."""
        return []

    @abstractmethod
    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """Named measurements that should each equal the level.

        They come from positions or pixels, never from a stored parameter.
        """


EDITS: Registry[Edit] = Registry(Edit, ("unit", "neutral", "limits"))


class Unedited(Edit):
    """Nothing is edited."""

    kind = ""
    unit = ""
    neutral = 0.0
    limits = (0.0, 0.0)

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        return {}
