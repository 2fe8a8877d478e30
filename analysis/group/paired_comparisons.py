"""Scale paired comparisons by Thurstone's case V, with maximum likelihood.

P(A is chosen over B) = Phi((A - B) / 1.4826), so a difference of 1 is a preference of 75%: one
just-objectionable difference (JOD).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse.csgraph import connected_components

from ..errors import DataError
from ..psychometric.curves import TINY, Array
from ..tables.cells import is_missing, plain_number
from ..trials.rows import TrialRow
from .condition_sets import ConditionResult, TaskSetting, cell, record_of
from .hypothesis_tests import ALPHA, with_holm

MAX_ITEMS = 200
MIN_JACKKNIFE_PARTICIPANTS = 3
_MAX_JACKKNIVES = 50
_JOD = 1 / special.ndtri(0.75)

_Key = tuple[tuple[str, str], ...]
_Choice = tuple[str, str, str, float]  # winner, loser, participant, count


def scale(choices: pd.DataFrame, items: Sequence[str]) -> tuple[pd.DataFrame, list[set[str]]]:
    """Return the scale, and the pairs of items that differ after Holm's correction.

    The scale has a row for each item: its `jod` above its `anchor`, with `se` and a 95% interval.

    `choices` has the columns `winner`, `loser`, `participant` and `count`.

    Distances are finite only within a set of items that each beat the others, directly or
    through a chain. Each such set is anchored at the first of `items` in it; an item alone in
    its set has no value. `se` takes trials as independent. The interval is the wider of the one
    from `se` and, with three participants or more, a jackknife's over participants.
    """
    if len(items) > MAX_ITEMS:
        raise DataError(
            f"The pairs name {len(items)} different things, and a scale holds at most "
            f"{MAX_ITEMS}. Check that the two columns name conditions."
        )
    size, known = len(items), pd.Index(items)
    people = pd.factorize(choices["participant"])[0] % _MAX_JACKKNIVES
    each = np.zeros((people.max() + 1, size, size))
    winners, losers = (known.get_indexer(pd.Index(choices[side])) for side in ("winner", "loser"))
    np.add.at(each, (people, winners, losers), choices["count"].to_numpy())
    each *= 1 - np.eye(size)  # an item against itself says nothing of the scale
    wins = each.sum(0)
    table = pd.DataFrame({"condition": items, "anchor": None})
    table[["jod", "se", "low", "high"]] = np.nan
    tests = []
    sets = connected_components(wins, connection="strong")[1]
    for members in (np.flatnonzero(sets == number) for number in np.unique(sets)):
        if len(members) > 1:
            values, errors, reach, p = _one_set(each[:, members][:, :, members])
            table.loc[members, "anchor"] = items[members[0]]
            figures = np.column_stack([values, errors, values - reach, values + reach])
            table.loc[members, ["jod", "se", "low", "high"]] = _JOD * figures
            tests += [
                {"pair": {items[members[a]], items[members[b]]}, "p": p[a, b]}
                for a, b in combinations(range(len(members)), 2)
            ]
    table = table.assign(wins=wins.sum(1).astype(int), trials=(wins + wins.T).sum(1).astype(int))
    return table, [test["pair"] for test in with_holm(tests) if test["p_holm"] < ALPHA]


def _one_set(each: Array) -> tuple[Array, Array, Array, Array]:
    """Return values, standard errors and interval half-widths in probits, and each pair's p."""
    wins = each.sum(0)
    values = np.zeros(len(wins))
    for _ in range(100):
        step = _step(wins, values)
        values += step
        if np.abs(step).max() < 1e-10:
            break
    gaps = values[:, None] - values
    weights = (wins + wins.T) * _hazard(gaps) * _hazard(-gaps)
    errors = _pair_errors(np.pad(np.linalg.inv(_laplacian(weights)).astype(float), (1, 0)))
    reach, p = special.ndtri(0.975) * errors, 2 * special.ndtr(-np.abs(gaps) / (errors + TINY))
    each = each[each.any((1, 2))]
    if (people := len(each)) >= MIN_JACKKNIFE_PARTICIPANTS:
        # One step from the full fit: it stays finite even where a refit would have no maximum.
        moves = np.array([_step(wins - own, values) for own in each])
        spread = _pair_errors((people - 1) * np.cov(moves.T, bias=True))
        reach = np.maximum(reach, special.stdtrit(people - 1, 0.975) * spread)
        p = np.maximum(p, 2 * special.stdtr(people - 1, -np.abs(gaps) / (spread + TINY)))
    return values, errors[0], reach[0], p


def _pair_errors(covariance: Array) -> Array:
    """Return the standard error of the difference between each two items."""
    variances = covariance.diagonal()
    return np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))


def _hazard(gaps: Array) -> Array:
    return np.exp(-gaps * gaps / 2 - special.log_ndtr(gaps)) / np.sqrt(2 * np.pi)


def _laplacian(weights: Array) -> Array:
    """Return the information matrix of all items but the anchor, from that of each pair."""
    return (np.diag(weights.sum(1)) - weights)[1:, 1:]


def _step(wins: Array, values: Array) -> Array:
    """Return one Newton step. The log-likelihood is concave."""
    gaps = values[:, None] - values
    pull = wins * _hazard(gaps)
    bend = pull * (gaps + _hazard(gaps))
    step = np.linalg.lstsq(_laplacian(bend + bend.T), (pull - pull.T).sum(1)[1:])[0]
    return np.append(0, step)


@dataclass(frozen=True)
class PairScale:
    """A Thurstone scale of the conditions that were compared in pairs."""

    setting: TaskSetting
    name: str  # what tells it from the study's other scales
    table: pd.DataFrame  # as `scale` returns it
    different: list[set[str]]  # the pairs that clearly differ
    participants: int
    synthetic: bool = False

    @property
    def notes(self) -> list[str]:
        if list(self.table["anchor"]) == [self.table.at[0, "condition"]] * len(self.table):
            return []
        prefix = f"{self.name}: " if self.name else ""
        return [
            f"{prefix}Some conditions always won against the rest, always lost, or were never "
            "compared with them, so those distances are not determined. Compare only values that "
            "share an anchor; a condition with none has no value."
        ]


def own_scales(trials: list[TrialRow], by: Sequence[str]) -> list[PairScale]:
    """Scale limen's own paired comparisons. A condition is an item at each of its levels."""
    pools = defaultdict(list)
    for trial in trials:
        if trial.measure == "pair" and not trial.catch:
            setting = TaskSetting(
                "pair", cell(trial, "study"), cell(trial, "task"), trial.simulated
            )
            pools[setting, tuple((name, cell(trial, name)) for name in by)].append(trial)
    return [_own_scale(setting, key, pool) for (setting, key), pool in pools.items()]


def _own_scale(setting: TaskSetting, key: _Key, trials: list[TrialRow]) -> PairScale:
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


def _versus(trial: TrialRow) -> tuple[str, float | None]:
    text, table = cell(trial, "versus_level"), trial.source.table
    if (level := plain_number(text)) is None and not is_missing(text):
        column = table.require(["versus_level"], "level")
        raise table.fault(trial.row, column, f"{text[:40]!r} is not a number. Correct it.")
    return cell(trial, "versus"), level


def table_scales(trials: list[TrialRow], by: Sequence[str], who: str | None) -> list[PairScale]:
    """Scale a table that was read with `--pair`, once for each value of `by`."""
    pools: dict[tuple[bool, _Key], list[_Choice]] = defaultdict(list)
    for trial in trials:
        if trial.pair and not trial.catch:
            (first, second), person = trial.pair, cell(trial, who or "participant")
            pools[trial.simulated, tuple((name, cell(trial, name)) for name in by)] += [
                (first, second, person, trial.yes),
                (second, first, person, trial.trials - trial.yes),
            ]
    return [
        _scaled(TaskSetting("pair", "", "", simulated), key, own, sorted({c[0] for c in own}))
        for (simulated, key), own in sorted(pools.items())
    ]


def _scaled(setting: TaskSetting, key: _Key, choices: list[_Choice], items: list[str]) -> PairScale:
    table = pd.DataFrame(choices).set_axis(["winner", "loser", "participant", "count"], axis=1)
    name = ConditionResult(dict(key)).name if key else ""
    return PairScale(setting, name, *scale(table, items), len({c[2] for c in choices}))
