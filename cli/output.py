"""Results go to standard output; progress and warnings to standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..analysis import Fit

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else.")]
StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A study file or a preset's name.")]


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say = warn if record.levelno >= logging.WARNING else tell
        say(record.getMessage())


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    tell(f"Warning: {message}")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_fits(fits: Sequence["Fit"]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from ..analysis import summary_rows

    header, rows = summary_rows(fits)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")  # Text, so that [x] is not taken as markup
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
    for fit in fits:
        for warning in fit.warnings:
            warn(": ".join(filter(None, (", ".join(fit.group.values()), warning))))


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """It appears with the first trial."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Trials", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # No thread of its own, which would compete with the frames of a stimulus.
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False)
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total, refresh=True)
        if done == total:
            bar.stop()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
