"""An image or a video, decoded once into a temporary file and read from there for each trial.

So only a trial's own stimuli are in memory, and none is ready sooner for having been shown last.
"""

import atexit
import hashlib
import logging
import math
import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from ..characters.images import MAX_IMAGE_SIDE
from ..errors import StimulusError
from . import images, videos

MAX_BYTES = 2_000_000_000  # of one file, decoded, at four to a pixel

_SPARE_BYTES = 200_000_000  # that stay free on the disk, for the session's own files
_ROUNDED = 0.001  # seconds, to which some formats round a frame's time


@dataclass(frozen=True, eq=False)
class _Decoded:
    offset: int  # in the temporary file
    times: np.ndarray  # at which each frame begins, and the last one ends
    digests: tuple[bytes, ...]  # of each frame


@dataclass(frozen=True, eq=False)
class Footage:
    """Only its header is read until its frames or their times are asked for."""

    path: Path
    header: videos.Header

    @property
    def size(self) -> tuple[int, int]:
        return self.header.size

    @property
    def starts(self) -> np.ndarray:
        """The second at which each frame is due."""
        return self._decoded.times[:-1]

    @property
    def seconds(self) -> float:
        """Its length; a single picture has no end."""
        return round(float(self._decoded.times[-1]), 4) if len(self.starts) > 1 else math.inf

    def frame_at(self, time: float) -> int:
        return max(int(np.searchsorted(self.starts, time + _ROUNDED, "right")) - 1, 0)

    def digests(self, until: float) -> tuple[bytes, ...]:
        """Of the frames that begin before that time."""
        return self._decoded.digests[: self.frame_at(until - 2 * _ROUNDED) + 1]

    def frames(self) -> np.ndarray:
        """(frames, height, width, 4) bytes, top row first, with colours multiplied by alpha."""
        frames = np.empty((len(self.starts), *self.size[::-1], 4), np.uint8)
        _spool().seek(self._decoded.offset)
        _spool().readinto(frames.data)  # pyright: ignore[reportAttributeAccessIssue]
        return frames

    def bytes_of(self, frames: int) -> int:
        if (needed := 4 * math.prod(self.size) * frames) > MAX_BYTES:
            width, height = self.size
            raise StimulusError(
                f"{self.path} is too long: a video may take {MAX_BYTES / 1e9:g} GB when decoded, "
                f"which at {width}x{height} pixels is {MAX_BYTES // (4 * width * height)} frames. "
                "Shorten it, or scale it down."
            )
        return needed

    @cached_property
    def _decoded(self) -> _Decoded:
        offset, digests = _spool().seek(0, os.SEEK_END), []

        def keep(frame: Image.Image) -> None:
            self.bytes_of(len(digests) + 1)
            pixels = frame.convert("RGBa").tobytes()
            digests.append(digest(pixels))
            try:
                _spool().write(pixels)
                _spool().flush()
            except OSError:
                raise _no_room(f"{self.path} has") from None

        if is_video(self.path):
            logging.getLogger("limen").info(f"Decoding {self.path.name}.")
            times = videos.read_video(self.path, self.size, keep)
        else:
            keep(images.read_image(self.path))
            times = np.zeros(2)
        return _Decoded(offset, times, tuple(digests))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in videos.SUFFIXES


def digest(pixels: bytes | memoryview) -> bytes:
    return hashlib.sha256(pixels).digest()


def footage_of(path: Path) -> Footage:
    """The same object for as long as the file stays the same."""
    saved = path.stat()
    return _footage(path, saved.st_mtime_ns, saved.st_size)


@cache
def _footage(path: Path, *_saved: int) -> Footage:
    header = videos.video_header(path) if is_video(path) else videos.Header(images.image_size(path))
    if max(header.size) > MAX_IMAGE_SIDE:
        raise images.too_wide(path)
    footage = Footage(path, header)
    footage.bytes_of(header.frames)
    return footage


def require_disk_space(wanted: Iterable[Footage]) -> None:
    """On the disk, for those that are still to be decoded."""
    needed = sum(
        one.bytes_of(one.header.frames) for one in {*wanted} if "_decoded" not in vars(one)
    )
    if needed and needed + _SPARE_BYTES > shutil.disk_usage(tempfile.gettempdir()).free:
        raise _no_room(f"these files take {needed / 1e9:.1f} GB when decoded, and have")


def _no_room(who: str) -> StimulusError:
    return StimulusError(
        f"{who} no room in {tempfile.gettempdir()}. Free some, set the variable TMPDIR to a folder "
        "on a larger disk, or scale the files down."
    )


@cache
def _spool() -> IO[bytes]:
    """The system removes it however the process ends."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    atexit.register(file.close)
    return file
