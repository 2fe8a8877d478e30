"""Fits as text: figures rounded to their precision, and the table for a terminal."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .fitting import Fit

UNDETERMINED = "–"
_TERMINAL_COLUMNS = 80
_SYMBOLS = {"ratio": "×", "seconds": " s", "degrees": "°", "deg": "°"}


def unit_suffix(unit: str | None) -> str:
    return _SYMBOLS.get(unit, f" {unit}") if unit else ""


def rounded(value: float, ends: tuple[float, float] | None, sign: str = "") -> list[str]:
    """A value and its interval's ends, to a digit that is at most a fifth of the interval."""
    values = [value, *(ends or ())]
    precision = (ends[1] - ends[0]) / 5 if ends else abs(value) / 100
    decimals = max(0, math.ceil(-math.log10(precision))) if precision > 0 else 2
    if decimals > 8:
        return [f"{each:{sign}.6g}" for each in values]
    return [f"{each:{sign}z.{decimals}f}" for each in values]


def figure(fit: "Fit", name: str) -> list[str]:
    """The text of `pse`, `level_50` or `jnd`, then of its interval's ends. Empty if unknown."""
    value, ends = getattr(fit, name), fit.interval[name]
    if value is None:
        return []
    texts = rounded(value, ends)
    if name == "jnd" and ends and ends[1] > 2 * ends[0]:
        # Here the interval's width would round a JND, or its lower end, to nothing.
        return [_two_digits(each) for each in (value, *ends)]
    return texts


def _two_digits(value: float) -> str:
    value = float(f"{value:.2g}")
    return f"{value:.0f}" if value >= 10 else f"{value:#.2g}"


def pse_name(fits: Sequence["Fit"]) -> str:
    names = {"threshold" if fit.forced_choice else "PSE" for fit in fits}
    return "/".join(sorted(names)) or "PSE"


def key_texts(group: dict[str, str]) -> dict[str, str]:
    """A group's values as labels; whether it is simulated is said elsewhere, in words."""
    return {name: value for name, value in group.items() if name != "simulated"}


def summary_rows(fits: Sequence["Fit"]) -> tuple[list[str], list[list[str]]]:
    """The header and cells of a table of thresholds.

    With three characters between columns and two at each side it fits 80 columns: a long label
    in the first column is broken into lines, never cut.
    """
    all_simulated = bool(fits) and all(fit.simulated for fit in fits)
    names = dict.fromkeys(name for fit in fits for name in key_texts(fit.group))
    title = (", ".join(names) or "group") + " (simulated)" * all_simulated
    table = [[title, "n", f"{pse_name(fits)} [95%]", "JND [95%]"]]
    for fit in fits:
        label = ", ".join(filter(None, key_texts(fit.group).values())) or "all"
        if fit.simulated and not all_simulated:
            label += " (simulated)"
        cells = [_cell(figure(fit, name), unit_suffix(fit.unit)) for name in ("pse", "jnd")]
        table.append([label, str(fit.n_trials), *cells])

    def room() -> int:
        widths = (max(len(line) for row in table for line in row[i].split("\n")) for i in (1, 2, 3))
        return _TERMINAL_COLUMNS - 13 - sum(widths)

    if room() < 16:
        table = [[row[0], *(cell.replace(" [", "\n[") for cell in row[1:])] for row in table]
    width = max(room(), 8)
    for row in table:
        row[0] = textwrap.fill("".join(c if c.isprintable() else " " for c in row[0]), width)
    return table[0], table[1:]


def _cell(texts: list[str], suffix: str) -> str:
    if not texts:
        return UNDETERMINED
    return texts[0] + suffix + (f" [{texts[1]}, {texts[2]}]" if len(texts) > 1 else "")
