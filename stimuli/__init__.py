"""What is shown: motion, characters, scenes, edits and their drawing."""

from .downloads import fetch
from .errors import StimulusError
from .inspection import inspect_file
from .motion.clip import Clip
from .motion.load import load_clip
from .scene import Scene

__all__ = ["Clip", "Scene", "StimulusError", "fetch", "inspect_file", "load_clip"]
