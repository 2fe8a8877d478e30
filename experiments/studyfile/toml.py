"""The text of a TOML file: its document, the line of each key, and help with its syntax."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ...stimuli.errors import StimulusError
from ...stimuli.text import read_text
from ..errors import StudyError
from .messages import short

MOST_BYTES = 1_000_000

Place = tuple[str | int, ...]

_MOST_FAULTS = 10
_HEADER = re.compile(r"\s*\[(\[?)([\w. -]+)\]\]?\s*(#.*)?$")
_KEY = re.compile(r"\s*([\w-][\w.-]*)\s*=")
_TWICE = re.compile(r"Cannot (overwrite|declare|mutate|redefine)|Duplicate")
_SYNTAX_HINTS = (
    (r"[“”‘’„]", 'Use straight quotes ("), not curly ones.'),
    (r"[−–]\d", "Write a minus as a plain hyphen (-)."),
    (r'"[^"]*\\', "Write / for \\ in a path."),
    (r"=\s*-?\d+,\d", "Write decimals with a point, not a comma."),
    (r"[\[=,\s]-?\.\d", "Write 0.5 for .5."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in small letters."),
    (r"^[^=]*=\s*(\(|-?[\d.]+\s*,)", "Put a list in square brackets, as in [1.0, 1.5]."),
    (r"[=,\[]\s*-?[\d.]+ ?(%|°|[a-z]+\b)", "Write the number alone, with no unit."),
    (r"^\s*[\w.-]+\s*:|[{,]\s*\"?\w+\"?\s*: ", "Write key = value, with = and not a colon."),
    (r'=\s*"[^"=]*"\w[^"=]*"[^"=]*"\s*$', "Put text that has quotes in single ones: '…'."),
    (r'^[^"]*=\s*"[^"]*$', 'Close the quote, or put text of several lines between """ and """.'),
    (r"=\s*#[0-9a-fA-F]{3}", 'Put a colour in quotes, as in "#3366aa".'),
    (r"=\s*(#.*)?$", "Give it a value, or remove the line."),
    (r"=\s*\[?\s*(?!true|false)[^\s\d\"'\[{+-]", "Put text in quotes."),
    (r"\{[^}]*$", "Keep a { … } table on one line."),
    (r",\s*\}", "Remove the comma before }."),
    (r"^[^=\[]*$", "Write key = value, or start a comment with #."),
    (r"", "Check that line for a missing quote, comma or bracket."),
)


def read_toml(path: Path, name: str) -> tuple[dict[str, Any], dict[Place, int]]:
    """The document, and the line of each table and key."""
    try:
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            fix = f'Write a study file with a `name` and spreadsheet = "{path.name}"'
            raise StudyError(f"{name} is a spreadsheet, not a study file. {fix}.")
        text = read_text(path, MOST_BYTES)
    except StimulusError as error:
        raise StudyError(str(error)) from None
    lines, faults = text.split("\n"), []
    while len(faults) < _MOST_FAULTS:
        try:
            document = _parse("\n".join(lines))
        except (ValueError, RecursionError) as error:
            number, fault = _syntax_fault(error, lines)
            line = lines[number - 1]
            # Only a whole `key = value` can be passed over without upsetting the lines below.
            alone = _KEY.match(line) and all(
                line.count(a) == line.count(b) for a, b in ("[]", "{}")
            )
            faults.append(f"{name}, line {number}: {fault}")
            if not alone or line.count('"') % 2 or "'''" in line:
                break
            lines[number - 1] = ""
        else:
            if not faults:
                return document, _lines(lines)
            break
    raise StudyError("\n".join(faults))


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # text copied from a page may have no-break spaces
        return tomllib.loads(text.replace("\xa0", " "))


def _syntax_fault(error: Exception, lines: list[str]) -> tuple[int, str]:
    cause, _, where = str(error).partition(" (at ")
    number = int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(lines)
    if cause == "Unclosed array":  # which shows only at the next line that has anything
        opened = (n for n in range(number, 0, -1) if re.search(r"=\s*\[[^\]]*$", lines[n - 1]))
        if not re.search(r"=\s*\[", lines[number - 1]):
            number = next(opened, number)
    line = lines[number - 1][:200]
    hint = next(hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, line))
    if re.match(r"(?i)\s*\[\[?(condition|block|group)\]", line) and _TWICE.match(cause):
        word = line.strip(" \t[").partition("]")[0]
        hint = f"Write [[{word}]], with double brackets, above each one."
    elif _TWICE.match(cause):
        hint = "It is given twice. Remove one, or start another condition with [[condition]]."
    return number, f"{short(line.strip())} is not valid TOML ({cause}). {hint}"


def _lines(text: list[str]) -> dict[Place, int]:
    """The line of each table and key, which tomllib does not keep."""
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
