"""Summarises the sessions of a rating task."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from .cells import is_missing, label, numbers
from .curves import Interval
from .sources import Source

TASK = "rating"


@dataclass(frozen=True)
class Rated:
    """One trial."""

    participant: str
    condition: str
    factors: tuple[tuple[str, str], ...]  # those that tell conditions apart, and the level
    value: int


@dataclass(frozen=True)
class Cell:
    """The ratings of one condition at one level."""

    factors: dict[str, str]
    trials: list[Rated]
    counts: list[int]  # of each step
    mean: float
    interval: Interval | None


@dataclass(frozen=True)
class Series:
    """The cells that differ only in the scale's numeric factor."""

    name: str
    cells: list[Cell]
    correlation: float | None  # Spearman's, of rating with that factor; the participants' mean


@dataclass(frozen=True)
class Scale:
    """The ratings of one study, on one question."""

    study: str
    question: str
    steps: list[str]
    simulated: bool
    synthetic: bool
    participants: int
    along: str | None  # the numeric factor
    series: list[Series]
    sources: list[Source]


def is_rated(source: Source) -> bool:
    return source.recorded and set(source.texts("task")) == {TASK}


def summarise(sources: list[Source], by: list[str] | None) -> list[Scale]:
    """Each condition, or each value of `by`, at each level.

    Simulated and real answers are kept apart, and a trial in two copies counts once.
    """
    pools: dict[tuple[str, str, tuple[str, ...], bool, bool], dict[object, Rated]] = {}
    origins = defaultdict(dict)
    for source in sources:
        task = source.session.study.get("task") if source.session else None
        task = task if isinstance(task, dict) else {}
        steps = tuple(map(str, answers)) if isinstance(answers := task.get("answers"), list) else ()
        simulated = "1" in map(label, source.texts("simulated"))
        studies, question = source.texts("study"), str(task.get("question", ""))
        for identity, trial in _trials(source, len(steps) or 100, by):
            # Unedited conditions have no level to lie along.
            key = studies[0], question, steps, simulated, "level" in dict(trial.factors)
            pools.setdefault(key, {})[identity] = trial
            origins[key][source] = None
    return [_scale(*key[:4], [*pool.values()], [*origins[key]]) for key, pool in pools.items()]


def _trials(source: Source, most: int, by: list[str] | None) -> Iterator[tuple[object, Rated]]:
    table = source.table
    column = table.require(["value"], "response")
    kinds, counted = source.texts("kind"), source.texts("counted")
    rows = [
        row
        for row, cell in enumerate(table.cells(column))
        if not is_missing(cell) and label(counted[row]) == "1" and kinds[row] != "practice"
    ]
    for name in by or ():
        table.require([name], "by")
    names = [*(by or (source.session.factors if source.session else ())), "level"]
    columns = {name: source.texts(name) for name in names}
    who, sessions, numbered, conditions, edits = map(
        source.texts, ("participant", "session", "trial", "condition", "edit")
    )
    for row, value in zip(rows, numbers(table, column, rows), strict=True):
        if not (value.is_integer() and 1 <= value <= most):
            raise table.fault(row, column, f"{value:g} is no step of the scale. Correct it.")
        factors = tuple((name, cells[row]) for name, cells in columns.items() if cells[row])
        title = conditions[row]
        if by:
            words = (
                f", {name} {cell.removesuffix('.0')}" for name, cell in factors if name != "level"
            )
            title = "".join([edits[row] or "all", *words])
        rated = Rated(who[row], title, factors, int(value))
        yield (sessions[row], numbered[row], rated), rated


def _scale(
    study: str,
    question: str,
    steps: tuple[str, ...],
    simulated: bool,
    trials: list[Rated],
    sources: list[Source],
) -> Scale:
    steps = steps or tuple(str(n + 1) for n in range(max(trial.value for trial in trials)))
    pools = defaultdict(list)
    for trial in trials:
        pools[trial.condition, trial.factors].append(trial)
    along = _numeric_factor([dict(factors) for _, factors in pools])
    lines = defaultdict(list)
    conditions = [c for source in sources if source.session for c in source.session.conditions]
    order = {condition.name: number for number, condition in enumerate(conditions)}
    for (condition, factors), pool in sorted(pools.items(), key=lambda p: order.get(p[0][0], 0)):
        name = condition
        if along:
            # A crossed condition's name ends with its factors' values.
            name = name.replace(f", {along} {float(dict(factors)[along]):g}", "", 1)
        level = dict(factors).get("level") if along != "level" else None
        lines[name + f", level {level}" * bool(level)].append(
            _cell(dict(factors), pool, len(steps))
        )
    series = [_series(name, cells, along) for name, cells in lines.items()]
    synthetic = any(condition.synthetic for condition in conditions)
    people = len({trial.participant for trial in trials})
    return Scale(study, question, [*steps], simulated, synthetic, people, along, series, sources)


def _numeric_factor(cells: list[dict[str, str]]) -> str | None:
    """The level if it varies, or else the first factor that is a number in every cell."""
    for name in ("level", *cells[0]):
        try:
            if len({float(cell.get(name, "")) for cell in cells}) > 1:
                return name
        except ValueError:
            continue
    return None


def _by_participant(trials: list[Rated]) -> list[list[Rated]]:
    people = defaultdict(list)
    for trial in trials:
        people[trial.participant].append(trial)
    return list(people.values())


def _cell(factors: dict[str, str], trials: list[Rated], steps: int) -> Cell:
    """With several participants the interval is over their means; with one, over the trials."""
    people = [[trial.value for trial in own] for own in _by_participant(trials)]
    values = np.array(people[0] if len(people) == 1 else [np.mean(own) for own in people])
    mean, interval = float(values.mean()), None
    if len(values) > 1 and np.ptp(values):
        half = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
        interval = max(mean - half, 1), min(mean + half, steps)
    counts = np.bincount([trial.value - 1 for trial in trials], minlength=steps).tolist()
    return Cell(factors, trials, counts, mean, interval)


def _series(name: str, cells: list[Cell], along: str | None) -> Series:
    if not along:
        return Series(name, cells, None)
    from scipy.stats import rankdata  # slow to import, and fits have no need of it

    correlations = []
    for own in _by_participant([trial for cell in cells for trial in cell.trials]):
        pairs = np.array([(float(dict(trial.factors)[along]), trial.value) for trial in own])
        if len(pairs) > 2 and np.ptp(pairs, axis=0).all():
            correlations.append(np.corrcoef(rankdata(pairs, axis=0).T)[0, 1])
    cells = sorted(cells, key=lambda cell: float(cell.factors[along]))
    return Series(name, cells, float(np.mean(correlations)) if correlations else None)
