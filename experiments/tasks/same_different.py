"""The `same-different` task."""

from dataclasses import replace

from pydantic import Field

from ..trials.participant_io import ParticipantIO
from ..trials.screen_text import Label, Prose
from ..trials.trial import Response, Trial
from .base import TASKS
from .multi_stimulus import MultiStimulusTask


@TASKS.register("same-different")
class SameDifferent(MultiStimulusTask):
    """The reference, with the edited stimulus or with itself: are they the same?"""

    swappable = True

    question: Prose = "Were the two animations the same or different?"
    """The question that is asked when both stimuli have ended."""
    answers: tuple[Label, Label] = ("same", "different")
    """The second answer is outcome 1."""
    catch_rate: float | None = Field(0.5, gt=0, le=0.5)
    """The share of pairs that are the same. They are its catch trials."""

    def run(self, trial: Trial, io: ParticipantIO) -> Response:
        place = None if trial.stimulus.unedited else self.place_names[trial.place]
        return replace(super().run(trial, io), position=place)
