"""Summarise a rating task: each condition, or each value of `--by`, at each level."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ..study_record import task_of
from ..trials.rows import TrialRow
from .condition_sets import (
    ConditionFamily,
    ConditionResult,
    ParticipantResult,
    TaskSetting,
    cell,
    group_by_setting,
    record_of,
)
from .hypothesis_tests import Row, mean_interval
from .settings_and_rates import values_of

_MAX_STEPS = 100


@dataclass(frozen=True)
class RatingSeries:
    """The conditions that differ only in the scale's numeric factor."""

    name: str
    conditions: list[ConditionResult]
    correlation: float | None  # Spearman's, of rating with that factor; the participants' mean


@dataclass(frozen=True)
class RatingScale:
    """The ratings of one study, on one question."""

    family: ConditionFamily
    question: str
    steps: list[str]
    along: str | None  # the numeric factor
    series: list[RatingSeries]
    counts: dict[ConditionResult, list[int]]  # of each step

    def rows(self) -> list[Row]:
        return [
            {"condition": condition.name, "rating": step, "label": label, "count": count}
            for condition, counts in self.counts.items()
            for step, (label, count) in enumerate(zip(self.steps, counts, strict=True), 1)
        ]


def rating_scales(trials: list[TrialRow], by: Sequence[str] | None) -> list[RatingScale]:
    own = [trial for trial in trials if trial.measure == "rating"]
    values = dict(zip(own, values_of(own), strict=True))
    pools = defaultdict(list)
    for trial, value in values.items():
        question, steps = _asked(trial)
        if not (value.is_integer() and 1 <= value <= (len(steps) or _MAX_STEPS)):
            table = trial.source.table
            column = table.require(["value"], "response")
            raise table.fault(
                trial.row, column, f"{value:g} is not a step of the scale. Correct it."
            )
        setting = TaskSetting("rating", cell(trial, "study"), cell(trial, "task"), trial.simulated)
        # Unedited conditions have no level to lie along.
        pools[setting, question, steps, math.isnan(trial.level)].append(trial)
    return [
        _scale(setting, question, steps, pool, values, by)
        for (setting, question, steps, _), pool in pools.items()
    ]


def _asked(trial: TrialRow) -> tuple[str, tuple[str, ...]]:
    """Return the trial's question, and the labels of its scale's steps."""
    task = task_of(trial.source.session, trial.run[-1])
    answers = task.get("answers")
    steps = tuple(map(str, answers)) if isinstance(answers, list) else ()
    return str(task.get("question", "")), steps


def _scale(
    setting: TaskSetting,
    question: str,
    steps: tuple[str, ...],
    trials: list[TrialRow],
    values: dict[TrialRow, float],
    by: Sequence[str] | None,
) -> RatingScale:
    steps = steps or tuple(str(n + 1) for n in range(int(max(values[t] for t in trials))))
    pools = defaultdict(list)
    for trial in trials:
        key = {name: cell(trial, name).removesuffix(".0") for name in by or ()}
        key = key or {"condition": trial.run[-1]}
        key |= {} if math.isnan(trial.level) else {"level": f"{trial.level:g}"}
        pools[tuple(key.items()), cell(trial, "participant")].append(trial)
    entries = []
    for (key, name), pool in sorted(pools.items(), key=lambda item: _by_numbers(item[0][0])):
        own = np.array([values[trial] for trial in pool])
        low, high = np.clip(mean_interval(own), 1, len(steps))
        ends = None if np.isnan(low) else (low, high)
        member = ParticipantResult(name, pool, {"rating": float(own.mean())}, {"rating": ends})
        entries.append((setting, dict(key), record_of(pool[0]), member))
    (conditions,) = group_by_setting(entries).values()

    along = _numeric_factor([condition.factors for condition in conditions])
    lines = defaultdict(list)
    for condition in conditions:
        key = {name: value for name, value in condition.key.items() if name != along}
        if along and "condition" in key:
            # A crossed condition's name ends with its factors' values.
            value = float(condition.factors[along])
            key["condition"] = key["condition"].replace(f", {along} {value:g}", "", 1)
        lines[ConditionResult(key).name].append(condition)
    counts = {
        condition: np.bincount(
            [int(values[t]) - 1 for m in condition.members for t in m.trials], minlength=len(steps)
        ).tolist()
        for condition in conditions
    }
    series = [_series(name, own, along, values) for name, own in lines.items()]
    return RatingScale(
        ConditionFamily(setting, conditions, ("rating",)), question, [*steps], along, series, counts
    )


def _number(text: str) -> float | None:
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def _by_numbers(key: tuple[tuple[str, str], ...]) -> list[tuple[float, str]]:
    return [(_number(value) or 0, value) for _, value in key]


def _numeric_factor(keys: list[dict[str, str]]) -> str | None:
    """Return "level" if that varies, or else the first factor that is numeric throughout."""
    for name in ("level", *keys[0]):
        found = {_number(key.get(name, "")) for key in keys}
        if len(found) > 1 and None not in found and name not in ("condition", "group"):
            return name
    return None


def _series(
    name: str, conditions: list[ConditionResult], along: str | None, values: dict[TrialRow, float]
) -> RatingSeries:
    if not along:
        return RatingSeries(name, conditions, None)
    people = defaultdict(list)
    for condition in conditions:
        for member in condition.members:
            place = float(condition.factors[along])
            people[member.name] += [(place, values[trial]) for trial in member.trials]
    correlations = [
        np.corrcoef(rankdata(pairs, axis=0).T)[0, 1]
        for pairs in people.values()
        if len(pairs) > 2 and np.ptp(pairs, axis=0).all()
    ]
    conditions = sorted(conditions, key=lambda condition: float(condition.factors[along]))
    return RatingSeries(name, conditions, float(np.mean(correlations)) if correlations else None)
