"""The scene in which one person pushes another."""

from . import scene

__all__ = ["scene"]  # importing it registers the scene
