"""Parse an OBJ file's vertices and faces into arrays."""

from array import array
from pathlib import Path

import numpy as np

from ...errors import StimulusError
from .statements import excerpt, fault, numbers, statements

MAX_BYTES = 100_000_000
MAX_TRIANGLES = 2_000_000
MAX_CORNERS = 2000  # per polygon
MAX_MATERIALS = 1000

FLAT, UNSTATED = 0, -1  # smoothing groups
_KINDS = ("vertex", "texture coordinate", "normal")
_UNSUPPORTED = {"l": "lines", "p": "points", "curv": "curves", "surf": "free-form surfaces"}


class ObjContents:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.libraries: dict[str, None] = {}
        self.materials: dict[str | None, int] = {}
        self.left_out: set[str] = set()
        self.by_blender = False
        self._lists = array("d"), array("d"), array("d")
        self._colours, self._corners, self._faces = array("d"), array("q"), array("q")
        self._counts = [0, 0, 0]
        self._material, self._group, self._groups = None, UNSTATED, {"off": FLAT, "0": FLAT}
        self._triangles = 0

        for line, keyword, rest in statements(path, MAX_BYTES):
            try:
                self._parse(line, keyword, rest)
            except ValueError as error:
                raise (
                    error if isinstance(error, StimulusError) else fault(path, line, error)
                ) from None
        if not self._faces:
            raise StimulusError(
                f"{path}: it has no faces, so there is nothing to show. Export a polygon mesh as "
                "Wavefront OBJ."
            )
        self.positions, self.uvs, self.normals = (
            np.frombuffer(values).reshape(-1, width)
            for values, width in zip(self._lists, (3, 2, 3), strict=True)
        )
        self.colours = np.frombuffer(self._colours).reshape(-1, 3)  # below 0 for a vertex with none
        # Each corner's vertex, texture coordinate and normal, from 0; -1 for none.
        self.corners = np.frombuffer(self._corners, dtype=np.int64).reshape(-1, 3) - 1
        faces = np.frombuffer(self._faces, dtype=np.int64).reshape(-1, 4)
        self.sizes, self.material_of, self.group_of, self._lines = faces.T
        self._check_corners()

    def _parse(self, line: int, keyword: str, rest: str) -> None:
        if keyword == "v":
            values = numbers(rest, 3)
            self._add(0, values[:3])
            self._colours.extend(values[3:6] if len(values) >= 6 else (-1, -1, -1))
        elif keyword == "vt":
            self._add(1, [*numbers(rest, 1), 0][:2])
        elif keyword == "vn":
            # Exporters write "nan" or "-1.#IND" for a face with no area.
            lost = any(word in rest.lower() for word in ("nan", "inf", "#ind"))
            self._add(2, [0, 0, 0] if lost else numbers(rest, 3)[:3])
        elif keyword == "f":
            self._face(line, rest.partition("#")[0].split())
        elif keyword == "usemtl":
            self._material = rest
        elif keyword == "s":
            self._group = self._groups.setdefault(rest.lower(), len(self._groups))
        elif keyword == "mtllib":
            self.libraries[rest] = None
        elif keyword in _UNSUPPORTED:
            self.left_out.add(_UNSUPPORTED[keyword])
        elif line == 1:
            self.by_blender = "blender" in f"{keyword}{rest}".lower()

    def _add(self, kind: int, values: list[float]) -> None:
        self._lists[kind].extend(values)
        self._counts[kind] += 1

    def _face(self, line: int, words: list[str]) -> None:
        if len(words) < 3:
            raise ValueError(f"a face needs 3 corners, and this has {len(words)}")
        material = self.materials.setdefault(self._material, len(self.materials))
        self._triangles += len(words) - 2
        for count, limit, what, fix in (
            (len(words), MAX_CORNERS, "corners in a face", "Export it triangulated."),
            (self._triangles, MAX_TRIANGLES, "triangles", "Simplify it."),
            (len(self.materials), MAX_MATERIALS, "materials", "Merge some."),
        ):
            if count > limit:
                raise fault(self.path, line, f"it has more than {limit:,} {what}", fix)
        for word in words:
            try:
                given = [int(part or 0) for part in word.split("/")]
                if len(given) > 3 or not given[0]:
                    raise ValueError
                self._corners.extend([*given, 0, 0][:3])
            except (ValueError, OverflowError):
                cause = f"{excerpt(word)} is not a corner such as 7 or 7/3/2, counted from 1"
                raise ValueError(cause) from None
            if "-" in word:
                self._resolve_relative(given)
        self._faces.extend((len(words), material, self._group, line))

    def _resolve_relative(self, given: list[int]) -> None:
        for kind, number in enumerate(given):
            if number < -self._counts[kind]:
                raise ValueError(f"there is no {_KINDS[kind]} {number} before this face")
            if number < 0:
                self._corners[kind - 3] += self._counts[kind] + 1

    def _check_corners(self) -> None:
        for kind, count in enumerate(self._counts):
            if kind and not count:  # some exporters number what they were told to leave out
                self.corners[:, kind] = -1
            if (beyond := np.flatnonzero(self.corners[:, kind] >= count)).size:
                line = self._lines[np.searchsorted(np.cumsum(self.sizes), beyond[0], "right")]
                number = self.corners[beyond[0], kind] + 1
                cause = f"the face uses {_KINDS[kind]} {number}, but the file has {count}"
                raise fault(self.path, int(line), cause)
