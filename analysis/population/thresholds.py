"""Sorts fits into families of conditions. A two-sided window is a condition on each side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..curves import Counts
from ..diagnostics import stays_at
from ..groups import Group
from ..results import Fit
from ..summary import key_texts
from ..tables import column_key
from .families import RATIOS, Family, Member, Setting, gather

_PARTICIPANT_LIKE = (
    *("participant", "participant id", "subject", "subject id", "sub", "subj", "observer"),
)


def participant_column(names: Sequence[str]) -> str | None:
    """Which of the columns that tell fits apart tells people apart."""
    found = (name for like in _PARTICIPANT_LIKE for name in names if column_key(name) == like)
    return next(found, None)


def threshold_families(
    groups: list[Group], fits: list[Fit], who: str | None, neutral: float | None
) -> list[Family]:
    """`neutral` is the user's; without it, a session's record gives it, and a ratio's is 1."""
    pools = defaultdict(list)
    for group, fit in zip(groups, fits, strict=True):
        key = {name: value for name, value in key_texts(fit.group).items() if name != who}
        pools[_setting(group, neutral), tuple(key.items())].append((group, fit))
    entries = []
    for (setting, key), pool in pools.items():
        split = _split([fit for _, fit in pool], setting.neutral)
        for group, fit in pool:
            record = group.conditions[0][1] if group.conditions and group.own_level else None
            name = fit.group[who] if who else ""
            sides = [({}, _member(name, group, fit))]
            if split is not None:
                sides = list(_sides(name, group, fit, split))
            entries += [(setting, dict(key) | side, record, member) for side, member in sides]
    families = []
    for setting, conditions in gather(entries).items():
        members = [member for condition in conditions for member in condition.members]
        first = members[0].fit
        assert first
        crossing = any(member.figures["level_50"] is not None for member in members)
        measures = ("pse", *["level_50"] * crossing, "jnd")
        positive = all(condition.tested[0] >= 0 for condition in conditions)
        logarithmic = positive and (setting.unit in RATIOS or first.scale == "log")
        families.append(Family(setting, conditions, measures, logarithmic, who is not None))
    return families


def _setting(group: Group, neutral: float | None) -> Setting:
    if neutral is None and group.own_level:
        neutrals = {condition.neutral for _, condition in group.conditions}
        neutral = neutrals.pop() if len(neutrals) == 1 else 1 if group.unit == "ratio" else None
    study, task = group.setting["study"], group.setting["task"]
    return Setting("curve", study, task, group.simulated, group.unit or "", group.chance, neutral)


def _member(name: str, group: Group, fit: Fit) -> Member:
    figures = {"pse": fit.pse, "level_50": fit.level_50, "jnd": fit.jnd}
    intervals = {measure: fit.interval.get(measure) for measure in figures}
    return Member(name, group.trials, figures, intervals, fit.beyond, fit.noticed, fit.rising, fit)


def _split(fits: list[Fit], neutral: float | None) -> float | None:
    """The level between the two sides, if the condition has two."""
    if not any(fit.window for fit in fits):
        return None
    low, high = min(fit.tested[0] for fit in fits), max(fit.tested[1] for fit in fits)
    # A window can lie wholly to one side of neutral, and its edges then have no distance from it.
    edges = (
        [x for fit in fits if (x := getattr(fit.window, side, None)) is not None] or [end]
        for side, end in (("low", low), ("high", high))
    )
    low, high = (float(np.median(each)) for each in edges)
    if neutral is not None and low < neutral < high:
        return neutral
    centres = [fit.window.centre for fit in fits if fit.window and fit.window.centre is not None]
    return float(np.median(centres)) if centres else (low + high) / 2


def _sides(
    name: str, group: Group, fit: Fit, split: float
) -> Iterator[tuple[dict[str, str], Member]]:
    window = fit.window
    for side, sign, past in (("low", -1, "below"), ("high", 1, "above")):
        if not (trials := [trial for trial in group.trials if sign * (trial.level - split) >= 0]):
            continue
        names = {"pse": side, "level_50": "", "jnd": f"jnd_{side}"}
        unnoticed = fit.noticed == "never" and group.crosses_neutral and group.own_outcome
        beyond = past if unnoticed or getattr(window, f"{side}_beyond", False) else None
        counts = Counts.pooled(*zip(*((t.level, t.yes, t.trials) for t in trials), strict=True))
        yield (
            {"side": f"{side} side"},
            Member(
                name,
                trials,
                {measure: getattr(window, own, None) for measure, own in names.items()},
                {measure: fit.interval.get(own) for measure, own in names.items()},
                beyond,
                beyond and stays_at("never", counts, side == "high", fit.guess),
                window and (side == "high") != bool(window.inside),
                fit,
            ),
        )
