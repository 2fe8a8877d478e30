"""Reads files within a limit of size, and text however it was encoded."""

import codecs
from pathlib import Path

from .errors import StimulusError

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if not path.is_file():
            raise StimulusError(f"{path}: there is no such file. Check the path.")
        if path.stat().st_size > max_bytes:
            raise StimulusError(
                f"{path}: the file is larger than the limit of {max_bytes / 1e6:g} MB. "
                "Check that it is the right file, or shorten it."
            )
        return path.read_bytes()
    except OSError as error:
        raise StimulusError(f"{path}: cannot be read ({error.strerror}).") from error


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, from UTF-8, UTF-16 or Windows-1252, with Unix line ends."""
    content = read_bytes(path, max_bytes)
    encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
