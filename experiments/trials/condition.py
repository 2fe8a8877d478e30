"""A condition, which builds its stimulus at any level, and the exemplars that it shows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np
from pydantic import Field

from ...stimuli.edits import Edit
from ...stimuli.edits.combination import Builder, Combination, EditStep
from ...stimuli.quality import FULL
from ...stimuli.registry import Settings
from ...stimuli.scene import DEFAULT_SIZE, Scene, Size
from ...stimuli.scenes import SceneSettings, Stage
from ...stimuli.scenes.shared_stage import prepare_together, shared_camera, with_camera
from ..procedures import Procedure

Factors = dict[str, str | float]  # by the name of each one's column

_JND_IN_SIGMAS = 0.6744897501960817


class Expected(Settings):
    """An assumed observer, for simulation."""

    pse: float
    """The level that is noticed half the time; by default the middle of the range."""
    jnd: float = Field(gt=0)
    """Half the distance from 25% to 75% noticed; by default a tenth of the range."""
    lapse: float = Field(0, ge=0, lt=0.5)
    """The rate of wrong answers to a clearly noticeable stimulus."""


class Exemplar:
    """A scene, with the one stage that serves every condition in which it appears."""

    def __init__(self, settings: SceneSettings) -> None:
        self.written = settings  # as the study gives them
        self.comparison: ComparedExemplars | None = None
        self.quality = FULL  # until its study says otherwise
        self._versions: list[Combination] = []
        self._stages: dict[float, Stage] = {}

    @property
    def settings(self) -> SceneSettings:
        """The settings to build from. In a comparison, the first use reads all its files."""
        return self.comparison.settings(self) if self.comparison else self.written

    def include(self, versions: Iterable[Combination]) -> None:
        """Add versions that the stage has to be large enough for."""
        self._versions += [version for version in versions if version not in self._versions]
        self._stages.clear()

    def variants(self) -> Iterator[Scene]:
        """Build, one by one, the versions that the stage has to hold."""
        return map(self._built, self._versions)

    def stage(self, size: Size) -> Stage:
        aspect = size[0] / size[1]
        return self.comparison.stage(self, aspect) if self.comparison else self.own_stage(aspect)

    def own_stage(self, aspect: float) -> Stage:
        """Return the stage that is fitted to this scene alone."""
        if aspect not in self._stages:
            self._stages[aspect] = self.settings.stage(self.variants(), aspect)
        return self._stages[aspect]

    def scene(self, edits: Combination, size: Size) -> Scene:
        staged = self.stage(size).set(self._built(edits))
        return edits.finish(replace(staged, size=size, quality=self.quality))

    def builder(self, size: Size) -> Builder:
        """Return a function that builds and caches this exemplar's scenes."""
        return cache(partial(self.scene, size=size))

    def _built(self, edits: Combination) -> Scene:
        """Build the scene. Only references are cached, since every trial may need one."""
        unedited = all(step.level == step.edit.neutral for step in edits.steps if step.range)
        return _cached_reference(self, edits) if unedited else edits.build(self.settings)


class ComparedExemplars:
    """Exemplars that are compared with each other, and so share one unit, floor and camera."""

    def __init__(self, exemplars: list[Exemplar], *, in_pairs: bool) -> None:
        self._exemplars, self._in_pairs = exemplars, in_pairs
        self._stages: dict[tuple[Exemplar, float], Stage] = {}

    def settings(self, exemplar: Exemplar) -> SceneSettings:
        return self._prepared[0][exemplar]

    def stage(self, exemplar: Exemplar, aspect: float) -> Stage:
        if not (view := self._prepared[1].get(exemplar)):
            return exemplar.own_stage(aspect)
        if (exemplar, aspect) not in self._stages:
            scenes, stages = [one.settings for one in view], [one.own_stage(aspect) for one in view]
            camera = shared_camera(scenes, stages, [one.variants for one in view], aspect)
            for one, scene, stage in zip(view, scenes, stages, strict=True):
                self._stages[one, aspect] = with_camera(scene, stage, camera)
        return self._stages[exemplar, aspect]

    @cached_property
    def _prepared(self) -> tuple[dict[Exemplar, SceneSettings], dict[Exemplar, list[Exemplar]]]:
        """Each exemplar's settings, and the exemplars with which it shares a camera."""
        written = [exemplar.written for exemplar in self._exemplars]
        scenes, indices = prepare_together(written, related_only=not self._in_pairs)
        views = [[self._exemplars[index] for index in view] for view in indices]
        return (
            dict(zip(self._exemplars, scenes, strict=True)),
            {exemplar: view for view in views for exemplar in view},
        )


@lru_cache(32)
def _cached_reference(exemplar: Exemplar, edits: Combination) -> Scene:
    return edits.build(exemplar.settings)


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
    held: tuple[EditStep, ...] = ()  # at every level, and in the reference
    place: str = ""  # where it was written, for messages

    def __post_init__(self) -> None:
        for exemplar in self.exemplars:
            exemplar.include(map(self.edits, self.levels(3)))

    @property
    def rising(self) -> bool:
        return self.range[1] > self.range[0]

    @property
    def varies(self) -> bool:
        """Whether the range holds more than one level."""
        return self.range[0] != self.range[1]

    @cached_property
    def listed(self) -> tuple[float, ...]:
        """The only levels that it can show, from low to high; empty if it can show any."""
        return common_levels(self.edit, self.exemplars)

    @property
    def all_edits(self) -> list[Edit]:
        """The held edits, then the edit that varies."""
        return [*(step.edit for step in self.held), self.edit]

    @property
    def simplifies(self) -> bool:
        """Whether any of its edits, held or not, changes the representation."""
        return any(edit.representation for edit in self.all_edits)

    @property
    def synthetic(self) -> bool:
        """Whether any of the motion that it shows is synthetic, rather than captured."""
        replaced = any(edit.replaces_motion for edit in self.all_edits)
        return not replaced and any(one.settings.build().synthetic for one in self.exemplars)

    def exemplars_against(self, other: "Condition") -> int:
        """Count the exemplars that it shows in pairs with the other condition.

        Exemplar k meets exemplar k, so those beyond the other's last are left out. But a condition
        with one exemplar is a standard, which meets them all.
        """
        own, theirs = len(self.exemplars), len(other.exemplars)
        return own if theirs == 1 else min(own, theirs)

    def step(self, level: float) -> EditStep:
        return EditStep(self.edit, level, self.range)

    def edits(self, level: float) -> Combination:
        return Combination((*self.held, self.step(level)))

    def describe(self, exemplar: Exemplar) -> list[str]:
        """Return lines that describe the exemplar's scene, and what the edits chose."""
        edits, lines = self.edits(self.range[0]), exemplar.settings.describe()
        for step in edits.steps:
            lines = step.edit.amend_description(lines, exemplar.settings)
            if type(step.edit).describe is not Edit.describe:  # else no scene need be built
                lines = [*lines, *step.edit.describe(edits.up_to(step).build(exemplar.settings))]
        return lines

    def outcome_probability(
        self, curve: Expected, level: float | None, chance: float | None
    ) -> float:
        """Return the probability of outcome 1 for an observer with that curve.

        If `chance` is None, no answer is right by guessing, and lapses go either way.
        """
        guess = curve.lapse if chance is None else chance
        if level is None:  # the reference of an edit with no neutral level
            return guess
        neutral, beyond = self.edit.origin, level - curve.pse
        if min(self.range) < neutral < max(self.range):  # then either side is noticed alike
            beyond = abs(level - neutral) - abs(curve.pse - neutral)
        elif self.range[1] < self.range[0]:
            beyond = -beyond
        noticed = (1 + math.erf(beyond / curve.jnd * _JND_IN_SIGMAS / math.sqrt(2))) / 2
        return guess + (1 - guess - curve.lapse) * noticed

    def levels(self, count: int) -> list[float]:
        """Return evenly spaced levels over the range, and the neutral one, sorted."""
        spaced, grain, neutral = np.linspace(*self.range, count), self.edit.grain, self.edit.neutral
        spaced = np.rint(spaced / grain) * grain if grain else spaced
        if self.listed:
            listed = np.array(self.listed)
            spaced = listed[np.abs(listed - spaced[:, None]).argmin(axis=1)]
        return sorted({*spaced.round(12).tolist(), *([] if neutral is None else [neutral])})

    def scene(self, level: float, *, exemplar: int = 1, size: Size = DEFAULT_SIZE) -> Scene:
        """Build the stimulus at that level, for a picture of `size` pixels."""
        return self.exemplars[exemplar - 1].scene(self.edits(level), size)

    def reference(
        self, level: float | None = None, *, exemplar: int = 1, size: Size = DEFAULT_SIZE
    ) -> Scene:
        """Build the reference for the stimulus at that level, by default the weakest."""
        level = self.range[0] if level is None else level
        return self.edits(level).reference(
            self.step(level), self.exemplars[exemplar - 1].builder(size)
        )


def common_levels(edit: Edit, exemplars: Iterable[Exemplar]) -> tuple[float, ...]:
    """Return the levels that the edit lists for every exemplar, sorted."""
    return tuple(sorted(set.intersection(*({*edit.listed_levels(e.written)} for e in exemplars))))
