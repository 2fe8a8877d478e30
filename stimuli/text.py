"""Read a file of bytes or of text, within a size limit."""

import os
from pathlib import Path

from ..common.decoding import decode_text
from ..common.files import read_bytes
from .errors import StimulusError


def read_file(path: Path, max_bytes: int) -> bytes:
    """Return the content of a regular file. A pipe that a model names would never end."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on an overlong name
        raise StimulusError(f"{path}: there is no such file. Check the path.")
    return read_bytes(path, max_bytes, StimulusError)


def read_text(path: Path, max_bytes: int) -> str:
    """Return the file's text, with Unix line ends."""
    text = decode_text(read_file(path, max_bytes), path, StimulusError)
    return text.replace("\r\n", "\n").replace("\r", "\n")
