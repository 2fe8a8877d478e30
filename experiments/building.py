"""Builds what a study shows, and collects the faults that only building can find."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from ..stimuli.errors import StimulusError, plugin_fault
from .condition import Condition, Exemplar

T = TypeVar("T")


def place_of(condition: Condition) -> str:
    return f"{condition.place}{', ' * bool(condition.place)}condition {condition.name!r}"


class BuildFaults:
    """Each is told once, at the scene or the condition that causes it."""

    def __init__(self, scenes: Mapping[Exemplar, str]) -> None:
        self._scenes = scenes
        self._own: dict[str, str] = {}  # the place of each fault
        self._shared: dict[str, str] = {}  # of a stage, which any of its conditions may have spoilt

    def attempt(self, condition: Condition, build: Callable[[], T]) -> T | None:
        """None if there is a fault, which is then on record."""
        try:
            return build()
        except Exception as error:
            place = place_of(condition)
            self._shared.setdefault(_message(error), place)
        for exemplar in condition.exemplars:
            if self.try_scene(exemplar, place):
                ends = (
                    partial(condition.edits(x).build, exemplar.written) for x in condition.levels(3)
                )
                all(self._try(end, place) for end in ends)  # up to its first fault
        return None

    def try_scene(self, exemplar: Exemplar, place: str = "") -> bool:
        return self._try(exemplar.written.build, self._scenes.get(exemplar, place))

    def _try(self, build: Callable[[], object], place: str) -> bool:
        try:
            build()
        except Exception as error:
            self._own.setdefault(_message(error), place)
            return False
        return True

    def lines(self) -> list[str]:
        return [f"{place}: {fault}" for fault, place in (self._shared | self._own).items()]


def _message(error: Exception) -> str:
    if fault := str(error) if isinstance(error, StimulusError) else plugin_fault(error):
        return fault
    raise error
