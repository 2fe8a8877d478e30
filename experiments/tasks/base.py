"""What every task provides, and the display and responder that it works through."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Protocol, Self

from pydantic import StringConstraints, model_validator

from ...stimuli.registry import Kind, Registry
from ..condition import Condition
from ..trial import Response, Stimulus, Trial
from .keys import Key, key_cap

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1500)]


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]
    keys: tuple[str, ...]
    # For a simulated observer, which has no eyes:
    trial: Trial
    target: int  # the answer whose outcome is 1
    chance: float | None


class Display(Protocol):
    def present(self, stimuli: Sequence[Stimulus], cue: str) -> int:
        """A fixation cross over the cue, then the stimuli together. Gives the frames dropped."""
        ...

    def ask(self, question: Question) -> None:
        """Puts the question up, and returns at once."""
        ...


class Responder(Protocol):
    def answer(self, question: Question) -> tuple[int, float | None]:
        """Which answer, and the seconds from the question's onset."""
        ...


class Task(Kind):
    chance: ClassVar[float | None] = None  # the rate of guessing right
    places: ClassVar[int] = 1  # stimuli in a trial, any of which may be the edited one

    question: Prose
    answers: tuple[Label, Label]
    keys: tuple[Key, Key] = ("left", "right")
    """The key of each answer."""
    instructions: Prose | None = None
    """The first page's text; the keys are listed under it."""

    @model_validator(mode="after")
    def _told_apart(self) -> Self:
        for name, pair in (("answers", self.answers), ("keys", self.keys)):
            if pair[0].casefold() == pair[1].casefold():
                raise ValueError(f"both `{name}` are {pair[0]!r}. Make them differ")
        return self

    @property
    def panels(self) -> int:
        """How many stimuli share the screen."""
        return 1

    @property
    def labels(self) -> tuple[str, str]:
        """The answers as they are shown and recorded."""
        return self.answers

    def warnings(self) -> list[str]:
        """Settings that are valid, but unlikely to be meant."""
        return []

    @abstractmethod
    def usual_instructions(self) -> str: ...

    @abstractmethod
    def catch_level(self, condition: Condition) -> float:
        """A level at which an attentive participant's answer is known."""

    @abstractmethod
    def run(self, trial: Trial, display: Display, responder: Responder) -> Response: ...

    def first_page(self) -> str:
        keys = (f"{key_cap(k)}  {a}" for k, a in zip(self.keys, self.labels, strict=True))
        return f"{self.instructions or self.usual_instructions()}\n\n{(' ' * 12).join(keys)}"

    def _ask(
        self, trial: Trial, target: int, display: Display, responder: Responder
    ) -> tuple[str, int, float | None]:
        """The answer's label, its outcome, and the response time."""
        question = Question(self.question, self.labels, self.keys, trial, target, self.chance)
        display.ask(question)
        chosen, rt = responder.answer(question)
        return self.labels[chosen], int(chosen == target), rt


TASKS: Registry[Task] = Registry()
