"""Paths in a study's settings, and files that are written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import SerializationInfo, ValidationInfo

from ..common.files import replacing
from ..common.names import nearest
from .cache import cache_folder
from .errors import StimulusError


def find_file(given: object, info: ValidationInfo) -> Path:
    """Resolve a path against the study's folder. Raise ValueError if there is no such file."""
    if not isinstance(given, str | os.PathLike):
        raise ValueError("it has to be a file's path, in quotes")
    if not (name := str(given)).isprintable():
        raise ValueError("in double quotes, \\n and \\t are control characters. Write / for \\")
    folder = (info.context or {}).get("folder")
    found = os.path.abspath(Path(folder or ".") / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH100, PTH111
    if not os.path.isfile(found):  # noqa: PTH113 - pathlib raises on overlong names and unknown ~users
        hint = "Paths are relative to the study file" if folder else "Check the path"
        raise ValueError(f"there is no file {found}. {_near(Path(found)) or hint}")
    return Path(found)


def _near(missing: Path) -> str | None:
    try:
        beside = [path.name for path in missing.parent.iterdir()]
    except (OSError, ValueError):
        return None
    found = nearest(missing.name, beside, cutoff=0.7)
    return f"Did you mean '{found}'?" if found else None


def relative_name(path: Path, folder: Path | None) -> str:
    """Return a name for the file that stays the same when a study moves with its files."""
    if path.is_relative_to(cache_folder()):
        return f"cache:{path.relative_to(cache_folder()).as_posix()}"
    if folder is None or folder.anchor != path.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def name_file(given: Path | str, info: SerializationInfo) -> str:
    """Serialise a path for the session's record. A string is a name, and is kept as it is."""
    folder = (info.context or {}).get("folder")
    return given if isinstance(given, str) else relative_name(given, folder)


@contextmanager
def drafted(out: Path, kind: str, signature: str, headers: tuple[str, ...]) -> Iterator[Path]:
    """Yield a temporary path to write to, and then move that file to `out`.

    An existing file is overwritten only if it is of the same kind: it has the signature near either
    end, or starts with one of the headers.
    """
    if out.exists() and not _is_own(out, signature, headers):
        raise StimulusError(f"{out} exists and is not known to be {kind}. Give a new name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out, str(os.getpid())) as draft:
        yield draft


def _is_own(path: Path, signature: str, headers: tuple[str, ...]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
        file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
        ends = head + file.read()
    starts = tuple(header.encode() for header in headers)
    return not ends or signature.encode() in ends or head.startswith(starts)
