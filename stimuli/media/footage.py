"""Decode an image or a video once into a temporary file, and read it back for each trial.

Only a trial's own stimuli are then in memory, and none loads sooner for having been shown last.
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

MAX_BYTES = 2_000_000_000  # per decoded file, at four bytes per pixel

_SPARE_BYTES = 200_000_000  # kept free on the disk for the session's own files
_TIME_TOLERANCE = 0.001  # seconds, to which some formats round a frame's time


@dataclass(frozen=True, eq=False)
class _Decoded:
    offset: int  # in the temporary file
    times: np.ndarray  # each frame's start, then the last one's end, in seconds
    digests: tuple[bytes, ...]  # of each frame


@dataclass(frozen=True, eq=False)
class Footage:
    """An image or a video. Only the header is read until frames or their times are needed."""

    path: Path
    header: videos.Header

    @property
    def size(self) -> tuple[int, int]:
        return self.header.size

    @property
    def starts(self) -> np.ndarray:
        """The time at which each frame is due, in seconds."""
        return self._decoded.times[:-1]

    @property
    def seconds(self) -> float:
        """The duration; infinite for a still image."""
        return round(float(self._decoded.times[-1]), 4) if len(self.starts) > 1 else math.inf

    def frame_at(self, time: float) -> int:
        return max(int(np.searchsorted(self.starts, time + _TIME_TOLERANCE, "right")) - 1, 0)

    def digests(self, until: float) -> tuple[bytes, ...]:
        """Return the digests of the frames that begin before `until` seconds."""
        return self._decoded.digests[: self.frame_at(until - 2 * _TIME_TOLERANCE) + 1]

    def frames(self) -> np.ndarray:
        """Return (frames, height, width, 4) bytes, top row first, with premultiplied alpha."""
        frames = np.empty((len(self.starts), *self.size[::-1], 4), np.uint8)
        _spool().seek(self._decoded.offset)
        _spool().readinto(frames.data)  # pyright: ignore[reportAttributeAccessIssue]
        return frames

    def decoded_bytes(self, frames: int) -> int:
        """Return the size of this many decoded frames, or raise if it exceeds the limit."""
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
            self.decoded_bytes(len(digests) + 1)
            pixels = frame.convert("RGBa").tobytes()
            digests.append(digest(pixels))
            try:
                _spool().write(pixels)
                _spool().flush()
            except OSError:
                raise _disk_full(f"{self.path} has") from None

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
    """Return a file's footage: the same object for as long as the file is unchanged."""
    saved = path.stat()
    return _footage(path, saved.st_mtime_ns, saved.st_size)


@cache
def _footage(path: Path, *_saved: int) -> Footage:
    header = videos.video_header(path) if is_video(path) else videos.Header(images.image_size(path))
    if max(header.size) > MAX_IMAGE_SIDE:
        raise images.too_large(path)
    footage = Footage(path, header)
    footage.decoded_bytes(header.frames)
    return footage


def require_disk_space(wanted: Iterable[Footage]) -> None:
    """Raise unless the disk has room for the footage that is still to be decoded."""
    needed = sum(
        one.decoded_bytes(one.header.frames) for one in {*wanted} if "_decoded" not in vars(one)
    )
    if needed and needed + _SPARE_BYTES > shutil.disk_usage(tempfile.gettempdir()).free:
        raise _disk_full(f"these files take {needed / 1e9:.1f} GB when decoded, and have")


def _disk_full(subject: str) -> StimulusError:
    return StimulusError(
        f"{subject} no room in {tempfile.gettempdir()}. Free some space, set the variable TMPDIR "
        "to a folder on a larger disk, or scale the files down."
    )


@cache
def _spool() -> IO[bytes]:
    """Return the temporary file, which the system removes however the process ends."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    atexit.register(file.close)
    return file
