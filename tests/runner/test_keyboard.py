import time

import pytest

from limen.experiments.tasks import Question
from limen.runner.keyboard import Keyboard


class Window:
    """Keys at given seconds from the question's onset, on a clock that only sleeping moves."""

    onset = now = 100.0

    def __init__(self, presses):
        self.presses = presses

    def sleep(self, seconds):
        self.now += seconds

    def poll(self):
        due = [at for at in self.presses if self.onset + at <= self.now]
        return [self.presses.pop(at) for at in due]


@pytest.mark.parametrize("other", [{}, {-1: "left"}, {0.001: "left"}, {0.3: "x"}])
def test_answer_is_the_first_right_key_that_can_be_a_reaction(monkeypatch, other):
    window = Window(other | {0.5: "right", 0.6: "left"})
    monkeypatch.setattr(time, "perf_counter", lambda: window.now)
    monkeypatch.setattr(time, "sleep", window.sleep)
    question = Question("?", ("a", "b"), ("left", "right"), None, None)
    assert Keyboard(window).answer(question) == (1, pytest.approx(0.5, abs=0.001))
