"""Print fits as tables for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..common.names import printable
from .output import warn

if TYPE_CHECKING:
    from ..analysis import Fit


def print_fits(fits: Sequence["Fit"]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from ..analysis.individual.text import further_rows, summary_rows

    for number, (header, rows) in enumerate([summary_rows(fits), *further_rows(fits)]):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title in header:
            table.add_column(Text(title), overflow="fold")  # Text, so that [x] is not markup
        for row in rows:
            table.add_row(*map(Text, row))
        if number:
            print()
        Console().print(table)
    warn_of_fits(fits)


def warn_of_fits(fits: Sequence["Fit"]) -> None:
    """Print the fits' warnings. One that all fits share is printed once."""

    shared = [text for text in fits[0].warnings if all(text in fit.warnings for fit in fits)]
    shared = shared if len(fits) > 1 else []
    for fit in fits:
        label = ", ".join(filter(None, fit.group.values()))
        for text in fit.warnings:
            if text not in shared:
                warn(printable(f"{label}: {text}" if label else text))
    for text in shared:
        warn(printable(f"All fits: {text}"))
