"""Prints a study's result for a terminal."""

from typing import TYPE_CHECKING

from ..text.names import printable
from .output import warn

if TYPE_CHECKING:
    from ..analysis.group.text_tables import TextTable
    from ..analysis.study.pipeline import StudyResult


def print_study(study: "StudyResult") -> None:
    from rich.console import Console

    from ..analysis.group import text_tables
    from ..analysis.predictors.text import ranking

    console = Console(highlight=False, markup=False, emoji=False)
    for setting, answers in study.answers():
        if title := study.heading(setting):
            console.print(printable(title), style="bold")
        for answer in answers:
            console.print(printable(str(answer)))
        for findings in (f for f in study.findings if f.family.setting == setting):
            family = findings.family
            tests = [
                grid for grid in text_tables.tests(findings) if grid.measure == family.measures[0]
            ]
            for grid in [text_tables.means(findings), *tests] * family.is_group:
                if grid.measure and len(grid.rows) > text_tables.MAX_ROWS_SHOWN:
                    console.print(f"\n{grid.title}: all {len(grid.rows)} are in --json.")
                else:
                    print_grid(grid)
        for scale in (scale for scale in study.scales if scale.setting == setting):
            print_grid(text_tables.pairs(scale))
        for link in (link for link in study.links if link.setting == setting and link.standings):
            print_grid(ranking(link))
        print()
    for warning in study.warnings():
        warn(printable(warning))


def print_grid(grid: "TextTable") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from ..analysis.individual.text import UNDETERMINED

    def text(cell: list[str]) -> str:
        ends = f"\n[{cell[1]}, {cell[2]}]" if cell[1:] else ""
        return printable(cell[0]) + ends if cell else UNDETERMINED

    # What a narrow terminal has no room for is in the report, and in --json.
    columns = [name for name in grid.columns if name not in grid.minor]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(columns):
        cells = [text(row.get(name, [])) for row in grid.rows]
        width = max(len(part) for cell in cells for part in cell.split("\n"))
        width = max(width, *map(len, name.split()))
        if index < grid.names:
            table.add_column(name, overflow="fold")
        else:
            table.add_column(name, justify="right", width=width, min_width=width)
    for row in grid.rows:
        table.add_row(*(text(row.get(name, [])) for name in columns))
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(f"\n{printable(grid.title)}", style="bold")
    console.print(table)
    console.print(printable(grid.key), style="dim")
