"""Draw a scene at a given time, into a window or an array."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..characters.hull import outermost
from ..motion import quaternions as quat
from ..quality import QUALITIES
from ..representation import Figures
from ..scene import FAR_PLANE, NEAR_PLANE, Camera, Scene
from .backdrops import BackdropPainter, ground_uniforms
from .gl_objects import Canvas, Program, Stream, borrowed_state, gl, samples_for
from .images import ImagePainter
from .impostors.atlas import AtlasLayout
from .impostors.painter import BillboardPainter, LoadedImpostor
from .meshes import MeshPainter, Posed


class Renderer:
    """The scene renderer. It belongs to the OpenGL context that was current when it was made."""

    def __init__(self) -> None:
        self._programs, self._stream = cache(Program), Stream()
        self._meshes = MeshPainter(self._programs, self._stream)
        self._billboards = BillboardPainter(self._programs, self._meshes, self._stream)
        self._backdrops = BackdropPainter(self._programs, self._meshes, self._stream)
        self._images = ImagePainter(self._programs)
        self._canvas: Canvas | None = None

    def describe(self, quality: str = "full") -> dict[str, str | int]:
        return {
            "renderer": gl.glGetString(gl.GL_RENDERER).decode(),
            "opengl": gl.glGetString(gl.GL_VERSION).decode(),
            "quality": quality,
            "samples": samples_for(QUALITIES[quality]),
        }

    def bake(self, layout: AtlasLayout, tick: Callable[[], None]) -> None:
        """Load or bake an impostor's maps. Baking calls `tick` for each picture in each map."""
        with borrowed_state():
            _reset_state()
            self._billboards.baked(layout, tick)

    def keep_scaled(self, scene: Scene) -> None:
        """Scale down the scene's impostor maps now, for every later scene at that level."""
        with borrowed_state():
            _reset_state()
            self._billboards.keep_scaled(scene)
            gl.glFinish()

    def prepare(self, scene: Scene, size: tuple[int, int]) -> None:
        """Do a dry run of a scene, so that no real frame has anything to load or compile.

        Every call is made, but for one triangle and one pixel: a whole frame would be wasted.
        """
        swaps = any(a.impostor and a.impostor.until < np.inf for a in scene.actors)
        with borrowed_state():
            _reset_state()
            self._billboards.load(scene)  # their maps have to be drawn in full
            gl.glScissor(size[0] // 2, size[1] // 2, 1, 1)
            self._stream.limit = 1
            try:
                for time in (0.0, scene.duration) if swaps else (0.0,):
                    self._render(scene, time, size)
            finally:
                self._stream.limit = None
            gl.glFinish()

    def draw(
        self, scene: Scene, time: float, size: tuple[int, int], corner: tuple[int, int] = (0, 0)
    ) -> None:
        """Draw into the bound framebuffer. `corner` is in pixels from its bottom left."""
        with borrowed_state() as framebuffer:
            canvas = self._render(scene, time, size)
            canvas.blit(canvas.resolved, framebuffer, *corner)

    def image(self, scene: Scene, time: float, size: tuple[int, int]) -> np.ndarray:
        """Return the picture as (height, width, 3) bytes, top row first."""
        with borrowed_state():
            canvas = self._render(scene, time, size)
            gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, canvas.resolved)
            pixels = gl.glReadPixels(0, 0, *size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
        return np.frombuffer(pixels, np.uint8).reshape(size[1], size[0], 4)[::-1, :, :3].copy()

    def _render(self, scene: Scene, time: float, size: tuple[int, int]) -> Canvas:
        canvas = self._canvas_of(size, samples_for(scene.quality))
        _reset_state(scissor=self._stream.limit is not None)
        if scene.flat:
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.resolved)
            self._images.paint(scene, time, size)
            return canvas
        camera, light, aspect = scene.camera, scene.light, size[0] / size[1]
        meshes, impostors = self._contents(scene, time, aspect)
        moment, sun = time - scene.key_time, quat.unit(light.towards_sun)
        seen = {"view": _view_projection(camera, aspect), "sun": sun, "eye": camera.position}
        seen |= {"sunlight": light.sunlight, "skylight": light.ambient, "SHADE": light.shade}
        self._backdrops.paint(camera, light, canvas)

        # Shadows are the meshes flattened onto the ground: unlike a shadow map's, they stay sharp
        # for a ball forty metres away. The stencil darkens each sample once only.
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFunc(gl.GL_DST_COLOR, gl.GL_ZERO)
        gl.glEnable(gl.GL_STENCIL_TEST)
        gl.glStencilFunc(gl.GL_EQUAL, 0, 0xFF)
        gl.glStencilOp(gl.GL_KEEP, gl.GL_KEEP, gl.GL_INCR)
        for posed in meshes:
            if light.casts_shadows and not posed.mesh.glows:
                self._meshes.paint(posed, "shadow.frag", flatten=True, **seen)
        gl.glDisable(gl.GL_STENCIL_TEST)
        for loaded, figures in impostors if light.casts_shadows else ():
            self._billboards.shadows(loaded, figures, moment, **seen, **ground_uniforms(light))
        gl.glDisable(gl.GL_BLEND)

        gl.glEnable(gl.GL_DEPTH_TEST)
        for posed in meshes:
            self._meshes.paint(posed, "lit.frag", **seen)
        self._billboards.bodies(impostors, moment, **seen)

        canvas.resolve()
        return canvas

    def _contents(
        self, scene: Scene, time: float, aspect: float
    ) -> tuple[list[Posed], list[tuple[LoadedImpostor, Figures]]]:
        """List the meshes and impostors to draw; impostors furthest first, as edges blend."""
        camera, moment, by_actor = scene.camera, time - scene.key_time, self._billboards.load(scene)
        x, y, z = scene.light.towards_sun
        reach = max(1.5, np.hypot(x, z) / y + 0.5)  # of a copy with its shadow, in body sizes
        meshes, impostors = self._meshes.singles(scene, time), []
        for actor in (a for a in scene.actors if (a.impostor or a.copies) and not a.hidden):
            figures = actor.figures(moment)
            if actor.copies:
                size = np.ptp(outermost(actor.character.mesh).vertices, axis=0).max()
                figures = figures[camera.sees(figures.positions, reach * size, aspect)]
            flat = actor.as_impostor(figures, moment, camera)
            if actor.copies:  # even with none as yet, so that the mesh and its poses are loaded
                meshes.append(self._meshes.copies(actor, figures[~flat]))
            if flat.any():
                impostors.append((by_actor[actor], figures[flat]))
        impostors.sort(key=lambda shown: -shown[0].builder.distance(shown[1]))
        return meshes, impostors

    def _canvas_of(self, size: tuple[int, int], samples: int) -> Canvas:
        if self._canvas is None or (self._canvas.size, self._canvas.samples) != (size, samples):
            previous, self._canvas = self._canvas, Canvas(size, samples)
            if previous:
                previous.delete()
        return self._canvas


def _reset_state(scissor: bool = False) -> None:
    for switch in (gl.GL_BLEND, gl.GL_DEPTH_TEST, gl.GL_STENCIL_TEST):
        gl.glDisable(switch)
    (gl.glEnable if scissor else gl.glDisable)(gl.GL_SCISSOR_TEST)
    gl.glActiveTexture(gl.GL_TEXTURE0)
    gl.glEnable(gl.GL_MULTISAMPLE)
    gl.glCullFace(gl.GL_BACK)
    gl.glFrontFace(gl.GL_CCW)
    gl.glDepthFunc(gl.GL_LESS)
    gl.glDepthMask(True)
    gl.glStencilMask(0xFF)


def _view_projection(camera: Camera, aspect: float) -> np.ndarray:
    right, up, ahead = np.column_stack([camera.axes, -camera.axes @ camera.position])
    half_width, half_height = camera.half_view(aspect)
    depth = (ahead * (FAR_PLANE + NEAR_PLANE) - (0, 0, 0, 2 * FAR_PLANE * NEAR_PLANE)) / (
        FAR_PLANE - NEAR_PLANE
    )
    return np.array([right / half_width, up / half_height, depth, ahead])
