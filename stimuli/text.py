"""Reads text files however an editor or an exporter encoded them."""

import codecs
from pathlib import Path

from .errors import StimulusError

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, from UTF-8, UTF-16 or Windows-1252, with Unix line ends."""
    try:
        if not path.is_file():
            raise StimulusError(f"{path}: there is no such file. Check the path.")
        if path.stat().st_size > max_bytes:
            raise StimulusError(
                f"{path}: the file is larger than the limit of {max_bytes / 1e6:g} MB. "
                "Check that it is the right file, or shorten it."
            )
        content = path.read_bytes()
    except OSError as error:
        raise StimulusError(f"{path}: cannot be read ({error.strerror}).") from error
    encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
