"""`load_study`: from a study file or a preset's name to a `Study`."""

import json
from os import PathLike
from typing import Annotated

from pydantic import AfterValidator

from ..stimuli.edits import EDITS, Edit
from ..stimuli.registry import Settings
from ..stimuli.scenes import SCENES
from .condition import Condition, Exemplar, Expected
from .presets import find_study
from .procedures import PROCEDURES, Procedure
from .study import FORMAT, DisplaySettings, SessionSettings, Study
from .tasks import TASKS, Task
from .tasks.base import Label
from .toml_file import Place, Table, TomlFile

MOST_CONDITIONS = 200
MOST_EXEMPLARS = 100

_TOP_KEYS = ("format", "name", "task", "procedure", "session", "display", "condition")
_CONDITION_KEYS = ("name", "scene", "exemplars", "edit", "range", "expected", "procedure")


def _on_one_line(name: str) -> str:
    if any(character < " " for character in name):
        raise ValueError("a name has to be on one line, with no tabs")
    return name


class _Named(Settings):
    name: Annotated[Label, AfterValidator(_on_one_line)]


class _Ranged(Settings):
    range: tuple[float, float]


def load_study(path: str | PathLike[str]) -> Study:
    """Reads a study file, or the preset of that name.

    Raises:
        StudyError: With every fault in the file's settings. `check_study` finds those that only
            building the stimuli can show.
    """
    file = TomlFile(*find_study(path))
    top = file.top
    version, place = top.pop("format", (FORMAT, ()))
    if version not in (FORMAT, str(FORMAT)):
        file.fault(place, f"this limen reads format {FORMAT}, not {version!r}. Upgrade limen")
        file.raise_faults()
    named = file.settings(_Named, _only(top, "name"), ())
    tasks: Table = {"kind": ("yes-no", ())} | file.take(top, "task")
    task = file.settings(file.kind(TASKS, tasks, ("task",)), tasks, ("task",))
    session = file.settings(SessionSettings, file.take(top, "session"), ("session",))
    display = file.settings(DisplaySettings, file.take(top, "display"), ("display",))
    reader = _ConditionReader(file, task, file.take(top, "procedure"))
    conditions = [reader.read(*found) for found in _tables(file, top, "condition", MOST_CONDITIONS)]
    if not conditions:
        file.fault((), "there is no [[condition]]. `limen new` writes a study file to start from")
    file.unknown(top, _TOP_KEYS)
    file.raise_faults()
    assert named and task and session and display
    found = tuple(filter(None, conditions))
    return Study(named.name, task, found, session, display, file.name, file.folder)


def _only(table: Table, key: str) -> Table:
    return {key: table.pop(key)} if key in table else {}


def _tables(file: TomlFile, parent: Table, key: str, most: int) -> list[tuple[Table, Place]]:
    items, place = parent.pop(key, ([], ()))
    if not isinstance(items, list):
        return [(file.table(items, place), place)]
    if len(items) > most:
        file.fault(place, f"there are {len(items)}, and the limit is {most}. Split the study")
        file.raise_faults()
    return [(file.table(item, (*place, n)), (*place, n)) for n, item in enumerate(items)]


class _ConditionReader:
    def __init__(self, file: TomlFile, task: Task | None, procedure: Table) -> None:
        self._file, self._task = file, task
        self._procedure: Table = {"kind": ("staircase", ())} | procedure
        self._names: set[str] = set()
        self._exemplars: dict[str, Exemplar] = {}

    def read(self, table: Table, place: Place) -> Condition | None:
        file = self._file
        name = self._name(table, place)
        exemplars = self._scenes(table, place)
        edits = file.take(table, "edit")
        edit = file.settings(file.kind(EDITS, edits, (*place, "edit")), edits, (*place, "edit"))
        ranged = file.settings(_Ranged, _only(table, "range"), place)
        assumed = file.take(table, "expected")
        procedure = self._own_procedure(table, place)
        if not (edit and ranged and self._suits(edit, exemplars, ranged.range, place)):
            return None
        weakest, strongest = levels = ranged.range
        usual = {"pse": (weakest + strongest) / 2, "jnd": abs(strongest - weakest) / 10}
        assumed = {key: (value, place) for key, value in usual.items()} | assumed
        expected = file.settings(Expected, assumed, place)
        if not (name and exemplars and expected and procedure and self._task):
            return None
        try:
            procedure = procedure.suited_to(levels, edit.neutral, self._task.chance)
        except ValueError as error:
            file.fault((*place, "range"), str(error))
            return None
        return Condition(name, exemplars, edit, levels, procedure, expected)

    def _name(self, table: Table, place: Place) -> str | None:
        if not (named := self._file.settings(_Named, _only(table, "name"), place)):
            return None
        if named.name.casefold() in self._names:
            self._file.fault((*place, "name"), f"{named.name!r} is used twice. Rename one")
        self._names.add(named.name.casefold())
        return named.name

    def _scenes(self, table: Table, place: Place) -> tuple[Exemplar, ...]:
        """Equal scenes become one object, so that conditions share its stage."""
        file, place = self._file, (*place, "scene")
        shared = file.take(table, "scene")
        exemplars = []
        for own, where in _tables(file, table, "exemplars", MOST_EXEMPLARS) or [({}, place)]:
            given = shared | own
            if settings := file.settings(file.kind(SCENES, given, place), given, where):
                key = json.dumps(settings.as_table(), sort_keys=True)
                exemplars.append(self._exemplars.setdefault(key, Exemplar(settings)))
        return tuple(exemplars)

    def _own_procedure(self, table: Table, place: Place) -> Procedure | None:
        """The study's, with what is left of the condition's keys laid over it."""
        given = self._procedure | self._file.take(table, "procedure")
        if not (kind := self._file.kind(PROCEDURES, given, (*place, "procedure"))):
            return None
        for key in kind.model_fields:
            given |= _only(table, key)
        self._file.unknown(table, [*_CONDITION_KEYS, *kind.model_fields])
        return self._file.settings(kind, given, place)

    def _suits(
        self, edit: Edit, exemplars: tuple[Exemplar, ...], levels: tuple[float, float], place: Place
    ) -> bool:
        weakest, strongest = levels
        lowest, highest = edit.limits
        key, fault = "range", None
        if any(exemplar.settings.kind not in edit.scenes for exemplar in exemplars):
            key, fault = "edit", f"{edit.kind} applies only to: {', '.join(edit.scenes)}"
        elif min(levels) < lowest or max(levels) > highest:
            fault = f"{edit.kind} takes levels from {lowest:g} to {highest:g} ({edit.unit})"
        elif weakest == strongest:
            fault = "its ends are equal. Give the weakest level, then the strongest"
        elif (strongest - weakest) * (strongest - edit.neutral) <= 0:
            fault = (
                f"it has to run from the weakest edit to the strongest, away from the neutral "
                f"level {edit.neutral:g}. Write [{strongest:g}, {weakest:g}]"
            )
        if fault:
            self._file.fault((*place, key), fault)
        return fault is None
