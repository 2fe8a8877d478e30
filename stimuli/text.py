"""Read a file of bytes or of text, within a size limit."""

from pathlib import Path

from ..text.decoding import decode_text
from .errors import StimulusError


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
    """Return the file's text, with Unix line ends."""
    text = decode_text(read_bytes(path, max_bytes), path, StimulusError)
    return text.replace("\r\n", "\n").replace("\r", "\n")
