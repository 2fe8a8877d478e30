"""What is shown: motion, characters, scenes, edits and their drawing."""

from .errors import StimulusError
from .motion.clip import Clip
from .motion.load import load_clip
from .scene import Scene

__all__ = ["Clip", "Scene", "StimulusError", "load_clip"]
