"""What a session needs of any display, besides showing trials."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ...stimuli.scene import Scene, Size

Progress = Callable[[int, int], None]


class Screen(Protocol):
    """The part of a display that a session's records need."""

    def describe(self) -> dict[str, Any]: ...

    def panel(self, count: int) -> Size: ...

    def picture(self, scene: Scene, size: Size) -> np.ndarray | None:
        """Draw the scene at its key event, or return None if this display cannot draw."""
        ...
