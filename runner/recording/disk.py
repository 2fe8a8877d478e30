"""Writes safely to a disk that may be full or disconnected."""

import errno
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from ...common.files import replacing
from ..errors import Stopped, WriteError

RESERVE_BYTES = 128 * 1024  # a trial's line with over a minute of frames at 60 Hz

_FULL = (errno.ENOSPC, errno.EDQUOT)

T = TypeVar("T")


class Disk:
    """A disk with space reserved for the next answer. If it is full, a session can wait."""

    def __init__(self, folder: Path) -> None:
        self.wait: Callable[[], None] | None = None  # for a moment; raises `Stopped` to give up
        self._reserve, self._reserved = folder / ".reserve", False

    def reserve(self) -> None:
        """Reserve space before a trial, so that none is shown whose answer would not fit."""
        if not self._reserved:
            self.retry_write(self._fill_reserve, self._reserve.parent)
            self._reserved = True

    def release(self) -> None:
        if self._reserved:
            self._reserved = False
            with suppress(OSError):
                self._reserve.unlink()

    def retry_write(self, write: Callable[[], T], path: Path) -> T:
        """Call `write` until it works or `wait` gives up. It must leave nothing half done."""
        with suppress(OSError):
            return write()
        self.release()
        wait, waited = self.wait, False
        while True:
            try:
                result = write()
            except OSError as error:
                fault = f"{path} cannot be written ({error.strerror or error})."
                if not wait:
                    raise WriteError(f"{fault} Make room on its disk, or restore it.") from error
            else:
                if waited:
                    logging.getLogger("limen").info("It is written, and nothing was lost.")
                return result
            if not waited:
                logging.getLogger("limen").warning(
                    f"{fault} The session is paused. Make room on that disk, or restore it, and "
                    "the session goes on by itself. Escape gives up."
                )
            waited = True
            try:
                wait()
            except Stopped:
                wait = None  # after one last try

    def _fill_reserve(self) -> None:
        try:
            replace_file(self._reserve, os.urandom(RESERVE_BYTES))  # which no disk can compress
        except OSError as error:
            if error.errno in _FULL:  # any other fault is the journal's to find
                raise


def replace_file(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Write a file atomically: a reader or a crash finds the old file or the new one."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        if sync:
            _sync(file)
    if sync:
        sync_folder(path.parent)


def write_at(path: Path, offset: int, content: bytes, *, sync: bool = False) -> None:
    """Replace the file's end from that offset on. If that fails, no partial line stays."""
    try:
        with path.open("r+b" if offset else "wb") as file:
            file.seek(offset)
            file.write(content)
            file.truncate()
            if sync:
                _sync(file)
    except OSError:
        with suppress(OSError):
            if path.stat().st_size > (whole := offset + content.startswith(b"\n")):
                os.truncate(path, whole)
        raise


def sync_folder(folder: Path) -> None:
    """Sync a folder, without which a new file in it may not survive a power cut."""
    with suppress(OSError):  # Windows cannot open a folder, and does not need to
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def _sync(file: BinaryIO) -> None:
    file.flush()
    _sync_descriptor(file.fileno())


def _sync_descriptor(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync leaves the bytes in the drive's own cache
        import fcntl

        with suppress(OSError):  # a network's disk cannot do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
