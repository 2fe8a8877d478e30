"""The process's one OpenGL context: the window's if there is one, else a hidden one."""

import ctypes
import ctypes.util
import os
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from ..errors import GraphicsError

if TYPE_CHECKING:
    from .renderer import Renderer

_SURFACELESS = 0x31DD  # EGL_PLATFORM_SURFACELESS_MESA
_PACKAGES = {
    "EGL": "libegl1",
    "OpenGL": "libopengl0",
    "GL": "libgl1",
    "GLU": "libglu1-mesa",
    "fontconfig": "libfontconfig1",
}
_DRIVER = "libgl1-mesa-dri"
_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "gdi generic", "basic render", "software")


def in_software(renderer: str) -> bool:
    """Return whether the driver of this name renders on the CPU."""
    return any(name in renderer.lower() for name in _SOFTWARE)


def has_screen() -> bool:
    """Return whether a window can be opened."""
    if sys.platform != "linux":
        return True
    if not (os.environ.get("DISPLAY") and (library := ctypes.util.find_library("X11"))):
        return False
    # A remote login often leaves DISPLAY naming a screen that is not there.
    x11 = ctypes.CDLL(library)
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if connection := x11.XOpenDisplay(None):
        x11.XCloseDisplay(ctypes.c_void_p(connection))
    return bool(connection)


def require_libraries(*names: str) -> None:
    """Raise with the system packages to install, before an import fails without them."""
    if sys.platform != "linux":
        return
    missing = [_PACKAGES[name] for name in names if not ctypes.util.find_library(name)]
    if missing:
        raise GraphicsError(
            "Drawing needs system libraries that are not installed. On Debian or Ubuntu, run:\n"
            f"  sudo apt-get install {' '.join([*missing, _DRIVER])}"
        )


def window_renderer() -> "Renderer":
    """Create a renderer in the context of the window that was just opened."""
    from .gl_objects import require_version
    from .renderer import Renderer

    require_version()
    return Renderer()


@cache
def offscreen_renderer() -> "Renderer":
    """Return the renderer of a process that has no window."""
    if sys.platform == "linux":
        require_libraries("EGL", "OpenGL")
        _open_egl()
    else:
        _open_hidden_window()
    return window_renderer()


def _open_egl() -> None:
    from OpenGL import EGL, error

    egl: Any = EGL
    wanted = [egl.EGL_SURFACE_TYPE, egl.EGL_PBUFFER_BIT, egl.EGL_RENDERABLE_TYPE]
    wanted += [egl.EGL_OPENGL_BIT, egl.EGL_NONE]
    for find_display in (
        lambda: egl.eglGetPlatformDisplay(_SURFACELESS, None, None),
        lambda: egl.eglGetDisplay(egl.EGL_DEFAULT_DISPLAY),
    ):
        try:
            display, config, count = find_display(), egl.EGLConfig(), egl.EGLint()
            egl.eglInitialize(display, None, None)
            attributes = (egl.EGLint * len(wanted))(*wanted)
            egl.eglChooseConfig(display, attributes, ctypes.byref(config), 1, ctypes.byref(count))
            egl.eglBindAPI(egl.EGL_OPENGL_API)
            context = egl.eglCreateContext(display, config, egl.EGL_NO_CONTEXT, None)
            nowhere = egl.EGL_NO_SURFACE
            if context and egl.eglMakeCurrent(display, nowhere, nowhere, context):
                return
        except error.Error:
            continue
    raise GraphicsError(
        "No OpenGL driver answered. On Debian or Ubuntu, run:\n"
        f"  sudo apt-get install libegl-mesa0 {_DRIVER}"
    )


@cache  # keeps the window alive
def _open_hidden_window() -> object:
    """Get a context from a hidden window, since only Linux has EGL."""
    try:
        import pyglet.window

        window: Any = pyglet.window.Window(16, 16, visible=False)  # pyright: ignore[reportAbstractUsage]
    except Exception as error:  # each system's part of pyglet has errors of its own
        raise GraphicsError(
            f"Drawing needs a hidden window on this system, and none would open ({error}). "
            "Run limen from a desktop login, with the graphics driver installed."
        ) from None
    window.switch_to()
    return window
