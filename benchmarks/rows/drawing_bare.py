"""The least OpenGL that draws a scene of plain skinned meshes as limen does.

It has limen's shaders, triangles and passes, and none of its drawing code. Poses are worked out
beforehand, all that stays the same is set once, and no state is saved for anybody.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from .drawing import Draw

_ATTRIBUTES = ("position", "normal", "colour", "bones", "weights")
_COVER = np.array([[-1.0, -1, 0], [3, -1, 0], [-1, 3, 0]])  # a triangle over the whole picture


def bare_player(scene: Any, times: Sequence[float], screen: int) -> Draw:
    from limen.stimuli.render.gl_objects import gl

    whole = (0, 0, *scene.size)
    several, plain = _framebuffer(gl, scene.size, 4), _framebuffer(gl, scene.size, 0)
    uniforms = _uniforms(scene)
    backdrop = _program(gl, "backdrop.vert", "backdrop.frag", uniforms)
    shadow = _program(gl, "skin.vert", "shadow.frag", uniforms | {"flatten": 1})
    lit = _program(gl, "skin.vert", "lit.frag", uniforms)
    places = {program: gl.glGetUniformLocation(program, "palette") for program in (shadow, lit)}
    cover, bodies = _vertex_array(gl, [_COVER], np.arange(3)), []
    for mesh, _ in scene.meshes(0):
        columns = [mesh.vertices, mesh.normals, mesh.colours, mesh.bones, mesh.weights]
        bodies.append((_vertex_array(gl, columns, mesh.triangles), mesh.triangles.size))
    poses = {time: [np.float32(palette) for _, palette in scene.meshes(time)] for time in times}
    gl.glViewport(*whole)
    gl.glEnable(gl.GL_CULL_FACE)
    gl.glBlendFunc(gl.GL_DST_COLOR, gl.GL_ZERO)
    gl.glStencilFunc(gl.GL_EQUAL, 0, 0xFF)
    gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_INCR)

    def draw(time: float) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, several)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)
        gl.glUseProgram(backdrop)
        gl.glBindVertexArray(cover)
        gl.glDrawElements(gl.GL_TRIANGLES, 3, gl.GL_UNSIGNED_INT, None)
        for program, switches in (
            (shadow, (gl.GL_BLEND, gl.GL_STENCIL_TEST)),
            (lit, (gl.GL_DEPTH_TEST,)),
        ):
            gl.glUseProgram(program)
            for switch in switches:
                gl.glEnable(switch)
            for (array, corners), palette in zip(bodies, poses[time], strict=True):
                gl.glBindVertexArray(array)
                gl.glUniform4fv(places[program], palette.size // 4, palette)
                gl.glDrawElements(gl.GL_TRIANGLES, corners, gl.GL_UNSIGNED_INT, None)
            for switch in switches:
                gl.glDisable(switch)
        for source, target in ((several, plain), (plain, screen)):
            gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, source)
            gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, target)
            gl.glBlitFramebuffer(*whole, *whole, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)

    return draw


def _uniforms(scene: Any) -> dict[str, Any]:
    from limen.stimuli.scene import FAR_PLANE, NEAR_PLANE

    camera, light = scene.camera, scene.light
    across, up = camera.half_view(scene.size[0] / scene.size[1])
    look = np.eye(4)
    look[:3] = np.column_stack([camera.axes, -camera.axes @ camera.position])
    lens = np.diag([1 / across, 1 / up, (FAR_PLANE + NEAR_PLANE) / (FAR_PLANE - NEAR_PLANE), 0])
    lens[2, 3], lens[3, 2] = -2 * FAR_PLANE * NEAR_PLANE / (FAR_PLANE - NEAR_PLANE), 1
    return {
        "view": lens @ look,
        "rays": camera.axes.T * (across, up, 1),
        "eye": camera.position,
        "sun": light.towards_sun / np.linalg.norm(light.towards_sun),
        "sunlight": light.sunlight,
        "skylight": light.ambient,
        "SHADE": light.shade,
        "sky": light.sky,
        "horizon": light.horizon,
        "ground": light.ground,
        "contrast": light.tiles,
    }


def _program(gl: Any, vertex: str, fragment: str, uniforms: dict[str, Any]) -> int:
    from limen.stimuli.render.gl_objects import Program

    program = Program(vertex, fragment, (), _ATTRIBUTES)
    program.use(**uniforms)
    return program.handle


def _vertex_array(gl: Any, columns: Sequence[np.ndarray], triangles: np.ndarray) -> int:
    gl.glBindVertexArray(array := gl.glGenVertexArrays(1))
    rows, start = np.hstack(columns, dtype=np.float32), 0
    for target, data in (
        (gl.GL_ARRAY_BUFFER, rows),
        (gl.GL_ELEMENT_ARRAY_BUFFER, triangles.astype(np.uint32)),
    ):
        gl.glBindBuffer(target, gl.glGenBuffers(1))
        gl.glBufferData(target, data.nbytes, data.ravel(), gl.GL_STATIC_DRAW)
    for location, column in enumerate(columns):
        size, pointer = column.shape[1], ctypes.c_void_p(4 * start)
        gl.glEnableVertexAttribArray(location)
        gl.glVertexAttribPointer(location, size, gl.GL_FLOAT, False, 4 * rows.shape[1], pointer)
        start += size
    return array


def _framebuffer(gl: Any, size: tuple[int, int], samples: int) -> int:
    gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer := gl.glGenFramebuffers(1))
    layers = [(gl.GL_RGBA8, gl.GL_COLOR_ATTACHMENT0)]
    layers += [(gl.GL_DEPTH24_STENCIL8, gl.GL_DEPTH_STENCIL_ATTACHMENT)] * bool(samples)
    for form, point in layers:
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, storage := gl.glGenRenderbuffers(1))
        gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, samples, form, *size)
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, point, gl.GL_RENDERBUFFER, storage)
    return framebuffer
