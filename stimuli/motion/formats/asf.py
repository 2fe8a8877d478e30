"""Reads Acclaim skeleton files, in the file's own units and axes."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import StimulusError
from ...text import read_text
from .. import quaternions as quat
from ..clip import Clip, Skeleton
from .limits import CUT_SHORT, MAX_JOINTS, lines, number, quoted, unique_names
from .recording import Recording

MAX_ASF_BYTES = 5_000_000
ASSUMED_RATE = 120.0
_INCH = 0.0254
_TURNS, _MOVES = ("rx", "ry", "rz"), ("tx", "ty", "tz")


@dataclass(frozen=True, eq=False)
class Bone:
    name: str
    parent: int
    reach: np.ndarray  # from its start to its far end, at rest
    axes: np.ndarray  # the quaternion of the frame in which its motion is given
    channels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Bones:
    """A skeleton file's content. The root comes first, as a bone with no length."""

    bones: tuple[Bone, ...]
    position: np.ndarray  # these two offset the whole motion
    orientation: np.ndarray
    radians_per_unit: float
    metres_per_unit: float | None
    notes: tuple[str, ...]  # about features that programs read in different ways

    def recording(
        self, path: Path, rotations: np.ndarray, travel: np.ndarray, frame_time: float
    ) -> Recording:
        """Return the recording of this skeleton with the bones' rotations and root's travel."""
        parents = tuple(bone.parent for bone in self.bones)
        reaches = np.array([bone.reach for bone in self.bones])
        offsets = reaches[list(parents)]
        offsets[0] = self.position
        tips = {n: reach for n, reach in enumerate(reaches) if n not in parents}
        skeleton = Skeleton(unique_names(bone.name for bone in self.bones), parents, offsets, tips)
        translations = np.tile(offsets, (len(rotations), 1, 1))
        translations[:, 0] += quat.rotate(self.orientation, travel)
        rotations[:, 0] = quat.multiply(self.orientation, rotations[:, 0])
        clip = Clip(path.name, skeleton, rotations, translations, frame_time, notes=self.notes)

        def far_ends(frame: int) -> np.ndarray:
            pose = skeleton.forward(rotations[frame], translations[frame])
            return pose.positions + quat.rotate(pose.rotations, reaches)

        return Recording(
            "amc", clip, skeleton.names, len(rotations), frame_time, far_ends, self.metres_per_unit
        )


def read_asf(path: Path) -> Recording:
    """Read the rest pose, as one frame."""
    body = read_bones(path)
    unturned = np.tile(quat.IDENTITY, (1, len(body.bones), 1))
    rest = body.recording(path, unturned, np.zeros((1, 3)), 1 / ASSUMED_RATE)
    return replace(rest, format="asf", frame_time=None)


def read_bones(path: Path) -> Bones:
    return _AsfReader(path).bones()


def words_of(line: str) -> list[str]:
    """Split a line into words. The format counts commas and parentheses as spaces."""
    return re.findall(r"[^\s,()]+", line.partition("#")[0])


def fixed_turns(axes: str, radians: np.ndarray) -> np.ndarray:
    """Compose rotations about fixed axes, in the order given, by (..., len(axes)) angles."""
    total = quat.IDENTITY
    for n, axis in enumerate(axes):
        turn = quat.about(np.eye(3)["xyz".index(axis)], radians[..., n])
        total = quat.multiply(turn, total) if n else turn
    return total


@dataclass(frozen=True)
class _Line:
    place: int
    words: list[str]

    @property
    def key(self) -> str:
        return self.words[0].lower()


_Fields = dict[str, _Line]


class _AsfReader:
    """A parser that splits the file into sections, and keeps line numbers for errors."""

    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, set[str]()
        self.sections: dict[str, list[_Line]] = {}  # each begins with its title
        section: list[_Line] = []
        for place, text in enumerate(lines(read_text(path, MAX_ASF_BYTES)), 1):
            if not (words := words_of(text)):
                continue
            line = _Line(place, words)
            if line.key.startswith(":"):
                if line.key in self.sections:
                    raise self.fault(line, f"a second {quoted(line.key)} section begins")
                section = self.sections[line.key] = []
            section.append(line)
        for title in (":root", ":bonedata", ":hierarchy"):
            if title not in self.sections:
                raise StimulusError(
                    f"{path}: there is no {title} section, so this is not a whole ASF skeleton. "
                    "Copy or export it again."
                )
        self.units = self.fields(self.sections.get(":units", []), known="mass length angle")
        angle = self.units.get("angle", _Line(0, ["angle", "deg"]))
        unit = " ".join(angle.words[1:]).lower()
        if unit not in ("deg", "degrees", "rad", "radians"):
            raise self.fault(angle, f"angles are in deg or rad, not {quoted(unit)}")
        self.radians_per_unit = 1.0 if unit.startswith("rad") else math.pi / 180

    def fault(self, line: _Line, cause: str, fix: str = "") -> StimulusError:
        fix = fix or "Correct the line, or export the skeleton again."
        return StimulusError(f"{self.path}, line {line.place}: {cause}. {fix}")

    def fields(self, block: list[_Line], *needed: str, known: str) -> _Fields:
        found: _Fields = {}
        for line in block[1:]:
            if re.match(r"[-+.\d]|inf$", line.key):  # more limits
                continue
            if line.key in found:
                raise self.fault(line, f"{quoted(line.key)} is given twice")
            if line.key not in (*needed, *known.split()):
                raise self.fault(line, f"{quoted(line.key)} is not a keyword of this section")
            found[line.key] = line
        for key in needed:
            if key not in found:
                raise self.fault(block[0], f"the block that begins here has no '{key}'")
        return found

    def numbers(self, line: _Line, count: int) -> np.ndarray:
        values = [number(word) for word in line.words[1:]]
        if len(values) != count or None in values:
            found = quoted(" ".join(line.words[1:]))
            raise self.fault(line, f"'{line.key}' takes {count} number(s), but has {found}")
        return np.array(values)

    def turn(self, angles: _Line, order: _Line) -> np.ndarray:
        axes = order.words[-1].lower()
        if sorted(axes) != list("xyz"):
            raise self.fault(order, f"expected an order such as XYZ, but found {quoted(axes)}")
        if axes != "xyz":
            self.notes.add("the ASF's angles are taken as X, Y, Z, whichever is applied first")
        radians = self.numbers(angles, 3)[["xyz".index(axis) for axis in axes]]
        return fixed_turns(axes, radians * self.radians_per_unit)

    def channels(self, line: _Line | None, allowed: tuple[str, ...]) -> tuple[str, ...]:
        if line is None:
            return ()
        channels = tuple(word.lower() for word in line.words[1:])
        for channel in channels:
            if channel in (*_MOVES, "l") and channel not in allowed:
                cause = f"limen does not read bones that slide or stretch ('{channel}')"
                raise self.fault(line, cause, "Export the motion as BVH.")
            if channel not in allowed or channels.count(channel) > 1:
                cause = f"expected {', '.join(allowed)}, once each, but found {quoted(channel)}"
                raise self.fault(line, cause)
        return channels

    def bones(self) -> Bones:
        root = self.fields(self.sections[":root"], "order", known="axis position orientation")
        position = self.numbers(root["position"], 3) if "position" in root else np.zeros(3)
        orientation = quat.IDENTITY
        if "orientation" in root:
            orientation = self.turn(root["orientation"], root.get("axis", _Line(0, ["xyz"])))
        if position.any() or orientation[:3].any():
            self.notes.add("the ASF's root position and orientation move and turn the whole motion")
        metres = None
        if "length" in self.units:
            (per_inch,) = self.numbers(self.units["length"], 1)
            if per_inch < 1e-6:
                raise self.fault(self.units["length"], "the unit of length must be above zero")
            metres = float(_INCH / per_inch)
        channels = self.channels(root["order"], _MOVES + _TURNS)
        bones = self.joined(Bone("root", -1, np.zeros(3), quat.IDENTITY, channels))
        notes = tuple(sorted(self.notes))
        return Bones(bones, position, orientation, self.radians_per_unit, metres, notes)

    def loose_bones(self) -> dict[str, tuple[_Line, Bone]]:
        bones: dict[str, tuple[_Line, Bone]] = {}
        block: list[_Line] = []
        for line in self.sections[":bonedata"][1:]:
            if (line.key == "begin") == bool(block):
                wanted = "end" if block else "begin"
                raise self.fault(line, f"expected '{wanted}', but found {quoted(line.key)}")
            if line.key != "end":
                block.append(line)
                continue
            needed = ("name", "direction", "length", "axis")
            fields = self.fields(block, *needed, known="id dof limits bodymass cofmass")
            bone, block = self.bone(fields), []
            if bone.name.lower() in bones or bone.name.lower() == "root":
                raise self.fault(fields["name"], f"the name {quoted(bone.name)} is taken")
            bones[bone.name.lower()] = fields["name"], bone
            if len(bones) >= MAX_JOINTS:
                raise self.fault(line, f"more than {MAX_JOINTS} joints", "Export the body alone.")
        if block:
            raise self.fault(block[0], "the bone that begins here has no 'end'")
        return bones

    def bone(self, fields: _Fields) -> Bone:
        if len(fields["name"].words) != 2:
            raise self.fault(fields["name"], "a bone's name is one word")
        direction = self.numbers(fields["direction"], 3)
        (length,) = self.numbers(fields["length"], 1)
        if length < 0:
            raise self.fault(fields["length"], "a length cannot be negative")
        if length and abs(np.linalg.norm(direction) - 1) > 0.02:
            raise self.fault(fields["direction"], "a direction must have a length of one")
        axis = fields["axis"]
        axes = self.turn(replace(axis, words=axis.words[:-1] or axis.words), axis)
        channels = self.channels(fields.get("dof"), _TURNS)
        return Bone(fields["name"].words[1], -1, direction * length, axes, channels)

    def joined(self, root: Bone) -> tuple[Bone, ...]:
        loose = self.loose_bones()
        parents: dict[str, str] = {}
        for line in self.sections[":hierarchy"][1:]:
            if line.key in ("begin", "end") and len(line.words) == 1:
                continue
            for n, name in enumerate(word.lower() for word in line.words):
                if name not in loose and (n or name != "root"):
                    raise self.fault(line, f"{quoted(name)} is not a bone in :bonedata")
                if n and parents.setdefault(name, line.key) != line.key:
                    raise self.fault(line, f"{quoted(name)} already has a parent")
        bones: list[Bone] = []
        waiting = [root]
        while waiting:
            bones.append(waiting.pop())
            children = [name for name, above in parents.items() if above == bones[-1].name.lower()]
            waiting += [replace(loose.pop(n)[1], parent=len(bones) - 1) for n in children[::-1]]
        for line, bone in loose.values():
            cause = f":hierarchy does not join {quoted(bone.name)} to the root"
            raise self.fault(line, cause, CUT_SHORT)
        return tuple(bones)
