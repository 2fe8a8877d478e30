"""Read the text that PsychoPy's `StairHandler.saveAsText` writes, which has a row per variable."""

import re
from pathlib import Path

from ..errors import DataError

COLUMNS = ["level", "response", "reversal", "track"]

_ROW = re.compile(r'"?(reversalIntensities|reversalIndices|intensities|responses)="?(.*)')
_NUMPY_SCALAR = re.compile(r"np\.\w+\((.*)\)|np\.(True|False)_")  # as NumPy 2 prints them


def is_stairhandler_text(text: str) -> bool:
    return re.match(r'[\s,;]*"?reversalIntensities=', text) is not None


def stairhandler_trials(path: Path, text: str) -> list[list[str]]:
    """Return a row of `COLUMNS` for each trial. Each staircase in the file is one track."""
    staircases: list[dict[str, tuple[int, list[str]]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        if found := _ROW.match(line.strip()):
            if not staircases or found[1] in staircases[-1]:
                staircases.append({})
            staircases[-1][found[1]] = number, _values(found[2])
    return [
        [*trial, str(track)]
        for track, rows in enumerate(staircases, 1)
        for trial in _trials(path, rows)
    ]


def _values(text: str) -> list[str]:
    # Only one separator follows the name, so that an empty first cell keeps its place.
    text = re.sub(r"^ *[\t;,|]", "", text)
    # Between tabs or semicolons, a comma is a decimal mark that a spreadsheet has put there.
    separator = next((one for one in "\t;,|" if one in text), None)
    cells = [cell.strip(' "') for cell in text.split(separator)]
    plain = [_NUMPY_SCALAR.sub(r"\1\2", cell) for cell in cells]
    while plain and not plain[-1]:
        plain.pop()
    return plain


def _trials(path: Path, rows: dict[str, tuple[int, list[str]]]) -> list[list[str]]:
    for name in ("intensities", "responses"):
        if name not in rows:
            raise DataError(
                f"{path}, after line {max(line for line, _ in rows.values())}: PsychoPy's row "
                f"'{name}=' is missing, so the file may be cut short. Copy or save it again."
            )
    (_, levels), (line, responses) = rows["intensities"], rows["responses"]
    # A staircase that was stopped has chosen one more level than was answered.
    if len(levels) - len(responses) not in (0, 1):
        raise DataError(
            f"{path}, line {line}: there are {len(responses)} responses to {len(levels)} "
            "intensities, so they cannot be matched. Copy or save the file again."
        )
    reversals = set(rows.get("reversalIndices", (0, []))[1])
    return [
        [level, response, str(int(str(index) in reversals))]
        for index, (level, response) in enumerate(zip(levels, responses, strict=False))
    ]
