"""The displays that open no window. Their clock is virtual: nothing waits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...experiments.study.display_settings import DisplaySettings
from ...experiments.trials.trial import Presentation, Stimulus
from ...stimuli.render.context import offscreen_renderer
from ...stimuli.scene import Scene
from .preload import Preloader

OFFSCREEN_SIZE = (640, 360)


class NoDisplay:
    """A display that builds and draws nothing."""

    _size, _settings = OFFSCREEN_SIZE, DisplaySettings()

    def describe(self) -> dict[str, Any]:
        return {"kind": "none"}

    def mark(self, label: str, at: float | None = None) -> None:
        pass

    def prepare(self, stimuli: Sequence[Stimulus], panels: int) -> None:
        pass

    def present(self, stimuli: Sequence[Stimulus], cue: str) -> Presentation:
        return Presentation()

    def panel(self, count: int) -> tuple[int, int]:
        return self._settings.panel(count, self._size)

    def picture(self, scene: Scene, size: tuple[int, int]) -> np.ndarray | None:
        return None


class Offscreen(NoDisplay):
    """A display that builds every stimulus, and draws it at its key event and its end."""

    def __init__(
        self, size: tuple[int, int] | None, settings: DisplaySettings | None = None
    ) -> None:
        """Start the renderer. With no screen, a size in degrees sets only the aspect ratio."""
        self._size, self._settings = size or OFFSCREEN_SIZE, settings or DisplaySettings()
        self.renderer = offscreen_renderer()
        self._preloader = Preloader(self.renderer, self.panel)

    def describe(self) -> dict[str, Any]:
        drawing = self.renderer.describe(self._settings.quality)
        return {"kind": "offscreen", "size": list(self._size), **drawing}

    def prepare(self, stimuli: Sequence[Stimulus], panels: int) -> None:
        self._preloader.announce(stimuli, panels)

    def present(self, stimuli: Sequence[Stimulus], cue: str) -> Presentation:
        staged = self._preloader.stage(stimuli)
        for scene in staged.scenes:
            for moment in (scene.key_time, scene.duration):
                self.renderer.image(scene, moment, self.panel(len(stimuli)))
        return Presentation(
            duration=staged.duration, distance_m=staged.distance_m, height_px=staged.height_px
        )

    def picture(self, scene: Scene, size: tuple[int, int]) -> np.ndarray:
        return self.renderer.image(scene, scene.key_time, size)
