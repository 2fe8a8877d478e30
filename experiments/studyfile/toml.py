"""Parse a study's TOML, find the line of each key, and explain syntax errors."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ...stimuli.errors import StimulusError
from ...stimuli.text import read_text
from ..errors import StudyError
from .messages import short

MAX_BYTES = 1_000_000

Place = tuple[str | int, ...]

_HEADER = re.compile(r"\s*\[(\[?)([\w. -]+)\]\]?\s*(#.*)?$")
_KEY = re.compile(r"\s*([\w-][\w.-]*)\s*=")
_TWICE = re.compile(r"Cannot (overwrite|declare|mutate|redefine)|Duplicate")
_REPEATED_TABLE = re.compile(r"(?i)\s*\[\[?(condition|block|group)\]")
# Common mistakes that are hard to see, or that the parser's own message does not explain.
_SYNTAX_HINTS = (
    (r"[“”‘’„]", 'Use straight quotes ("), not curly ones.'),
    (r'"[^"]*\\', "Write / for \\ in a path."),
    (r"=\s*-?\d+,\d", "Write decimals with a point, not a comma."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in small letters."),
    (r"=\s*\[?\s*(?!true|false)[^\W\d]", "Put text in quotes."),
)
_GENERAL_HINT = 'Write each setting like name = "text", level = 0.5 or range = [1.0, 1.5].'


def read_toml(path: Path, name: str) -> tuple[dict[str, Any], dict[Place, int]]:
    """Return the document, and the line of each table and key. `name` is for messages."""
    try:
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            fix = f'Write a study file with a `name` and spreadsheet = "{path.name}"'
            raise StudyError(f"{name} is a spreadsheet, not a study file. {fix}.")
        text = read_text(path, MAX_BYTES)
    except StimulusError as error:
        raise StudyError(str(error)) from None
    lines = text.split("\n")
    try:
        return _parse(text), _key_lines(lines)
    except (ValueError, RecursionError) as error:
        raise StudyError(f"{name}, {_syntax_fault(error, lines)}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # text copied from a page may have no-break spaces
        return tomllib.loads(text.replace("\xa0", " "))


def _syntax_fault(error: Exception, lines: list[str]) -> str:
    cause, _, where = str(error).partition(" (at ")
    number = int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(lines)
    line = lines[number - 1][:200]
    return f"line {number}: {short(line.strip())} is not valid TOML ({cause}). {_hint(line, cause)}"


def _hint(line: str, cause: str) -> str:
    if _TWICE.match(cause):
        if table := _REPEATED_TABLE.match(line):
            return f"Write [[{table[1]}]], with double brackets, above each one."
        return "It is given twice. Remove one, or start another condition with [[condition]]."
    if cause == "Unclosed array":
        return "Check the list on or above this line for a unit, or a missing comma or bracket."
    hints = (hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, line))
    return next(hints, _GENERAL_HINT)


def _key_lines(text: list[str]) -> dict[Place, int]:
    """Return the line of each table and key, which tomllib does not keep."""
    lines: dict[Place, int] = {}
    counts: dict[Place, int] = {}
    table: Place = ()
    for number, line in enumerate(text, 1):
        if header := _HEADER.match(line):
            table = ()
            for part in _parts(header[2]):
                table = (*table, *([counts[table]] if table in counts else ()), part)
                lines.setdefault(table, number)
            if header[1]:
                counts[table] = counts.get(table, -1) + 1
                table = (*table, counts[table])
            lines[table] = number
        elif key := _KEY.match(line):
            parts = _parts(key[1])[:10]
            for end in range(len(parts)):
                lines.setdefault((*table, *parts[: end + 1]), number)
    return lines


def _parts(dotted: str) -> list[str]:
    return [part.strip() for part in dotted.lower().replace("-", "_").split(".")]
