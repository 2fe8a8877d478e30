"""Reads Biovision Hierarchy files, in the file's own units and axes."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...errors import StimulusError
from ...text import read_text
from .. import quaternions as quat
from ..clip import Clip, Skeleton
from .recording import Recording

MAX_BYTES = 1_000_000_000
MAX_JOINTS = 1000
_MAX_VALUE = 1e9
_CHANNELS = [f"{axis}{kind}" for kind in ("position", "rotation") for axis in "xyz"]
_EXPORT_AGAIN = "Export the file again as BVH."


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> Recording:
    lines = read_text(path, MAX_BYTES).splitlines()
    reader = _Reader(path, lines)
    joints = reader.hierarchy()
    declared, frame_time = reader.timing()
    values = reader.frames(sum(len(joint.channels) for joint in joints))
    if len(values) < max(declared, 1):
        raise StimulusError(
            f"{path}: the header declares {declared} frames, but the file holds {len(values)}. "
            "It may be cut short: copy or export it again."
        )
    clip = _clip(path.name, joints, values, frame_time)
    if len(values) > declared:
        note = f"all {len(values)} frames are used, though the header declares {declared}"
        clip = replace(clip, warnings=(note,))

    def positions(frame: int) -> np.ndarray:
        return clip.skeleton.forward(clip.rotations[frame], clip.translations[frame]).positions

    return Recording("bvh", clip, clip.skeleton.names, len(values), frame_time, positions)


def _clip(name: str, joints: list[_Joint], values: np.ndarray, frame_time: float) -> Clip:
    offsets = np.array([joint.offset for joint in joints])
    rotations = np.tile(quat.IDENTITY, (len(values), len(joints), 1))
    translations = np.tile(offsets, (len(values), 1, 1))
    placed = np.zeros(offsets.shape, dtype=bool)
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                translations[:, index, axis] = next(columns)
                placed[index, axis] = True
            else:
                turn = quat.about(np.eye(3)[axis], np.radians(next(columns)))
                rotations[:, index] = quat.multiply(rotations[:, index], turn)
    # Position channels replace the offset, except in files where that would collapse the bones.
    bones = placed[1:]
    if np.abs(translations[0, 1:][bones]).sum() < 0.25 * np.abs(offsets[1:][bones]).sum():
        translations += offsets * placed
    names, parents = zip(*[(joint.name, joint.parent) for joint in joints], strict=True)
    return Clip(name, Skeleton(names, parents, offsets), rotations, translations, frame_time)


def _quoted(text: str) -> str:
    """Short, and with control characters spelled out, so that a terminal does not act on them."""
    return repr(text[:40])


class _Reader:
    """Walks through the file's lines, and knows which one to blame."""

    def __init__(self, path: Path, lines: list[str]) -> None:
        self.path, self.lines = path, lines
        self.line = 0  # how many have been taken
        self.pending: list[str] = []

    def fault(self, cause: str, fix: str = _EXPORT_AGAIN) -> StimulusError:
        return StimulusError(f"{self.path}, line {self.line}: {cause}. {fix}")

    def word(self) -> str:
        while not self.pending:
            if self.line == len(self.lines):
                raise self.fault("the file ends before its motion begins")
            self.pending = re.findall(r"[{}]|[^\s{}]+", self.lines[self.line])[::-1]
            self.line += 1
        return self.pending.pop()

    def number(self, word: str) -> float:
        try:
            value = float(word.replace(",", "."))
        except ValueError:
            value = np.nan
        if not abs(value) < _MAX_VALUE:
            raise self.fault(f"expected a number, but found {_quoted(word)}")
        return value

    def hierarchy(self) -> list[_Joint]:
        titles = (
            n for n, text in enumerate(self.lines) if text.upper().split()[:1] == ["HIERARCHY"]
        )
        if (title := next(titles, None)) is None:
            raise StimulusError(
                f"{self.path}: this is not a BVH file, for it has no HIERARCHY line. "
                "Export the motion as BVH."
            )
        self.line = title
        self.word()
        joints: list[_Joint] = []
        inside: list[int | None] = []  # the open joints; None stands for an End Site
        while not joints or inside:
            written = self.word()
            word = written.upper()
            current = inside[-1] if inside else None
            if word == "ROOT" if not joints else word == "JOINT" and current is not None:
                joints.append(_Joint(self.name(), -1 if current is None else current))
                inside.append(len(joints) - 1)
                if len(joints) > MAX_JOINTS:
                    raise self.fault(f"more than {MAX_JOINTS} joints", "Export the body alone.")
            elif word == "END" and current is not None:
                self.name()
                inside.append(None)
            elif word == "OFFSET" and inside:
                offset = [self.number(self.word()) for _ in range(3)]
                if current is not None:
                    joints[current].offset = offset
            elif word == "CHANNELS" and current is not None:
                joints[current].channels = self.channels()
            elif word == "}" and inside:
                if current is not None and joints[current].offset is None:
                    raise self.fault(f"the joint {_quoted(joints[current].name)} has no OFFSET")
                inside.pop()
            else:
                wanted = "JOINT, OFFSET, CHANNELS or }" if joints else "ROOT"
                raise self.fault(f"expected {wanted}, but found {_quoted(written)}")
        return joints

    def name(self) -> str:
        words = []
        while (word := self.word()) != "{":
            if word.upper() == "OFFSET":
                raise self.fault("a { is missing before OFFSET")
            words.append(word)
        return " ".join(words)

    def channels(self) -> list[str]:
        count = self.number(self.word())
        if count not in range(7):
            raise self.fault(f"a joint has 0 to 6 channels, not {count:g}")
        channels = [self.word().lower() for _ in range(int(count))]
        for channel in channels:
            if channel not in _CHANNELS:
                raise self.fault(f"{_quoted(channel)} is no position or rotation channel")
        return channels

    def timing(self) -> tuple[int, float]:
        if (word := self.word()).upper() == "ROOT":
            raise self.fault("a second skeleton begins", "Export one character to a file.")
        if word.upper() != "MOTION":
            raise self.fault(f"expected MOTION, but found {_quoted(word)}")
        count, frame_time = self.labelled("Frames"), self.labelled("Frame Time")
        if not 1e-4 <= frame_time <= 1:
            raise self.fault(
                f"a frame cannot last {frame_time:g} seconds",
                "Give the seconds per frame, such as 0.0083333 for 120 frames a second.",
            )
        return int(count), frame_time

    def labelled(self, label: str) -> float:
        text = " ".join([self.word(), *self.pending[::-1]])
        self.pending = []
        if not (match := re.fullmatch(rf"{label} ?:? ?(\S+)", text, re.IGNORECASE)):
            raise self.fault(f"expected '{label}:' and a number, but found {_quoted(text)}")
        return self.number(match[1])

    def frames(self, channels: int) -> np.ndarray:
        rows = [text for text in self.lines[self.line :] if text.strip()]
        if not rows:
            return np.empty((0, channels))
        try:
            values = np.loadtxt((row.replace(",", ".") for row in rows), ndmin=2, comments=None)
            if values.shape[1] == channels and (np.abs(values) < _MAX_VALUE).all():
                return values
        except ValueError:
            pass
        # The slow way, to find the line at fault.
        for text in self.lines[self.line :]:
            self.line += 1
            found = len([self.number(word) for word in text.split()])
            if found not in (0, channels):
                raise self.fault(
                    f"this frame has {found} values, but the skeleton has {channels} channels"
                )
        raise self.fault("the frames are not plain numbers")
