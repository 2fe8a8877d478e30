"""Split an OBJ or MTL file into statements, and parse their numbers."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import StimulusError
from ...text import read_text

_LINE = re.compile(r"^.*$", re.MULTILINE)
_MAX_VALUE = 1e12


def statements(path: Path, max_bytes: int) -> Iterator[tuple[int, str, str]]:
    """Yield each statement's line number, its keyword in lower case, and its arguments."""
    text, begun = read_text(path, max_bytes), []
    for number, match in enumerate(_LINE.finditer(text + "\n"), 1):
        line = match[0].strip()
        if line.endswith("\\") and (begun or line[0] != "#"):
            begun.append(line[:-1])
        elif words := (" ".join([*begun, line]) if begun else line).split(None, 1):
            yield number - len(begun), words[0].lower(), words[1].strip() if words[1:] else ""
            begun = []


def numbers(text: str, min_count: int) -> list[float]:
    """Parse numbers, or raise ValueError with the cause. Some exporters write decimal commas."""
    words = text.partition("#")[0].replace(",", ".").replace("\N{MINUS SIGN}", "-").split()
    try:
        values = [float(word) for word in words]
    except ValueError:
        raise ValueError(f"{excerpt(text)} is not a list of numbers") from None
    if len(values) < min_count:
        raise ValueError(f"it has {len(values)} of the {min_count} numbers that it needs")
    if not math.hypot(*values) < _MAX_VALUE:
        raise ValueError(f"{excerpt(text)} is not finite, or lies beyond {_MAX_VALUE:g}")
    return values


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def fault(path: Path, line: int, cause: object, fix: str = "Export it again.") -> StimulusError:
    return StimulusError(f"{path}, line {line}: {cause}. {fix}")
