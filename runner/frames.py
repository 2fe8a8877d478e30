"""Keeps a stimulus to the clock, whatever the screen's rate and however late a frame is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

ASSUMED_RATE = 60.0  # where the screen does not pace the frames


@dataclass(frozen=True)
class Timing:
    now: Callable[[], float]
    sleep: Callable[[float], None]
    flip: Callable[[], float]  # shows what was drawn, and gives the time at which it did

    def measure_rate(self) -> float | None:
        """The screen's refresh rate, or None if flips do not wait for it."""

        def interval(pause: float) -> float:
            flips = []
            for _ in range(16):
                self.sleep(pause)
                flips.append(self.flip())
            return median(b - a for a, b in pairwise(flips[3:]))

        period = interval(0)
        # A pause within a frame costs nothing where flips wait, and its whole length elsewhere.
        synced = period > 1 / 1000 and abs(interval(0.3 * period) - period) < 0.05 * period
        return 1 / period if synced else None

    def play(self, draw: Callable[[float], None], duration: float, rate: float | None) -> int:
        """Shows frames until `duration` is up, and gives the number of refreshes missed."""
        period = 1 / (rate or ASSUMED_RATE)
        draw(0.0)
        start, shown = self.flip(), 1
        frames, frame = max(round(duration / period), 1), 0
        # Each pose is the one that is due at the next refresh.
        while (frame := max(frame + 1, math.ceil((self.now() - start) / period))) < frames:
            draw(frame * period)
            if rate is None:
                self.sleep(max(start + frame * period - self.now(), 0))
            frame = max(frame, round((self.flip() - start) / period))
            shown += 1
        return frames - shown
