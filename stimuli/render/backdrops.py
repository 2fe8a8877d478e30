"""Draw the sky and the ground."""

from collections import OrderedDict
from typing import Any

import numpy as np

from ..characters.mesh import Mesh
from ..scene import Camera, Light, Size
from .gl_objects import ATTRIBUTES, Canvas, Programs, Stream, gl
from .meshes import MeshPainter

_MAX_CACHED = 6  # the maximum number of stimuli in a trial
_SCREEN_TRIANGLE = Mesh.rigid(
    np.array([[-1.0, -1, 0], [3, -1, 0], [-1, 3, 0]]), np.array([[0, 1, 2]]), (0, 0, 0)
)


class BackdropPainter:
    def __init__(self, programs: Programs, meshes: MeshPainter, stream: Stream) -> None:
        self._programs, self._meshes, self._stream = programs, meshes, stream
        self._cache: OrderedDict[str, Canvas] = OrderedDict()

    def paint(self, camera: Camera, light: Light, canvas: Canvas) -> None:
        """Replace the canvas's contents with the backdrop, and leave the canvas bound."""
        gl.glViewport(0, 0, *canvas.size)
        # No camera moves, and in software a copy costs a tenth as much as drawing. But OpenGL
        # cannot copy into a multisampled framebuffer.
        if canvas.samples == 1:
            canvas.blit(self._picture(camera, light, canvas.size).resolved, canvas.drawn)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.drawn)
            gl.glClear(gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)
        else:
            self._draw(camera, light, canvas)

    def _picture(self, camera: Camera, light: Light, size: Size) -> Canvas:
        if (key := repr((camera, light, size))) not in self._cache:
            if len(self._cache) == _MAX_CACHED:
                self._cache.popitem(last=False)[1].delete()
            self._cache[key] = Canvas(size, 1)
            gl.glPushAttrib(gl.GL_SCISSOR_BIT)
            gl.glDisable(gl.GL_SCISSOR_TEST)  # all of it, even in a dry run
            self._draw(camera, light, self._cache[key])
            gl.glPopAttrib()
        self._cache.move_to_end(key)
        return self._cache[key]

    def _draw(self, camera: Camera, light: Light, canvas: Canvas) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.drawn)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT | gl.GL_STENCIL_BUFFER_BIT)
        rays = camera.axes.T * (*camera.half_view(canvas.size[0] / canvas.size[1]), 1)
        program = self._programs("backdrop.vert", "backdrop.frag", (), ATTRIBUTES)
        program.use(rays=rays, eye=camera.position, sky=light.sky, **ground_uniforms(light))
        self._meshes.batches(_SCREEN_TRIANGLE)[0].bind()
        self._stream.triangles(3)


def ground_uniforms(light: Light) -> dict[str, Any]:
    return {"horizon": light.horizon, "ground": light.ground, "contrast": light.tiles}
