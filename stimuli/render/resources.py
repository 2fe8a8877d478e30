"""What the renderer keeps on the GPU. Everything is OpenGL 2.1, the most that macOS gives."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np
from OpenGL import GL

from ..errors import GraphicsError

gl: Any = GL  # its functions are made at run time, so they have no useful types

MAX_BONES = 72
SAMPLES = 4
ATTRIBUTES = ("position", "normal", "colour", "bones", "weights", "uv", "bones2", "weights2")


class Program:
    def __init__(self, vertex: str, fragment: str, features: Iterable[str] = ()) -> None:
        """`features` are defined as macros, so that a plain mesh pays for none of them."""
        header = f"#version 120\n#define MAX_BONES {MAX_BONES}\n"
        header += "".join(f"#define {feature}\n" for feature in features)
        self.handle = gl.glCreateProgram()
        for name, stage in ((vertex, gl.GL_VERTEX_SHADER), (fragment, gl.GL_FRAGMENT_SHADER)):
            source = (files(__name__.rpartition(".")[0]) / "shaders" / name).read_text("utf-8")
            shader = gl.glCreateShader(stage)
            gl.glShaderSource(shader, source.replace("#version 120\n", header))
            gl.glCompileShader(shader)
            gl.glAttachShader(self.handle, shader)
            gl.glDeleteShader(shader)
        for location, name in enumerate(ATTRIBUTES):
            gl.glBindAttribLocation(self.handle, location, name)
        gl.glLinkProgram(self.handle)
        if not gl.glGetProgramiv(self.handle, gl.GL_LINK_STATUS):
            raise GraphicsError(
                f"The graphics driver refused {vertex} with {fragment}: "
                f"{gl.glGetProgramInfoLog(self.handle)!r}. Update the driver."
            )

    def use(self, **uniforms: Any) -> None:
        gl.glUseProgram(self.handle)
        for name, given in uniforms.items():
            at, value = gl.glGetUniformLocation(self.handle, name), np.asarray(given, np.float32)
            match value.shape:
                case ():
                    gl.glUniform1f(at, float(value))
                case (3,):
                    gl.glUniform3fv(at, 1, value)
                case (3, 3):
                    gl.glUniformMatrix3fv(at, 1, True, np.ascontiguousarray(value))
                case (4, 4):
                    gl.glUniformMatrix4fv(at, 1, True, np.ascontiguousarray(value))
                case _:
                    gl.glUniform4fv(at, value.size // 4, np.ascontiguousarray(value))


class Canvas:
    """A multisampled framebuffer to draw in, and a plain one that it resolves into."""

    def __init__(self, size: tuple[int, int]) -> None:
        if max(size) > (largest := int(gl.glGetIntegerv(gl.GL_MAX_RENDERBUFFER_SIZE))):
            raise GraphicsError(f"This computer draws at most {largest} pixels a side.")
        self.size = size
        self.drawn, self.resolved = gl.glGenFramebuffers(2)
        self.storage = gl.glGenRenderbuffers(3)
        samples = min(SAMPLES, int(gl.glGetIntegerv(gl.GL_MAX_SAMPLES)))
        layers = (
            (self.drawn, samples, gl.GL_RGBA8, gl.GL_COLOR_ATTACHMENT0),
            (self.drawn, samples, gl.GL_DEPTH24_STENCIL8, gl.GL_DEPTH_STENCIL_ATTACHMENT),
            (self.resolved, 0, gl.GL_RGBA8, gl.GL_COLOR_ATTACHMENT0),
        )
        for storage, (framebuffer, count, form, point) in zip(self.storage, layers, strict=True):
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
            gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, storage)
            gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, count, form, *size)
            gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, point, gl.GL_RENDERBUFFER, storage)

    def blit(self, source: int, target: int, x: int = 0, y: int = 0) -> None:
        width, height = self.size
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, source)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, target)
        gl.glBlitFramebuffer(
            0, 0, width, height, x, y, x + width, y + height, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST
        )

    def delete(self) -> None:
        gl.glDeleteFramebuffers(2, [self.drawn, self.resolved])
        gl.glDeleteRenderbuffers(3, self.storage)


@contextmanager
def borrowed_state() -> Iterator[int]:
    """Gives the caller's framebuffer, and afterwards puts back all that PsychoPy relies on."""
    framebuffer = int(gl.glGetIntegerv(gl.GL_DRAW_FRAMEBUFFER_BINDING))
    program = int(gl.glGetIntegerv(gl.GL_CURRENT_PROGRAM))
    gl.glPushAttrib(
        gl.GL_COLOR_BUFFER_BIT
        | gl.GL_DEPTH_BUFFER_BIT
        | gl.GL_ENABLE_BIT
        | gl.GL_POLYGON_BIT
        | gl.GL_STENCIL_BUFFER_BIT
        | gl.GL_TEXTURE_BIT
        | gl.GL_VIEWPORT_BIT
    )
    gl.glPushClientAttrib(gl.GL_CLIENT_ALL_ATTRIB_BITS)
    try:
        yield framebuffer
    finally:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glUseProgram(program)
        gl.glPopClientAttrib()
        gl.glPopAttrib()
