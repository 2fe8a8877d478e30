"""A mesh on the GPU, in batches that each have one surface and fit the palette of bones."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from ..characters.mesh import Mesh, Surface
from .gl_objects import ATTRIBUTES, MAX_BONES, RGBA_BYTES, gl, set_attribute_pointers

_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}


class Batch:
    """The vertex buffers of the triangles that one call draws."""

    def __init__(self, mesh: Mesh, triangles: np.ndarray, surface: Surface, texture: int) -> None:
        used, corners = np.unique(triangles, return_inverse=True)
        self.surface, self._texture, self.corners = surface, texture, corners.size
        self.bones = _bones_of(mesh, used)
        slots = np.minimum(np.searchsorted(self.bones, mesh.bones[used]), len(self.bones) - 1)
        weights = mesh.weights[used]
        columns = {
            "position": mesh.vertices[used],
            "normal": mesh.normals[used],
            "colour": mesh.colours[used],
            "bones": slots[:, :4],
            "weights": weights[:, :4],
        }
        self.features = ("GLOWS",) if surface.glows else ()
        if texture and mesh.uvs is not None:
            columns["uv"] = mesh.uvs[used]
            self.features += ("IMAGE",)
        if mesh.dyes is not None:
            columns["dyes"] = mesh.dyes[used]
        if weights[:, 4:].any():
            padding = ((0, 0), (0, 8 - weights.shape[1]))
            columns["bones2"] = np.pad(slots[:, 4:], padding)
            columns["weights2"] = np.pad(weights[:, 4:], padding)
            self.features += ("EIGHT_WEIGHTS",)
        self._sizes = {name: column.shape[1] for name, column in columns.items()}
        self._buffers = gl.glGenBuffers(2)
        self._bind_buffers()
        for target, data in (
            (gl.GL_ARRAY_BUFFER, np.hstack(list(columns.values()), dtype=np.float32)),
            (gl.GL_ELEMENT_ARRAY_BUFFER, corners.astype(np.uint32)),
        ):
            gl.glBufferData(target, data.nbytes, np.ascontiguousarray(data), gl.GL_STATIC_DRAW)

    def _bind_buffers(self) -> None:
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffers[0])
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, self._buffers[1])

    def bind(self) -> None:
        self._bind_buffers()
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        (gl.glDisable if self.surface.double_sided else gl.glEnable)(gl.GL_CULL_FACE)
        for location in range(len(ATTRIBUTES)):
            gl.glDisableVertexAttribArray(location)
        set_attribute_pointers(self._sizes, ATTRIBUTES)

    def delete(self) -> None:
        gl.glDeleteBuffers(2, self._buffers)


class Geometry:
    """All the batches and textures of one mesh."""

    def __init__(self, mesh: Mesh) -> None:
        self.batches: list[Batch] = []
        self._textures: dict[object, int] = {}
        owners = np.zeros(len(mesh.triangles)) if mesh.surface_of is None else mesh.surface_of
        for index, surface in enumerate(mesh.surfaces):
            key = id(surface.image), surface.wrap
            if surface.image is not None and key not in self._textures:
                self._textures[key] = _texture(surface.image, surface.wrap)
            for triangles in _within_palette(mesh, mesh.triangles[owners == index]):
                self.batches.append(Batch(mesh, triangles, surface, self._textures.get(key, 0)))

    def delete(self) -> None:
        for batch in self.batches:
            batch.delete()
        if self._textures:
            gl.glDeleteTextures(list(self._textures.values()))


def _bones_of(mesh: Mesh, vertices: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(mesh.bones[vertices][mesh.weights[vertices] > 0]))


def _within_palette(mesh: Mesh, triangles: np.ndarray) -> Iterator[np.ndarray]:
    """Split the triangles into groups that each use at most `MAX_BONES` bones."""
    if len(_bones_of(mesh, np.unique(triangles))) > MAX_BONES:
        # Bones are numbered along the body, so each half has about half of them.
        for half in np.array_split(np.argsort(mesh.bones[triangles[:, 0], 0], kind="stable"), 2):
            yield from _within_palette(mesh, triangles[half])
    elif len(triangles):
        yield triangles


def _texture(pixels: np.ndarray, wrap: tuple[str, str]) -> int:
    largest = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))
    image = Image.fromarray(pixels)
    image.thumbnail((largest, largest))
    texture, target = int(gl.glGenTextures(1)), gl.GL_TEXTURE_2D
    gl.glBindTexture(target, texture)
    gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, 0)
    gl.glTexImage2D(target, 0, gl.GL_RGBA8, *image.size, 0, *RGBA_BYTES, image.tobytes())
    gl.glGenerateMipmap(target)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
    gl.glTexParameteri(target, gl.GL_TEXTURE_WRAP_S, _WRAPS[wrap[0]])
    gl.glTexParameteri(target, gl.GL_TEXTURE_WRAP_T, _WRAPS[wrap[1]])
    return texture
