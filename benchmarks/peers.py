"""limen beside its peers on the same work, and on ten times the work. Prints Markdown tables.

Exits with 1 if results disagree. A missed target is printed, and does not change the status.
"""

import argparse
import io
import sys
from collections.abc import Sequence

from benchmarks.rows import Row, Scaling, Unavailable, every_row, tables
from benchmarks.rows.measuring import compare, scale


def _lines(row: Row | Scaling, quick: bool, cpu: bool) -> tuple[list[str], bool]:
    """And whether the results agree."""
    try:
        if isinstance(row, Scaling):
            pair = scale(row, quick, cpu)
            return [tables.scaling_line(row, pair, quick)], pair.agreement.holds
        pairs = compare(row, quick, cpu)
        return tables.peer_lines(row, pairs, quick), all(p.agreement.holds for p in pairs)
    except Unavailable as reason:
        return [tables.line(row.work, f"not measured: {reason}")], True


def main(arguments: Sequence[str] | None = None) -> int:
    rows = every_row()
    parser = argparse.ArgumentParser(description=__doc__)
    names = [row.name for row in rows]
    parser.add_argument("--only", nargs="+", action="extend", choices=names, help="these rows")
    parser.add_argument("--quick", action="store_true", help="tiny jobs, to check agreement")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy computer")
    given = parser.parse_args(arguments)
    rows = [row for row in rows if row.name in (given.only or names)]
    print(tables.machine(), "Processor time." if given.cpu else "Wall-clock time.")
    disagreeing = []
    for kind, columns in (
        (Row, (*tables.PEER_COLUMNS, "results")),
        (Scaling, (*tables.SCALING_COLUMNS, "handled")),
    ):
        if own := [row for row in rows if isinstance(row, kind)]:
            print(tables.heading(*columns))
        for row in own:
            lines, agree = _lines(row, given.quick, given.cpu)
            print(*lines, sep="\n", flush=True)
            disagreeing += [] if agree else [row.name]
    if disagreeing:
        print(f"Results disagree: {', '.join(disagreeing)}", file=sys.stderr)
    return int(bool(disagreeing))


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a Windows pipe cannot otherwise take ≥
    sys.exit(main())
