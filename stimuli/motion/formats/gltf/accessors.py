"""Turns a file's accessors into arrays."""

import numpy as np

from .document import Document
from .schema import MAX_VALUE

# Accessors may overlap or have no bytes at all, so a small file can declare any amount of data.
MAX_UNSTORED_VALUES = 20_000_000  # beyond one for each byte read
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Accessors:
    """A cache of (count, components) arrays. They are shared, so do not change them."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._arrays: dict[int, np.ndarray] = {}
        self._values = 0

    def numbers(self, index: int, use: str, *types: str, fractions: bool = False) -> np.ndarray:
        """Read real numbers. With `fractions`, refuse integers that are not normalised."""
        stored = self.stored(index, use, *types)
        if stored.dtype.kind == "f":
            return stored
        if self.document.root.accessors[index].normalized:
            return np.maximum(stored / np.iinfo(stored.dtype).max, -1.0)
        if fractions:
            cause = f"{use} needs floats or normalized integers, but these are plain integers"
            raise self.document.fault(f"accessors[{index}]", cause)
        return stored.astype(float)

    def floats(self, index: int, use: str, *types: str) -> np.ndarray:
        """Read an accessor for which the format allows only floats."""
        stored = self.stored(index, use, *types)
        if stored.dtype.kind != "f":
            raise self.document.fault(f"accessors[{index}]", f"{use} needs floats, not integers")
        return stored

    def indices(self, index: int, use: str, *types: str) -> np.ndarray:
        stored = self.stored(index, use, *types)
        if stored.dtype.kind != "u":
            raise self.document.fault(f"accessors[{index}]", f"{use} needs unsigned integers")
        return stored.astype(int)

    def stored(self, index: int, use: str, *types: str) -> np.ndarray:
        """Read an accessor in its stored type. `use` names its purpose in errors."""
        if (found := self.document.root.accessors[index].type) not in types:
            cause = f"{use} needs {' or '.join(types)}, but this is {found}"
            raise self.document.fault(f"accessors[{index}]", cause)
        if index not in self._arrays:
            self._arrays[index] = self._decode(index)
        return self._arrays[index]

    def _decode(self, index: int) -> np.ndarray:
        document, place = self.document, f"accessors[{index}]"
        accessor = document.root.accessors[index]
        kind, shape = accessor.component_type, (accessor.count, _WIDTHS[accessor.type])
        if accessor.buffer_view is None:
            array = np.broadcast_to(np.zeros((), _TYPES[kind]), shape)
        else:
            array = self._within(place, accessor.buffer_view, accessor.byte_offset, kind, shape)
        self._values += array.size
        if self._values > MAX_UNSTORED_VALUES + document.size:
            raise document.fault(place, f"its {shape[0]} elements are more than the file can hold")
        if sparse := accessor.sparse:
            place, at, new = f"{place}.sparse", sparse.indices, sparse.values
            if sparse.count > accessor.count:
                raise document.fault(place, f"it replaces {sparse.count} of {shape[0]} elements")
            if any(document.root.buffer_views[part.buffer_view].byte_stride for part in (at, new)):
                raise document.fault(place, "its bufferViews may not have a byteStride")
            rows = self._within(
                place, at.buffer_view, at.byte_offset, at.component_type, (sparse.count, 1)
            )[:, 0].astype(int)
            if rows[-1] >= accessor.count or (np.diff(rows) <= 0).any():
                raise document.fault(place, f"its indices must rise, and stay below {shape[0]}")
            array = array.copy()
            array[rows] = self._within(
                place, new.buffer_view, new.byte_offset, kind, (sparse.count, shape[1])
            )
        if array.dtype.kind == "f" and not (sound := np.abs(array) < MAX_VALUE).all():
            row, column = np.unravel_index(np.argmin(sound), shape)
            cause = f"element {row} holds {array[row, column]:g}, which is not a usable number"
            raise document.fault(f"accessors[{index}]", cause)
        return array

    def _within(
        self, place: str, view: int, offset: int, kind: int, shape: tuple[int, int]
    ) -> np.ndarray:
        data, dtype = self.document.view(view), np.dtype(_TYPES[kind])
        size = shape[1] * dtype.itemsize
        stride = self.document.root.buffer_views[view].byte_stride or size
        if stride < size:
            cause = f"its elements take {size} bytes, but bufferViews[{view}] steps by {stride}"
            raise self.document.fault(place, cause)
        if (end := offset + stride * (shape[0] - 1) + size) > len(data):
            cause = f"{shape[0]} elements need {end} bytes, but bufferViews[{view}] has {len(data)}"
            raise self.document.fault(place, cause)
        return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))
