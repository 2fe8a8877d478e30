"""The `2afc` and `n-afc` tasks."""

from pydantic import Field

from ..trials.screen_text import Prose
from .base import TASKS
from .multi_stimulus import ForcedChoiceTask


@TASKS.register("2afc")
class TwoAlternatives(ForcedChoiceTask):
    """The reference and the edited stimulus: which is the edited one?"""

    question: Prose = "Which animation was modified?"
    """It has to ask for the edited stimulus, since picking that is outcome 1."""


@TASKS.register("n-afc")
class Alternatives(TwoAlternatives):
    """The edited stimulus among several references: which is it?"""

    alternatives: int = Field(3, ge=2, le=6)
    """The number of stimuli in a trial; at most 4 side by side."""

    @property
    def places(self) -> int:
        return self.alternatives
