import math

import pytest

from limen.runner.frames import Timing


class Screen:
    """A clock, and flips that wait for the next refresh."""

    def __init__(self, rate):
        self.rate, self.now = rate, 0.0
        self.timing = Timing(lambda: self.now, self.sleep, self.flip)

    def sleep(self, seconds):
        self.now += seconds

    def flip(self):
        self.now += 0.002
        if self.rate:
            self.now = math.ceil(self.now * self.rate) / self.rate
        return self.now


@pytest.mark.parametrize("rate", [60, 120, 144, None])
def test_rate_is_measured_and_a_clip_keeps_its_length(rate):
    screen, poses = Screen(rate), []
    assert screen.timing.measure_rate() == pytest.approx(rate)
    start = screen.now
    assert screen.timing.play(poses.append, 2.0, rate) == 0
    period = 1 / (rate or 60)
    assert poses == pytest.approx([frame * period for frame in range(round(2 / period))])
    assert screen.now - start == pytest.approx(2.0, abs=period)


@pytest.mark.parametrize(("rate", "missed"), [(60, 3), (120, 6)])
def test_late_frames_are_counted_and_do_not_stretch_the_clip(rate, missed):
    screen, poses = Screen(rate), []

    def draw(moment):
        poses.append((moment, screen.now))
        screen.sleep(0.05 * (len(poses) == 30))

    assert screen.timing.play(draw, 2.0, rate) == missed
    assert len(poses) == 2 * rate - missed
    assert screen.now == pytest.approx(2.0)
    assert all(moment == pytest.approx(clock) for moment, clock in poses)
