"""Paired comparisons, from limen's sessions or anybody's table, as Thurstone scales."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ..cells import is_missing, plain_number
from ..trials import Trial
from . import thurstone
from .families import Condition, Setting, cell, record_of

_Key = tuple[tuple[str, str], ...]
_Choice = tuple[str, str, str, float]  # winner, loser, participant, count


@dataclass(frozen=True)
class PairScale:
    setting: Setting
    name: str  # what tells it from the study's other scales
    table: pd.DataFrame  # as `thurstone.scale` gives it
    different: list[set[str]]  # the pairs that clearly differ
    participants: int
    synthetic: bool = False

    @property
    def notes(self) -> list[str]:
        if list(self.table["anchor"]) == [self.table.at[0, "condition"]] * len(self.table):
            return []
        return [
            f"{self.name}: "
            * bool(self.name)
            + "Some conditions always won against the rest, always lost, or were never compared "
            "with them, so those distances are not determined. Compare only values that share an "
            "anchor; a condition with none has no value."
        ]


def own_scales(trials: list[Trial], by: Sequence[str]) -> list[PairScale]:
    """A condition that was shown at several levels is an item at each."""
    pools = defaultdict(list)
    for trial in trials:
        if trial.measure == "pair" and not trial.catch:
            setting = Setting("pair", cell(trial, "study"), cell(trial, "task"), trial.simulated)
            pools[setting, tuple((name, cell(trial, name)) for name in by)].append(trial)
    return [_own_scale(setting, key, pool) for (setting, key), pool in pools.items()]


def _own_scale(setting: Setting, key: _Key, trials: list[Trial]) -> PairScale:
    shown = [((t.run[-1], None if math.isnan(t.level) else t.level), _versus(t)) for t in trials]
    found = {side for pair in shown for side in pair}
    levels = Counter(name for name, _ in found)
    session = trials[0].source.session
    records = enumerate(session.conditions if session else ())
    order = {c.name.strip(): (i, 1 if c.range[0] <= c.range[1] else -1) for i, c in records}

    def weakest_first(side: tuple[str, float | None]) -> tuple[int, str, float]:
        number, direction = order.get(side[0], (0, 1))
        return number, side[0], -math.inf if side[1] is None else direction * side[1]

    names = {
        (name, level): f"{name} at {level:g}" if levels[name] > 1 and level is not None else name
        for name, level in sorted(found, key=weakest_first)
    }
    choices = [
        (names[pair[not trial.yes]], names[pair[bool(trial.yes)]], trial.run[0], 1.0)
        for trial, pair in zip(trials, shown, strict=True)
    ]
    scale = _scaled(setting, key, choices, list(dict.fromkeys(names.values())))
    return replace(scale, synthetic=any(r.synthetic for t in trials if (r := record_of(t))))


def _versus(trial: Trial) -> tuple[str, float | None]:
    text, table = cell(trial, "versus_level"), trial.source.table
    if (level := plain_number(text)) is None and not is_missing(text):
        column = table.require(["versus_level"], "level")
        raise table.fault(trial.row, column, f"{text[:40]!r} is not a number. Correct it.")
    return cell(trial, "versus"), level


def table_scales(trials: list[Trial], by: Sequence[str], who: str | None) -> list[PairScale]:
    """One scale for each value of `by`."""
    pools: dict[tuple[bool, _Key], list[_Choice]] = defaultdict(list)
    for trial in trials:
        if trial.pair and not trial.catch:
            (first, second), person = trial.pair, cell(trial, who or "participant")
            pools[trial.simulated, tuple((name, cell(trial, name)) for name in by)] += [
                (first, second, person, trial.yes),
                (second, first, person, trial.trials - trial.yes),
            ]
    return [
        _scaled(Setting("pair", "", "", simulated), key, own, sorted({c[0] for c in own}))
        for (simulated, key), own in sorted(pools.items())
    ]


def _scaled(setting: Setting, key: _Key, choices: list[_Choice], items: list[str]) -> PairScale:
    table = pd.DataFrame(choices).set_axis(["winner", "loser", "participant", "count"], axis=1)
    name = Condition(dict(key)).name if key else ""
    return PairScale(setting, name, *thurstone.scale(table, items), len({c[2] for c in choices}))
