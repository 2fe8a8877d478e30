"""The `adjustment` task."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..procedures.scale import RangeAxis
from ..trials.condition import Condition
from ..trials.participant_io import Answer, ObserverCurves, ParticipantIO, Question
from ..trials.random import generator
from ..trials.screen_text import Key, Label, Prose, fill
from ..trials.series import FixedTrack, TrialSeries
from ..trials.trial import Response, Showing, Stimulus, Trial
from .base import TASKS, Task

_LESS, _MORE, _DONE = range(3)
_TYPICAL_LOOPS = 6  # loops of the stimulus in a typical trial


@TASKS.register("adjustment")
class Adjustment(Task):
    """The stimulus loops, and the participant sets its level."""

    has_outcome = detects = takes_catches = False
    needs_edit = shows_reference = True

    question: Prose = "Set it so that it only just looks modified."
    """The text that is shown while the stimulus plays."""
    answers: tuple[Label, Label, Label] = ("less", "more", "done")
    """The labels of a step towards the first end of `range`, towards the second, and of done."""
    keys: tuple[Key, ...] = ("left", "right", "return")
    """The key of each answer."""
    steps: int = Field(20, ge=2, le=200)
    """The number of steps across the range. Listed levels, such as files, are one step each."""
    reference: bool = False
    """Shows the reference on its left. An edit that needs a comparison always does."""

    @model_validator(mode="after")
    def _loops_anyway(self) -> Self:
        if self.replays:
            raise ValueError("in adjustment the stimulus plays over and over. Remove `replays`")
        return self

    @property
    def places(self) -> int:
        return 1 + self.reference

    @property
    def panels(self) -> int:
        return self.places

    @property
    def arrangements(self) -> int:
        return 1

    def suited_to(self, condition: Condition, peers: Sequence[Condition]) -> Self:
        beside = self.reference or condition.edit.needs_comparison
        return super().suited_to(condition, peers).model_copy(update={"reference": beside})

    def seconds(self, shown: float) -> float:
        return super().seconds(_TYPICAL_LOOPS * shown)

    def usual_instructions(self) -> str:
        beside = " The one on its left is never modified." if self.reference else ""
        return (
            "An animation will play once, and then over and over while you change it a step at a "
            f"time.{beside} Confirm when you are content.\n\n{self.question}"
        )

    def levels(self, condition: Condition) -> list[float]:
        """Return the levels that can be set, from the range's first end to its second."""
        if condition.listed:
            return RangeAxis(condition.range, listed=condition.listed).choices
        spaced, grain = np.linspace(*condition.range, self.steps + 1), condition.edit.grain
        spaced = np.rint(spaced / grain) * grain if grain else spaced
        return list(dict.fromkeys((spaced.round(12) + 0.0).tolist()))

    def series(self, conditions: Sequence[Condition], seed: int) -> list[TrialSeries]:
        """Start each trial at random in an outer quarter, so that counting presses is no use."""
        found = []
        for condition in conditions:
            levels, tracks = self.levels(condition), condition.procedure.tracks(condition.range)
            repeats = round(tracks[0].remaining)
            random = generator(seed, f"starts of {condition.name}", 0)
            rising = (repeats + int(random.integers(2))) // 2
            for name, count, way in (
                ("ascending", rising, 1),
                ("descending", repeats - rising, -1),
            ):
                starts = random.choice(levels[::way][: len(levels) // 4 + 1], count).tolist()
                if count > 0:
                    found.append(TrialSeries(condition, FixedTrack(starts, name)))
        return found

    def stimuli(self, trial: Trial) -> list[Stimulus]:
        return self._beside(trial.stimulus)

    def run(self, trial: Trial, io: ParticipantIO) -> Response:
        io.display.prepare(self.stimuli(trial), self.panels)
        shown = [io.show(self.stimuli(trial), fill(io.words.trial, number=trial.number))]
        levels = self.levels(trial.stimulus.condition)
        index, answer = levels.index(trial.stimulus.level), Answer(_LESS)
        question = Question(self.question, self._options(False), deadline=self.deadline)
        while answer.choice in (_LESS, _MORE):
            playing = tuple(self._beside(replace(trial.stimulus, level=levels[index])))
            if not question.follows or playing != shown[-1].stimuli:
                shown.append(Showing(playing, shown[0].size, looped=True, after=answer.rt or 0.0))
            simulate = partial(self._next_step, trial, levels, index)
            answer = io.ask(replace(question, playing=playing, simulate=simulate))
            question = replace(question, follows=True)
            index += (answer.choice == _MORE) - (answer.choice == _LESS)
            index = min(max(index, 0), len(levels) - 1)
        if answer.choice is None:
            return Response(None, None, None, tuple(shown))
        label = self.labels[_DONE]
        return Response(label, None, answer.rt, tuple(shown), answer.device, value=levels[index])

    def _beside(self, stimulus: Stimulus) -> list[Stimulus]:
        return [stimulus.reference(), stimulus] if self.reference else [stimulus]

    def _next_step(
        self, trial: Trial, levels: list[float], index: int, curves: ObserverCurves
    ) -> int:
        """Step a simulated observer towards a level drawn from its curve, read as a CDF."""
        curve = curves(trial.stimulus.condition)
        random = generator(trial.seed, "observer", trial.number)
        wanted = random.normal(curve.pse, curve.jnd / NormalDist().inv_cdf(0.75))
        goal = int(np.argmin(np.abs(np.subtract(levels, wanted))))
        return _DONE if goal == index else _MORE if goal > index else _LESS
