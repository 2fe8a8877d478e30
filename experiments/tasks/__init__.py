"""The tasks that a participant can be set. Importing a module registers its task."""

from . import rating, two_afc, yes_no
from .base import TASKS, Display, Question, Responder, Task

__all__ = ["TASKS", "Display", "Question", "Responder", "Task", "rating", "two_afc", "yes_no"]
