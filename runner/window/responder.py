"""A person at the window's keyboard and mouse."""

import math
import time
from collections import deque

from ...experiments.study.session_design import SessionSettings
from ...experiments.trials.participant_io import Answer, Question
from .display import WindowDisplay
from .input import Press

# Nobody reacts this fast, so an earlier press was on its way before the screen changed.
MIN_REACTION_TIME = 0.1

_DOUBLE_CLICK = (0.5, 0.02)  # seconds and heights, within which a second click is part of the first
_ALIKE = {"num_enter": "return"} | {f"num_{digit}": str(digit) for digit in range(10)}


class HumanResponder:
    """A responder that reads a person's presses. A held key counts once, when it went down."""

    def __init__(self, pages: WindowDisplay, settings: SessionSettings) -> None:
        self._pages, self._window, self._settings = pages, pages.window, settings
        self._presses: deque[Press] = deque()
        self._onset = 0.0
        self._paused = False
        self._last = Press("", -math.inf)  # that was an answer

    def answer(self, question: Question) -> Answer:
        self._window.show_pointer(self._settings.mouse and bool(question.choices))
        onset = self._pages.put(question)
        if not question.follows:
            self._onset = onset
            self._window.mark("question" if question.options else "page", onset)
        deadline = math.inf if question.deadline is None else question.deadline
        while True:
            late = time.perf_counter() - self._onset >= deadline  # a press before that still counts
            self._listen()
            while self._presses:
                press = self._presses.popleft()
                rt, choice = press.time - self._onset, self._choice(press, question)
                if self._is_second_click(press) and not question.follows:
                    continue
                if choice is not None and MIN_REACTION_TIME <= rt <= deadline:
                    self._last = press
                    self._window.mark("response", press.time)
                    return Answer(choice, round(rt, 4), "mouse" if press.position else "keyboard")
            if late:
                return Answer(None)
            self._pages.wait()

    def wait_if_paused(self, notice: Question) -> float | None:
        self._listen()
        if not self._paused:
            return None
        start = self._pages.put(notice)
        while self._paused:
            self._pages.wait()
            self._listen()
        return round(time.perf_counter() - start, 1)

    def _listen(self) -> None:
        for press in self._window.poll():
            if press.name == self._settings.pause_key:
                self._paused = not self._paused
            else:
                self._presses.append(press)

    def _is_second_click(self, press: Press) -> bool:
        """Whether it ends a double click, which would answer what the first click brought up."""
        last, (seconds, heights) = self._last, _DOUBLE_CLICK
        if not (press.position and last.position):
            return False
        return (
            press.time - last.time < seconds and math.dist(press.position, last.position) < heights
        )

    def _choice(self, press: Press, question: Question) -> int | None:
        if press.position:
            clicked = self._settings.mouse and press.name == "mouse_left"
            return self._pages.button_at(press.position) if clicked else None
        keys = [option.key for option in question.choices]
        # By what it typed too: on a French keyboard, a digit is another key with Shift.
        names = (press.name, _ALIKE.get(press.name), press.text)
        return next((keys.index(name) for name in names if name in keys), None)
