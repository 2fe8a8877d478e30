"""The kinds of scene. Importing a module registers its scene."""

from . import clip, throw
from .base import SCENES, SceneSettings, Stage

__all__ = ["SCENES", "SceneSettings", "Stage", "clip", "throw"]
