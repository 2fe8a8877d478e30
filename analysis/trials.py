"""The rows of one table as trials, and the reasons why some are left out."""

from dataclasses import dataclass
from typing import NamedTuple

from .cells import Answers, is_missing, label, numbers
from .sources import Source

MOST_TRIALS_A_ROW = 10**9


@dataclass(frozen=True)
class Columns:
    """The names that the level, the answer and the number of trials may go by."""

    level: tuple[str, ...]
    response: tuple[str, ...]
    trials: str | None

    def are_own(self, source: Source) -> tuple[bool, bool]:
        """Whether the level, and the answer, come from the columns that limen writes them to."""
        table = source.table
        return (
            table.require(self.level, "level") == table.find("level"),
            table.require(self.response, "response") == table.find("outcome"),
        )


class Trial(NamedTuple):
    """One row: a trial, or the counts at one level."""

    source: Source
    row: int
    level: float
    yes: float
    trials: float
    chance: float | None
    simulated: bool
    catch: bool
    run: tuple[str, ...]  # participant, session and condition, within which a track is one
    track: str
    reversal: bool


def read_trials(
    source: Source, columns: Columns, answers: Answers
) -> tuple[list[Trial], dict[int, str]]:
    """The trials to fit, and for each other row the reason why not."""
    table = source.table
    level = table.require(columns.level, "level")
    response = table.require(columns.response, "response")
    total = table.require([columns.trials], "trials") if columns.trials else None
    kinds = [label(kind) for kind in source.texts("kind")]
    counted = source.texts("counted")

    left_out = {}
    for row, cells in enumerate(table.rows):
        if kinds[row] == "practice":
            left_out[row] = "from practice"
        elif label(counted[row]) == "0" or (source.recorded and not counted[row]):
            left_out[row] = "not counted"
        elif is_missing(cells[level]):
            left_out[row] = "with no level"
        elif is_missing(cells[response]) and (
            answers.yes is None or label(cells[response]) != label(answers.yes)
        ):
            left_out[row] = "with no answer"
        elif total is not None and label(cells[total]) == label(cells[response]) == "0":
            left_out[row] = "with no trials"
    rows = [row for row in range(len(table.rows)) if row not in left_out]

    levels = numbers(table, level, rows)
    if total is None:
        yes, totals = answers.read(table, response, rows), [1.0] * len(rows)
    else:
        yes, totals = _counts(source, response, total, rows)
    chances = _chances(source, rows)
    simulated, tracks, reversals = map(source.texts, ("simulated", "track", "reversal"))
    runs = list(zip(*map(source.texts, ("participant", "session", "condition")), strict=True))
    trials = [
        Trial(
            source,
            row,
            *figures,
            chance=chances.get(row),
            simulated=label(simulated[row]) == "1",
            catch=kinds[row] == "catch",
            run=runs[row],
            track=tracks[row],
            reversal=label(reversals[row]) == "1",
        )
        for row, *figures in zip(rows, levels, yes, totals, strict=True)
    ]
    return trials, left_out


def _counts(
    source: Source, response: int, total: int, rows: list[int]
) -> tuple[list[float], list[float]]:
    table = source.table
    for row in rows:
        if is_missing(table.rows[row][total]):
            raise table.fault(row, total, "the number of trials is missing. Fill it in.")
    yes, totals = numbers(table, response, rows), numbers(table, total, rows)
    for row, count, trials in zip(rows, yes, totals, strict=True):
        if not (trials.is_integer() and 1 <= trials <= MOST_TRIALS_A_ROW):
            raise table.fault(
                row, total, f"{trials:g} is not a number of trials. Check it, and --trials."
            )
        if not (count.is_integer() and 0 <= count <= trials):
            raise table.fault(
                row,
                response,
                f"{count:g} is not a count out of {trials:g} trials. With --trials, this column "
                "must hold whole numbers of answers, not proportions.",
            )
    return yes, totals


def _chances(source: Source, rows: list[int]) -> dict[int, float]:
    table = source.table
    if (column := table.find("chance")) is None:
        return {}
    rows = [row for row in rows if not is_missing(table.rows[row][column])]
    chances = dict(zip(rows, numbers(table, column, rows), strict=True))
    for row, chance in chances.items():
        if not 0 <= chance < 1:
            raise table.fault(
                row,
                column,
                f"{chance:g} is not a rate of guessing right, from 0 to below 1. Correct it, or "
                "rename the column.",
            )
    return chances
