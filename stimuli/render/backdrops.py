"""Draws the sky and the ground."""

from collections import OrderedDict
from typing import Any

import numpy as np

from ..characters.mesh import Mesh
from ..scene import Camera, Light, Size
from .gl_objects import ATTRIBUTES, Canvas, Programs, Stream, gl
from .meshes import MeshPainter

_KEPT = 6  # the most stimuli that a trial has
_WHOLE_PICTURE = Mesh.rigid(
    np.array([[-1.0, -1, 0], [3, -1, 0], [-1, 3, 0]]), np.array([[0, 1, 2]]), (0, 0, 0)
)


class BackdropPainter:
    def __init__(self, programs: Programs, meshes: MeshPainter, stream: Stream) -> None:
        self._programs, self._meshes, self._stream = programs, meshes, stream
        self._kept: OrderedDict[str, Canvas] = OrderedDict()

    def paint(self, camera: Camera, light: Light, canvas: Canvas) -> None:
        """Leaves the canvas bound, with nothing else on it."""
        gl.glViewport(0, 0, *canvas.size)
        # No camera moves, and a copy costs a processor a tenth of the drawing. But OpenGL cannot
        # copy into several samples.
        if canvas.samples == 1:
            canvas.blit(self._picture(camera, light, canvas.size).resolved, canvas.drawn)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.drawn)
            gl.glClear(gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)
        else:
            self._draw(camera, light, canvas)

    def _picture(self, camera: Camera, light: Light, size: Size) -> Canvas:
        if (key := repr((camera, light, size))) not in self._kept:
            if len(self._kept) == _KEPT:
                self._kept.popitem(last=False)[1].delete()
            self._kept[key] = Canvas(size, 1)
            gl.glPushAttrib(gl.GL_SCISSOR_BIT)
            gl.glDisable(gl.GL_SCISSOR_TEST)  # all of it, even in a rehearsal
            self._draw(camera, light, self._kept[key])
            gl.glPopAttrib()
        self._kept.move_to_end(key)
        return self._kept[key]

    def _draw(self, camera: Camera, light: Light, canvas: Canvas) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.drawn)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)
        rays = camera.axes.T * (*camera.half_view(canvas.size[0] / canvas.size[1]), 1)
        program = self._programs("backdrop.vert", "backdrop.frag", (), ATTRIBUTES)
        program.use(rays=rays, eye=camera.position, sky=light.sky, **ground_uniforms(light))
        self._meshes.batches(_WHOLE_PICTURE)[0].bind()
        self._stream.triangles(3)


def ground_uniforms(light: Light) -> dict[str, Any]:
    return {"horizon": light.horizon, "ground": light.ground, "contrast": light.tiles}
