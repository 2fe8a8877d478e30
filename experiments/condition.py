"""A condition builds its stimulus at any level."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from ..stimuli.edits import Edit
from ..stimuli.registry import Settings
from ..stimuli.scene import Scene
from ..stimuli.scenes import SceneSettings, Stage
from .procedures import Procedure

Factors = dict[str, str | float]  # by the name of each one's column

WIDESCREEN = 16 / 9

_JND_IN_SIGMAS = 0.6744897501960817


class Expected(Settings):
    """An assumed observer, for simulation."""

    pse: float
    """The level that is noticed half the time; by default the middle of the range."""
    jnd: float = Field(gt=0)
    """Half the distance from 25% to 75% noticed; by default a tenth of the range."""
    lapse: float = Field(0, ge=0, lt=0.5)
    """The rate of wrong answers however clear the stimulus is."""


class Exemplar:
    """A scene, with the one stage that serves every condition in which it appears."""

    def __init__(self, settings: SceneSettings) -> None:
        self.settings = settings
        self._versions: list[tuple[Edit, float]] = []
        self._stages: dict[float, Stage] = {}

    def include(self, edit: Edit, levels: Iterable[float]) -> None:
        """Makes room on the stage for these versions."""
        self._versions += [(edit, level) for level in levels if (edit, level) not in self._versions]
        self._stages.clear()

    def stage(self, aspect: float) -> Stage:
        if aspect not in self._stages:
            scenes = (edit.apply(self.settings, level) for edit, level in self._versions)
            self._stages[aspect] = self.settings.stage(scenes, aspect)
        return self._stages[aspect]


@dataclass(frozen=True, eq=False)
class Condition:
    """One edit of one scene, over a range of levels."""

    name: str
    exemplars: tuple[Exemplar, ...]
    edit: Edit
    range: tuple[float, float]  # weakest, strongest
    procedure: Procedure
    expected: Expected
    factors: tuple[Factors, ...] = ({},)  # for each exemplar

    def __post_init__(self) -> None:
        for exemplar in self.exemplars:
            exemplar.include(self.edit, self.levels(3))

    @property
    def rising(self) -> bool:
        return self.range[1] > self.range[0]

    @property
    def varies(self) -> bool:
        """Whether anything is edited."""
        return self.range[0] != self.range[1]

    def chance_of_one(self, curve: Expected, level: float, chance: float | None) -> float:
        """An observer's probability of outcome 1. Where no guess is right, lapses go either way."""
        neutral, beyond = self.edit.neutral, level - curve.pse
        if min(self.range) < neutral < max(self.range):  # then either side is noticed alike
            beyond = abs(level - neutral) - abs(curve.pse - neutral)
        elif self.range[1] < self.range[0]:
            beyond = -beyond
        noticed = (1 + math.erf(beyond / curve.jnd * _JND_IN_SIGMAS / math.sqrt(2))) / 2
        guess = curve.lapse if chance is None else chance
        return guess + (1 - guess - curve.lapse) * noticed

    def levels(self, count: int) -> list[float]:
        """Evenly spaced over the range, with the neutral level; from low to high."""
        return sorted({*np.linspace(*self.range, count).round(12).tolist(), self.edit.neutral})

    def scene(self, level: float, *, exemplar: int = 1, aspect: float = WIDESCREEN) -> Scene:
        """The stimulus, for a picture that is `aspect` times as wide as it is high."""
        shown = self.exemplars[exemplar - 1]
        return shown.stage(aspect).set(self.edit.apply(shown.settings, level))
