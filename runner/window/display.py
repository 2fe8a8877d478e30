"""Shows a study's stimuli, questions and pages in the window."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ...experiments.checks.fonts import Fonts
from ...experiments.trials.participant_io import Question
from ...experiments.trials.screen_text import Words
from ...experiments.trials.trial import Presentation, Stimulus
from ...stimuli.scene import Scene, Size
from .page_layout import Box, PageImage, PageLayout
from .text import TextRenderer
from .window import Window

_POLL = 0.0005  # seconds
_MIN_FRAME_SECONDS = 1 / 120  # where flips do not wait for the screen
_CACHED_PAGES = 12  # sheets; enough for the questions that come in every trial


@dataclass(frozen=True)
class _Uploaded:
    image: Any  # PsychoPy's; None for a blank sheet
    buttons: Sequence[Box]

    def draw(self) -> None:
        if self.image:
            self.image.draw()


class WindowDisplay:
    """A display in the window, which can also show questions."""

    def __init__(self, window: Window, words: Words, fonts: Fonts) -> None:
        self.window = window
        self._layout = PageLayout(TextRenderer(fonts), words, window.size)
        self._sheet = lru_cache(_CACHED_PAGES)(
            lambda *looks: self._upload(self._layout.sheet(*looks))
        )
        self._shown = _Uploaded(None, ())
        self._scenes: dict[Stimulus, Scene] = {}
        self._playing: list[Scene] = []
        self._moment = 0.0

    def prepare(self, stimuli: Sequence[Stimulus], panels: int) -> None:
        self.window.prepare(stimuli, panels)

    def panel(self, count: int) -> Size:
        return self.window.panel(count)

    def mark(self, label: str) -> None:
        self.window.mark(label)

    def present(self, stimuli: Sequence[Stimulus], cue: str) -> Presentation:
        self.window.show_pointer(False)
        lettered = self._upload(self._layout.cue(cue))
        lettered.draw()  # it appears with the cross
        return self.window.present(stimuli)

    def put(self, question: Question) -> float:
        """Show a question, and return the time at which it appeared."""
        looks = replace(question, playing=(), follows=False, simulate=Question.simulate)
        self._shown = self._sheet(looks, bool(question.playing))
        size, known = self.panel(len(question.playing) or 1), self._scenes
        self._scenes = {one: known.get(one) or one.scene(size) for one in question.playing}
        self._playing = [self._scenes[stimulus] for stimulus in question.playing]
        for scene in self._playing:
            self.window.renderer.prepare(scene, size)
        if not question.follows:
            self._moment = 0.0
        return self._frame()

    def wait(self) -> None:
        """Sleep briefly, or show the next frame if stimuli are playing."""
        if not self._playing:
            return time.sleep(_POLL)
        last = self.window.onset
        time.sleep(
            0 if self.window.rate else max(last + _MIN_FRAME_SECONDS - time.perf_counter(), 0)
        )
        duration = max(scene.duration for scene in self._playing)
        self._moment = (self._moment + self._frame() - last) % duration
        return None

    def button_at(self, position: tuple[float, float]) -> int | None:
        """Return the index of the choice at a position (window heights from the centre, Y up)."""
        width, height = self.window.size
        x, y = width / 2 + position[0] * height, height / 2 - position[1] * height
        for index, (left, top, right, bottom) in enumerate(self._shown.buttons):
            if left <= x <= right and top <= y <= bottom:
                return index
        return None

    def _frame(self) -> float:
        if self._playing:
            self.window.draw(self._playing, self._moment)
        self._shown.draw()
        return self.window.flip()

    def _upload(self, sheet: PageImage) -> _Uploaded:
        from psychopy.visual.image import ImageStim

        if not (box := sheet.picture.getbbox()):
            return _Uploaded(None, sheet.buttons)
        (left, top, right, bottom), (width, height) = box, self.window.size
        image = ImageStim(
            self.window.handle,
            sheet.picture.crop(box),
            units="height",
            pos=((left + right - width) / 2 / height, (height - top - bottom) / 2 / height),
            size=((right - left) / height, (bottom - top) / height),
            autoLog=False,
        )
        return _Uploaded(image, sheet.buttons)
