"""Unpacks the binary layout of C3D files: Intel, DEC or MIPS, with integer or real samples.

The `c3d` package is not used here: it reads a truncated file as a shorter one, and accepts some
headers that contradict the parameters. The tests use it as an independent reader.
"""

import math
from pathlib import Path

import numpy as np

from ....common.decoding import decode_text
from ...errors import StimulusError
from ...text import read_file
from .limits import (
    CUT_SHORT,
    MAX_BYTES,
    MAX_FRAME_TIME,
    MAX_JOINTS,
    MAX_VALUE,
    MIN_FRAME_TIME,
    check_size,
    quoted,
)

_BLOCK = 512
_KEY = 0x50
_INTEL, _DEC, _MIPS = 84, 85, 86
_MAX_WORD = 0xFFFF
_MAX_HEADER_EVENTS = 18
_MAX_DIMENSIONS = 7


class C3DFile:
    """A C3D file, checked so that its header, parameters and size agree."""

    def __init__(self, path: Path) -> None:
        self.path, self.warnings = path, list[str]()
        self._content = content = read_file(path, MAX_BYTES)
        start = (content[0] - 1) * _BLOCK if len(content) >= _BLOCK else 0
        if start <= 0 or content[1] != _KEY:
            raise StimulusError(
                f"{path}: this is not a C3D file: it has no C3D header. Export it as C3D."
            )
        if len(content) < start + 4:
            raise self._fault("the file ends before its parameters", "Copy it again.")
        self._processor = content[start + 3]
        if self._processor not in (_INTEL, _DEC, _MIPS):
            raise self._fault(f"byte {start + 3} names no known number format ({self._processor})")
        self._order = ">" if self._processor == _MIPS else "<"
        header = np.frombuffer(content, f"{self._order}u2", 12).tolist()
        _, self.count, self._analog, first, last, _, _, _, block, repeats, _, _ = header
        self._scale, self.rate = self._reals(content[12:16] + content[20:24]).tolist()
        self._data = (block - 1) * _BLOCK
        if not start < self._data <= len(content):
            cause = f"the header puts the samples at byte {self._data}, of {len(content)}"
            raise self._fault(cause, CUT_SHORT)
        self._parameters = self._read_parameters(start + 4)
        self._check_header(block, repeats)
        self._sample_bytes = 4 if self._scale < 0 else 2
        self._frame_bytes = (4 * self.count + self._analog) * self._sample_bytes
        self.first, self.frames = self._span(first, last)
        check_size(path, self.frames, self.count)

    def numbers(self, name: str) -> np.ndarray:
        """Return a parameter such as POINT:RATE, flat; empty if absent. Integers are unsigned."""
        kind, _, raw = self._parameters.get(name, (-1, (), b""))
        if kind == -1:
            return np.empty(0)
        values = self._reals(raw) if kind == 4 else np.frombuffer(raw, f"{self._order}u{kind}")
        return np.array(values.tolist(), dtype=float)  # a cast would warn of signalling NaNs

    def value(self, name: str) -> float | None:
        """Return a parameter's first number, or None if it is absent or not finite."""
        return next((v for v in self.numbers(name)[:1].tolist() if math.isfinite(v)), None)

    def texts(self, name: str) -> list[str]:
        """Return a parameter's strings. Beyond 255 they continue in NAME2, NAME3 and so on."""
        found, part = list[str](), 1
        while entry := self._parameters.get(name if part == 1 else f"{name}{part}"):
            kind, shape, raw = entry
            width, part = shape[0] if shape else 1, part + 1
            if kind == -1 and width:
                found += self._strings(raw, width)
        return found

    def header_events(self) -> list[tuple[str, float]]:
        count = int(np.frombuffer(self._content, f"{self._order}u2", 1, 300)[0])
        times = self._reals(self._content[304:376])[: count if count <= _MAX_HEADER_EVENTS else 0]
        labels = self._strings(self._content[396 : 396 + 4 * len(times)], 4)
        return list(zip(labels, times.tolist(), strict=True))

    def points(self) -> np.ndarray:
        """Return the (frames, points, 3) positions, with NaN in the gaps."""
        rows = np.frombuffer(self._content, "u1", self.frames * self._frame_bytes, self._data)
        raw = rows.reshape(self.frames, -1)[:, : 4 * self.count * self._sample_bytes]
        samples = self._reals(raw) if self._scale < 0 else raw.view(f"{self._order}i2")
        samples = samples.reshape(self.frames, self.count, 4)
        with np.errstate(invalid="ignore"):  # some tools mark gaps with signalling NaNs
            points = samples[..., :3].astype(float)
            if self._scale > 0:
                points *= self._scale
            points[(samples[..., 3] < 0) | ~(np.abs(points) < MAX_VALUE).all(axis=2)] = np.nan
        return points

    def _strings(self, raw: bytes, width: int) -> list[str]:
        """Split fixed-width fields. They are decoded together, so that all get one encoding."""
        fields = (raw[n : n + width].partition(b"\0")[0] for n in range(0, len(raw), width))
        lines = b"".join(field.replace(b"\n", b" ") + b"\n" for field in fields)
        text = decode_text(lines, f"{self.path}: a label", StimulusError)
        return [line.strip() for line in text.split("\n")[:-1]]

    def _fault(self, cause: str, fix: str = "Export the file again as C3D.") -> StimulusError:
        return StimulusError(f"{self.path}: {cause}. {fix}")

    def _reals(self, raw: bytes | np.ndarray) -> np.ndarray:
        raw = np.frombuffer(raw, "u1") if isinstance(raw, bytes) else raw
        if self._processor != _DEC:
            return raw.view(f"{self._order}f4")
        # A DEC real is an IEEE one with its halves swapped and an exponent larger by two.
        bits = raw.view("<u4")
        with np.errstate(invalid="ignore"):
            return ((bits << 16) | (bits >> 16)).view("f4") / 4

    def _read_parameters(self, place: int) -> dict[str, tuple[int, tuple[int, ...], bytes]]:
        groups, entries = dict[int, str](), []

        def take(count: int) -> bytes:
            nonlocal place
            if place + count > self._data:
                raise self._fault(f"the parameter at byte {record} runs into the samples")
            place += count
            return self._content[place - count : place]

        while (record := place) + 2 <= self._data:
            length, group = (int.from_bytes(take(1), signed=True) for _ in range(2))
            if not length or not group:
                break
            name = self._strings(take(abs(length)), abs(length))[0].upper()
            step = int.from_bytes(take(2), "big" if self._order == ">" else "little")
            following = place - 2 + step
            if group < 0:
                groups[-group] = name
            else:
                kind, dimensions = int.from_bytes(take(1), signed=True), take(1)[0]
                if kind not in (-1, 1, 2, 4) or dimensions > _MAX_DIMENSIONS:
                    raise self._fault(f"the parameter {quoted(name)} at byte {record} is damaged")
                shape = tuple(take(dimensions))
                entries.append((group, name, (kind, shape, take(abs(kind) * math.prod(shape)))))
            if not step:
                break
            if following < place:
                raise self._fault(f"the parameter {quoted(name)} at byte {record} is damaged")
            place = following
        return {f"{groups.get(group)}:{name}": entry for group, name, entry in entries}

    def _check_header(self, block: int, repeats: int) -> None:
        """Refuse a header that is out of range or contradicts the parameters.

        The format stores its counts twice, and there is no telling which copy is right.
        """
        copies = {"POINT:USED": self.count, "POINT:RATE": self.rate, "POINT:DATA_START": block}
        if (scale := self.value("POINT:SCALE")) and not (scale < 0 and self._scale < 0):
            copies["POINT:SCALE"] = self._scale  # for real samples, only its sign matters
        for name, in_header in copies.items():
            if (value := self.value(name)) and not math.isclose(value, in_header, rel_tol=1e-4):
                raise self._fault(f"{name} is {value:g}, but the header says {in_header:g}")
        channels = self.value("ANALOG:USED")
        if channels is not None and repeats and channels * repeats != self._analog:
            raise self._fault(
                f"ANALOG:USED makes {channels * repeats:g} analog samples a frame, "
                f"but the header says {self._analog}"
            )
        if not self.count:
            raise self._fault("the file holds no points", "Export the markers' trajectories.")
        if self.count > MAX_JOINTS:
            cause = f"{self.count} points are over the limit of {MAX_JOINTS}"
            raise self._fault(cause, "Export the labelled markers alone.")
        if not 1 / MAX_FRAME_TIME <= self.rate <= 1 / MIN_FRAME_TIME:
            raise self._fault(f"the header gives a rate of {self.rate:g} frames a second")
        if not 0 < abs(self._scale) < MAX_VALUE:
            raise self._fault(f"the header gives a scale of {self._scale:g}")

    def _span(self, first: int, last: int) -> tuple[int, int]:
        """Return the first frame's number, and the number of frames."""
        frames = last - first + 1
        # The header's numbers stop at 65,535, and makers differ on where longer counts go.
        start, end = (self._long(f"TRIAL:ACTUAL_{side}_FIELD") for side in ("START", "END"))
        stated = [int(self.value(f"POINT:{name}") or 0) for name in ("FRAMES", "LONG_FRAMES")]
        if end > _MAX_WORD:
            first, frames = start, end - start + 1
        elif max(stated) > _MAX_WORD or (last == _MAX_WORD and max(stated) > frames):
            frames = max(stated)
        held = (len(self._content) - self._data) // self._frame_bytes
        if frames < 1:
            raise self._fault(f"the header declares no frames (from {first} to {last})")
        if held < frames:
            raise self._fault(
                f"the header declares {frames} frames, but the file holds {held}",
                "It may be cut short: copy or export it again.",
            )
        rest = np.frombuffer(self._content, "u1", offset=self._data + frames * self._frame_bytes)
        if held > frames and len(rest) >= _BLOCK and rest.any():  # more than the padding
            self.warnings.append(
                f"the {frames} frames that the header declares are used, "
                f"though the file has room for {held}"
            )
        elif frames < _MAX_WORD and stated[0] not in (0, frames):
            self.warnings.append(
                f"the header's {frames} frames are used, though POINT:FRAMES is {stated[0]}"
            )
        return first, frames

    def _long(self, name: str) -> int:
        words = np.nan_to_num(self.numbers(name)[:2], posinf=0, neginf=0)
        return sum(int(word) << 16 * n for n, word in enumerate(words))
