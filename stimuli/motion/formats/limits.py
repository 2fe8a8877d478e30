"""The limits and checks that the readers of BVH, ASF/AMC and C3D share."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import StimulusError

MAX_BYTES = 2_000_000_000
MAX_JOINTS = 1000
MAX_SAMPLES = 40_000_000  # frames × joints, at 56 bytes each: an hour at 120 Hz with 92 joints
MAX_VALUE = 1e9
MIN_FRAME_TIME, MAX_FRAME_TIME = 1e-4, 1.0
CUT_SHORT = "The file may be cut short: copy or export it again."
_CHUNK = 1 << 20


def check_size(path: Path, frames: int, joints: int) -> None:
    if frames * joints > MAX_SAMPLES:
        raise StimulusError(
            f"{path}: {frames:,} frames of {joints} joints or markers are over the limit of "
            f"{MAX_SAMPLES:,} for frames × joints. Export a shorter part, or the body alone."
        )


def quoted(text: str) -> str:
    """Shorten and quote text, and escape control characters so that no terminal acts on them."""
    return repr(text[:40])


def number(word: str) -> float | None:
    """Parse a number. Return None unless it is finite and within `MAX_VALUE`."""
    try:
        value = math.nan if "_" in word else float(word)  # Python alone reads 1_0 as ten
    except ValueError:
        return None
    return value if abs(value) < MAX_VALUE else None


def lines(text: str) -> Iterator[str]:
    """Yield the lines without copying a long text whole, and drop the padding of some tools."""
    text, start = text.rstrip("\0\x1a") if text.endswith(("\0", "\x1a")) else text, 0
    while (end := text.find("\n", start + _CHUNK)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    if start < len(text):
        yield from text[start:].removesuffix("\n").split("\n")


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """Make names printable, and number the repeats: Toe, Toe_2."""
    names = ["".join(c if c.isprintable() else "_" for c in name) or "unnamed" for name in names]
    taken, counts, result = set(names), dict[str, int](), []
    for name in names:
        new = name
        while name in counts and new in taken:
            counts[name] += 1
            new = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(new)
        result.append(new)
    return tuple(result)


def rename_warnings(written: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return a warning if `unique_names` changed any name."""
    pairs = [(old, new) for old, new in zip(written, names, strict=True) if old != new]
    listed = ", ".join(f"{quoted(old)} to {quoted(new)}" for old, new in pairs[:5])
    more = f" and {len(pairs) - 5} more" if len(pairs) > 5 else ""
    return [f"repeated or unusable names were changed: {listed}{more}"] if pairs else []
