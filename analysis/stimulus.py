"""What a fit means for the stimulus: stills, physical equivalents and false alarms."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from .cells import label
from .errors import DataError
from .files import SESSION_FILE, Equivalent, Still
from .fitting import Fit
from .groups import Group
from .ratings import Scale
from .sources import Source
from .summary import rounded, unit_suffix
from .tables import read_bytes

MOST_STILL_BYTES = 20_000_000
_MOST_RATED_STILLS = 3
_PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True)
class Picture:
    png: bytes
    label: str
    caption: str


def pictures(groups: list[Group], fits: list[Fit]) -> list[Picture]:
    """The still at the neutral level, and the one nearest the (median) threshold."""
    if not groups[0].own_level:
        return []
    neutral, edited = [], []
    for source, condition in (found for group in groups for found in group.conditions):
        for still in condition.stills:
            (neutral if _same(still.level, condition.neutral) else edited).append((source, still))
    name = "Edited"
    if thresholds := [fit.pse for fit in fits if fit.pse is not None]:
        middle = float(np.median(thresholds))
        edited.sort(key=lambda found: abs(found[1].level - middle))
        name = f"Nearest the {'median ' * (len(thresholds) > 1)}threshold"
    shown = []
    for title, candidates in (("Neutral", neutral), (name, edited)):
        for source, still in candidates:
            if png := _read_still(source, still):
                level = f"{still.level:.4g}{unit_suffix(fits[0].unit)}"
                shown.append(Picture(png, f"{title}: {level}", still.caption))
                break
    return shown


def rated_pictures(scale: Scale) -> list[Picture]:
    """A still from the end of each of the first few series."""
    source, shown = scale.sources[0], []
    stills = {c.name: c.stills for c in source.session.conditions} if source.session else {}
    for series in scale.series[:_MOST_RATED_STILLS]:
        last = series.cells[-1]
        for still in stills.get(name := last.trials[0].condition, [])[-1:]:
            level = f", level {still.level:.4g}" * ("level" in last.factors)
            if png := _read_still(source, still):
                shown.append(Picture(png, name + level, still.caption))
    return shown


def _same(level: float, other: float | None) -> bool:
    return other is not None and math.isclose(level, other, rel_tol=1e-9)


def _read_still(source: Source, still: Still) -> bytes | None:
    assert source.path
    folder = source.path.parent.resolve()
    problem = "lies outside the session's folder"
    try:
        path = (folder / still.file).resolve()
        if path.is_relative_to(folder):
            if not path.is_file():
                return None
            if (png := read_bytes(path, MOST_STILL_BYTES)).startswith(_PNG):
                return png
            problem = "is not a PNG image"
    except (OSError, RuntimeError, ValueError) as error:
        problem = f"cannot be read ({error})"
    raise DataError(
        f"{folder / SESSION_FILE}: the still {still.file!r} {problem}. Put the image in that "
        "folder, or remove the entry."
    )


def equivalents(group: Group, fit: Fit) -> dict[str, list[str]]:
    """For each physical quantity, its change from neutral at the PSE: in its unit, then in %."""
    conditions = [condition for _, condition in group.conditions]
    if fit.pse is None or not group.own_level or len(conditions) != len(group.sources):
        return {}
    neutral = conditions[0].neutral
    # Pooled sessions that threw differently have no one equivalent.
    shared = [
        equivalent
        for equivalent in conditions[0].equivalents
        if all(equivalent in other.equivalents for other in conditions)
    ]
    return {
        equivalent.name: _change(equivalent, neutral, fit.pse, fit.interval["pse"])
        for equivalent in shared
        if neutral is not None
    }


def _change(
    equivalent: Equivalent, neutral: float, pse: float, ends: tuple[float, float] | None
) -> list[str]:
    levels, values = np.array(equivalent.levels), np.array(equivalent.values)

    def at(level: float | np.ndarray) -> np.ndarray:
        # Never extrapolated.
        return np.asarray(np.interp(level, levels, values, left=np.nan, right=np.nan))

    base = float(at(neutral))
    change = float(at(pse)) - base
    if np.isnan(change):
        return []
    spread = None
    if ends:
        # The quantity may peak inside the interval.
        changes = at(np.append(ends, levels[(ends[0] < levels) & (levels < ends[1])])) - base
        spread = None if np.isnan(changes).any() else (float(changes.min()), float(changes.max()))
    value, *bounds = rounded(change, spread, sign="+")
    share = f" ({change / base:+z.0%})" if base > 0 else ""
    return [f"{value}{unit_suffix(equivalent.unit)}{share}", *bounds]


def catch_errors(group: Group) -> list[str]:
    """The rate of wrong answers on catch trials, then its exact 95% interval.

    In yes-no they are unedited, so 1 is a false alarm. In a forced choice they are the easiest.
    """
    catches = [trial for trial in group.trials if trial.catch]
    if group.conditions:
        levels = [c.range[1] if group.chance else c.neutral for _, c in group.conditions]
        catches = [trial for trial in catches if any(_same(trial.level, x) for x in levels)]
    if not (catches and group.recorded and group.own_level):
        return []
    outcomes = {source: source.texts("outcome") for source in group.sources}
    # From the outcome as recorded, whichever answer the fit was told to count.
    ones = sum(label(outcomes[trial.source][trial.row]) == "1" for trial in catches)
    total = len(catches)
    wrong = total - ones if group.chance else ones
    low = special.betaincinv(wrong, total - wrong + 1, 0.025) if wrong else 0
    high = special.betaincinv(wrong + 1, total - wrong, 0.975) if wrong < total else 1
    return [f"{wrong / total:.0%} ({wrong}/{total})", f"{100 * low:.0f}", f"{high:.0%}"]
