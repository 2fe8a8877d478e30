"""The procedures that choose levels. Importing a module registers its procedure."""

from . import constant, staircase
from .base import PROCEDURES, Procedure, Track

__all__ = ["PROCEDURES", "Procedure", "Track", "constant", "staircase"]
