"""What a session needs of any display, besides showing trials."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ...stimuli.scene import Scene, Size

Progress = Callable[[int, int], None]


class Screen(Protocol):
    """What a session's records need of its display."""

    def describe(self) -> dict[str, Any]: ...

    def panel(self, count: int) -> Size: ...

    def picture(self, scene: Scene, size: Size) -> np.ndarray | None:
        """The scene at its key event, if this display can draw."""
        ...
