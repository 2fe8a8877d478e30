"""The base class of tasks, with the default course of a trial."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ...stimuli.registry import Kind, Registry
from ..trials.condition import Condition
from ..trials.participant_io import ObserverCurves, Option, ParticipantIO, Question, numbered
from ..trials.random import generator
from ..trials.screen_text import Key, Label, Pages, Prose, fill
from ..trials.series import TrialSeries
from ..trials.trial import Response, Showing, Stimulus, Trial

_RATING_SD = 0.17  # the SD of a simulated observer's ratings, as a share of the scale


class Task(Kind):
    """A task's settings, and how a trial shows its stimuli and takes the answer."""

    has_outcome: ClassVar[bool] = True  # each answer is a 0 or a 1
    detects: ClassVar[bool] = True  # an answer is right or wrong, and a procedure can follow it
    takes_catches: ClassVar[bool] = True
    needs_edit: ClassVar[bool] = False
    shows_reference: ClassVar[bool] = False  # or can, where the edit asks for it
    pairs_conditions: ClassVar[bool] = False  # a trial shows stimuli of two conditions
    swappable: ClassVar[bool] = False  # no answer is tied to a side, so keys can be counterbalanced

    question: Prose
    answers: tuple[Label, ...]
    keys: tuple[Key, ...] = ()
    """The key of each answer; by default the arrows for two answers, or else 1, 2, 3 and so on."""
    instructions: Pages = ()
    """A page, or a list of pages. The keys are pictured under the last."""
    deadline: float | None = Field(None, ge=0.2, le=3600)
    """Seconds to answer in. A trial that misses it does not count, and is repeated later."""
    replays: int = Field(0, ge=0, le=100)
    """How often a participant may see a trial again before answering."""
    replay_key: Key = "r"
    """The key that replays the trial."""
    feedback: bool = False
    """Says after each answer whether it was right."""
    confidence: bool = False
    """Asks after each answer how sure the participant is."""
    catch_rate: float | None = Field(None, ge=0, le=0.5)
    """The share of this task's trials that are catch trials; by default the session's."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, words in (("answers", self.answers), ("keys", self.keys)):
            if len({word.casefold() for word in words}) < len(words):
                raise ValueError(f"two of the `{name}` are the same. Make them differ")
        if self.keys and len(self.keys) != len(self.labels):
            raise ValueError(f"there are {len(self.labels)} answers, so give as many `keys`")
        if self.replays and self.replay_key in self.answer_keys:
            raise ValueError(f"{self.replay_key!r} is an answer key too. Change `replay_key`")
        if self.feedback and not self.detects:
            raise ValueError(f"in {self.kind} no answer is right or wrong. Remove `feedback`")
        if self.catch_rate and not self.takes_catches:
            raise ValueError(f"{self.kind} has no catch trials. Remove `catch_rate`")
        return self

    @property
    def chance(self) -> float | None:
        """The probability of a correct guess; None unless the task is a forced choice."""
        return None

    @property
    def places(self) -> int:
        """The number of stimuli in a trial."""
        return 1

    @property
    def panels(self) -> int:
        """The number of stimuli that share the screen."""
        return 1

    @property
    def arrangements(self) -> int:
        """The number of ways to order a trial's stimuli. Each is used equally often."""
        return self.places

    @property
    def labels(self) -> tuple[str, ...]:
        """The answers as they are shown and recorded."""
        return self.answers

    @property
    def answer_keys(self) -> tuple[str, ...]:
        if self.keys:
            return self.keys
        digits = tuple(option.key for option in numbered(self.labels))
        return ("left", "right") if len(digits) == 2 else digits

    def suited_to(self, condition: Condition, peers: Sequence[Condition]) -> Self:
        """Return a copy with its defaults filled in for the condition.

        `peers` are the block's conditions that have this task.
        """
        return self.model_copy(update={"keys": self.answer_keys})

    def warnings(self) -> list[str]:
        """Return a warning for each setting that is valid, but probably a mistake."""
        return []

    def seconds(self, shown: float) -> float:
        """Estimate a trial's seconds, if a fixation cross and a stimulus take `shown`."""
        return shown * self.places / self.panels + 1 + self.confidence + self.feedback

    @abstractmethod
    def usual_instructions(self) -> str: ...

    def pages(self, swapped: bool) -> list[Question]:
        *first, last = self.instructions or [self.usual_instructions()]
        pages = [Question(text, style="page") for text in first]
        return [*pages, Question(last, style="page", legend=self._options(swapped))]

    def series(self, conditions: Sequence[Condition], seed: int) -> list[TrialSeries]:
        """Return new sequences of trials. Raise ValueError, with the fix, if there are none."""
        return [TrialSeries(c, track) for c in conditions for track in c.procedure.tracks(c.range)]

    def catch(self, stimulus: Stimulus) -> Stimulus:
        """Return a catch stimulus: one to which an attentive participant's answer is known."""
        # In a forced choice, two unedited stimuli would have no right answer.
        return stimulus.strongest() if self.chance else stimulus.reference()

    def right_outcome(self, stimulus: Stimulus) -> int | None:
        if not self.detects:
            return None
        return int(bool(self.chance) or stimulus.shown_level != stimulus.condition.edit.neutral)

    def stimuli(self, trial: Trial) -> list[Stimulus]:
        """Return the trial's stimuli, in the order of their positions."""
        return [trial.stimulus]

    def run(self, trial: Trial, io: ParticipantIO) -> Response:
        # A display measures the first edited stimulus in this list.
        own_first = sorted(self.stimuli(trial), key=lambda stimulus: stimulus != trial.stimulus)
        io.display.prepare(own_first, self.panels)
        order, shown, replay = self._order(io.swapped), [], 0

        def simulate(curves: ObserverCurves) -> int:
            random = generator(trial.seed, "observer", trial.number)
            return order.index(self.simulate(trial, curves, random))

        options, labels, target = self._options(io.swapped), self.labels, self._target(trial)
        while True:
            shown += self._show(trial, io, replay)
            again = (Option(io.words.replay, self.replay_key),) if replay < self.replays else ()
            answer = io.ask(
                Question(self.question, options, again, deadline=self.deadline, simulate=simulate)
            )
            if answer.choice != len(order):
                break
            replay += 1
        position = labels[target] if self._names_places else None
        course = answer.rt, tuple(shown), answer.device, position
        if answer.choice is None:
            return Response(None, None, *course)
        chosen = order[answer.choice]
        outcome = int(chosen == target) if self.has_outcome else None
        value = None if self.has_outcome else chosen + 1
        return Response(labels[chosen], outcome, *course, value)

    def ask_confidence(self, trial: Trial, io: ParticipantIO) -> int | None:
        """Ask for a confidence rating, and return it, counted from 1."""
        steps, shown = numbered(io.words.confidence_steps), trial.stimulus

        def simulate(curves: ObserverCurves) -> int:
            one = shown.condition.outcome_probability(
                curves(shown.condition), shown.shown_level, self.chance
            )
            random = generator(trial.seed, "confidence", trial.number)
            return simulated_rating(abs(2 * one - 1), len(steps), random)

        choice = io.ask(Question(io.words.confidence, steps, simulate=simulate)).choice
        return None if choice is None else choice + 1

    def simulate(self, trial: Trial, curves: ObserverCurves, random: np.random.Generator) -> int:
        """Return the index of the answer that an observer with these curves gives."""
        shown, target = trial.stimulus, self._target(trial)
        right = random.random() < shown.condition.outcome_probability(
            curves(shown.condition), shown.shown_level, self.chance
        )
        if right:
            return target
        others = [answer for answer in range(len(self.labels)) if answer != target]
        return others[random.integers(len(others))] if others[1:] else others[0]

    @property
    def _names_places(self) -> bool:
        """Whether each answer stands for one of the stimuli."""
        return False

    def _target(self, trial: Trial) -> int:
        """Return the index of the answer whose outcome is 1."""
        return trial.place % self.places if self._names_places else 1

    def _order(self, swapped: bool) -> list[int]:
        """Return the indices of the answers, from left to right."""
        return [*range(len(self.labels))][:: -1 if swapped and self.swappable else 1]

    def _options(self, swapped: bool) -> tuple[Option, ...]:
        return _on_keys(self.labels[:: -1 if swapped and self.swappable else 1], self.answer_keys)

    def _show(self, trial: Trial, io: ParticipantIO, replay: int) -> list[Showing]:
        stimuli, words = self.stimuli(trial), io.words
        if self.panels == len(stimuli):
            return [io.show(stimuli, fill(words.trial, number=trial.number), replay)]
        names = self.labels if self._names_places else range(1, len(stimuli) + 1)
        return [
            io.show([stimulus], fill(words.interval, number=trial.number, place=name), replay)
            for stimulus, name in zip(stimuli, names, strict=True)
        ]


@lru_cache
def _on_keys(labels: tuple[str, ...], keys: tuple[str, ...]) -> tuple[Option, ...]:
    return tuple(map(Option, labels, keys))


def simulated_rating(share: float, count: int, random: np.random.Generator) -> int:
    """Return a simulated observer's noisy rating of `share`, as a step from 0 to `count` - 1."""
    return int(np.clip(round((count - 1) * random.normal(share, _RATING_SD)), 0, count - 1))


TASKS: Registry[Task] = Registry(Task)
