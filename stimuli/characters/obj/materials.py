"""Read the colours and textures of an OBJ file's MTL files."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import StimulusError
from ..colours import to_srgb
from ..images import ImageError, ImageReader
from ..mesh import Surface
from .contents import ObjContents
from .statements import excerpt, fault, numbers, statements

MAX_BYTES = 5_000_000
MAX_LIBRARIES = 100

_GREY = (0.75, 0.75, 0.75)
_UNNAMED = (None, "", "None", "(null)", "default", "initialShadingGroup")
_OPTION = re.compile(
    r"-(?:(s|o|t|mm|bm|boost|texres)((?:\s+[-+.,\d][-+.,\de]*(?=\s)){1,3})"
    r"|(clamp|blendu|blendv|cc|imfchan|type|colorspace)\s+(\S+))\s+"
)
_KEEP_TOGETHER = "Keep it in the OBJ file's folder, or below"


@dataclass(frozen=True, eq=False)
class ObjMaterial:
    colour: tuple[float, ...] = _GREY  # sRGB
    surface: Surface = field(default_factory=Surface)
    scale: tuple[float, ...] = (1, 1)  # of its texture coordinates
    offset: tuple[float, ...] = (0, 0)


class MtlReader:
    def __init__(self, contents: ObjContents) -> None:
        self.files: dict[Path, None] = {}
        self.warnings: list[str] = []
        self._folder, self._linear = contents.path.parent, contents.by_blender
        self._statements: dict[str, dict[str, tuple[Path, int, str]]] = {}
        self._images: dict[tuple[Path | None, Path | None], np.ndarray] = {}
        self._reader = ImageReader()
        if len(contents.libraries) > MAX_LIBRARIES:
            cause = f"it names more than {MAX_LIBRARIES} MTL files"
            raise StimulusError(f"{contents.path}: {cause}. Merge them.")
        for names in contents.libraries:
            # One name with spaces in it, or several names.
            several = re.split(r"(?<=\.mtl)\s+", names, maxsplit=MAX_LIBRARIES, flags=re.IGNORECASE)
            for name in [names] if self._find(names) else several:
                if path := self._find(name, consequence="its materials are grey"):
                    self._read_library(path)
        self._complete = not self.warnings

    def material(self, name: str | None) -> ObjMaterial:
        if (given := self._statements.get(name or "")) is None:
            if name not in _UNNAMED and self._complete:
                self.warnings.append(f"no MTL file has the material {excerpt(name)}, so it is grey")
            return ObjMaterial()
        material = ObjMaterial()
        if "kd" in given:
            colour = np.clip((_numbers(*given["kd"]) * 3)[:3], 0, 1)
            material = ObjMaterial(tuple(to_srgb(colour) if self._linear else colour))
        if "d" in given and "map_d" not in given and _numbers(*given["d"])[0] < 1:
            self.warnings.append(f"the material {name!r} is translucent, but is drawn solid")
        (picture, options), (mask, masked) = (
            self._texture(given.get(k)) for k in ("map_kd", "map_d")
        )
        if not (picture or mask):
            return material
        image, options = self._image(picture, mask), options if picture else masked
        wrap = "clamp" if options.get("clamp") == "on" else "repeat"
        cutoff = 0.5 if image[..., 3].min() < 128 <= image[..., 3].max() else 0.0
        place = given["map_kd" if picture else "map_d"][:2]
        return replace(
            # Beside a texture, exporters write black, grey or its mean colour: never a tint.
            ObjMaterial((1, 1, 1)) if picture else material,
            surface=Surface(image, (wrap, wrap), cutoff),
            scale=(*_numbers(*place, options.get("s", "1")), 1)[:2],
            offset=(*_numbers(*place, options.get("o", "0")), 0)[:2],
        )

    def _read_library(self, path: Path) -> None:
        if path not in self.files:
            self.files[path], current = None, {}
            for line, keyword, rest in statements(path, MAX_BYTES):
                if keyword == "newmtl":
                    self._statements.setdefault(rest, current := {})
                current[keyword] = path, line, rest.removeprefix("-halo")

    def _texture(self, given: tuple[Path, int, str] | None) -> tuple[Path | None, dict[str, str]]:
        if given is None or given[2] in ("", "."):
            return None, {}
        (library, _, text), options, at = given, {}, 0
        while option := _OPTION.match(text, at):
            options[option[1] or option[3]], at = option[2] or option[4], option.end()
        below = library.parent.relative_to(self._folder).as_posix()
        return self._find(text[at:], below, consequence="its material has a plain colour"), options

    @cached_property
    def _neighbours(self) -> dict[str, Path]:
        """The nearby files by case-folded name, for names with the wrong case or no folder."""
        found = {}
        for pattern in ("*/*", "*"):
            for path in sorted(islice(self._folder.glob(pattern), 20_000)):
                found[path.relative_to(self._folder).as_posix().casefold()] = path
        return found

    def _find(self, name: str, below: str = ".", consequence: str = "") -> Path | None:
        """Find a file within the OBJ file's folder, or warn with the `consequence`.

        A path from another computer is matched by its last components.
        """
        parts = [p for p in re.split(r"[\\/:]", name.strip('"'))[-9:] if p not in ("", ".", "..")]
        ends = ["/".join(parts[first:]) for first in range(len(parts))]
        for end in (*ends, *(f"textures/{last}" for last in parts[-1:])):
            for path in (self._folder / below / end, self._folder / end, None):
                path = path or self._neighbours.get(end.casefold())
                if path and _is_file_in(path, self._folder):
                    return path
        if consequence:
            self.warnings.append(f"{excerpt(name)} is missing, so {consequence}. {_KEEP_TOGETHER}")
        return None

    def _image(self, picture: Path | None, mask: Path | None) -> np.ndarray:
        if (picture, mask) not in self._images:
            layers = [self._decode(path) for path in dict.fromkeys((picture, mask)) if path]
            image = layers[0] if picture else Image.new("RGBA", layers[0].size, "white")
            if mask and mask != picture:
                alpha = layers[-1].getchannel("A")
                alpha = layers[-1].convert("L") if alpha.getextrema()[0] == 255 else alpha
                image.putalpha(alpha.resize(image.size))
            self._images[picture, mask] = np.asarray(image)
        return self._images[picture, mask]

    def _decode(self, path: Path) -> Image.Image:
        self.files[path] = None
        try:
            return self._reader.decode(path)
        except ImageError as bad:
            raise StimulusError(f"{path}: {'. '.join(bad.args)}") from None


def _numbers(path: Path, line: int, text: str) -> list[float]:
    try:
        return numbers(text, 1)
    except ValueError as error:
        raise fault(path, line, error) from None


def _is_file_in(path: Path, folder: Path) -> bool:
    try:
        return path.is_file() and path.resolve().is_relative_to(folder.resolve())
    except (OSError, ValueError):
        return False
