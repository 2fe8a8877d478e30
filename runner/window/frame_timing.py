"""Keeps a stimulus to the clock, whatever the screen's rate and however late a frame is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import linear_regression, median

ASSUMED_RATE = 60.0  # where the screen does not pace the frames

_MEASURING_SECONDS = 1.0
_FOLLOW = 0.05  # the share of each flip's error by which the expected refreshes move


@dataclass(frozen=True)
class PlayedFrames:
    """The timing of one stimulus's frames."""

    flips: list[float]  # when each frame appeared
    end: float  # when the last one was replaced
    dropped: int  # refreshes at which no new frame was ready
    moments: list[float]  # the time in the stimulus that each frame showed


@dataclass(frozen=True)
class FrameTimer:
    """A clock and a screen, which together pace frames."""

    now: Callable[[], float]
    sleep: Callable[[float], None]
    flip: Callable[[], float]  # shows what was drawn, and gives the time at which it did

    def measure_rate(self) -> float | None:
        """Return the screen's refresh rate, or None if flips do not wait for it."""
        period = median(self._intervals(12))
        # A pause within a frame costs nothing where flips wait, and its whole length elsewhere.
        if period < 1 / 1000 or abs(median(self._intervals(12, 0.3 * period)) / period - 1) > 0.1:
            return None
        intervals = self._intervals(max(round(_MEASURING_SECONDS / period), 12))
        period = median(intervals)
        refreshes = [max(round(interval / period), 1) for interval in intervals]
        errors = [abs(i / period - count) for i, count in zip(intervals, refreshes, strict=True)]
        if sum(error > 0.15 for error in errors) > 0.25 * len(errors):
            return None  # a busy computer passed the test above by chance
        return 1 / linear_regression([*accumulate(refreshes)], [*accumulate(intervals)]).slope

    def play(
        self,
        draw: Callable[[float], None],
        duration: float,
        rate: float | None,
        wait: Callable[[], None] = lambda: None,
    ) -> PlayedFrames:
        """Show frames until `duration` is up, and then an empty one.

        `wait` comes between drawing the first frame and showing it, so that the onset does not
        depend on how long that takes to draw.
        """
        period = 1 / (rate or ASSUMED_RATE)
        frames, frame = max(round(duration / period), 1), 0
        draw(0.0)
        wait()
        flips, moments = [start := self.flip()], [0.0]
        while True:
            # Each pose is the one that is due at the next refresh.
            frame = max(frame + 1, math.ceil((self.now() - start) / period))
            moment = frame * period
            if frame < frames:
                draw(moment)
            if rate is None:
                self.sleep(max(start + min(frame, frames) * period - self.now(), 0))
            shown = self.flip()
            refresh = round((shown - start) / period)
            if frame >= frames:
                return PlayedFrames(flips, shown, max(refresh, frames) - len(flips), moments)
            flips.append(shown)
            moments.append(moment)
            frame = max(frame, refresh)
            if rate:  # or a small error in the rate would add up to a dropped frame
                start += _FOLLOW * (shown - start - refresh * period)

    def _intervals(self, count: int, pause: float = 0) -> list[float]:
        flips = []
        for _ in range(count + 4):  # a driver may take the first few without waiting
            self.sleep(pause)
            flips.append(self.flip())
        return [later - earlier for earlier, later in pairwise(flips[3:])]
