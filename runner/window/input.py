"""Keys, typed text and the mouse, as the window receives them."""

import sys
import time
from dataclasses import dataclass, replace
from typing import Any

from ..errors import Stopped
from ..signals import stop_if_signalled
from .key_timing import XEvents, choose_backend

# What X11 calls the keypad's digits.
_KEYPAD = ("insert", "end", "down", "page_down", "left", "begin", "right", "home", "up", "page_up")
_KEY_NAMES = {f"num_{name}": f"num_{digit}" for digit, name in enumerate(_KEYPAD)}
_KEY_NAMES |= {"enter": "return"}
# X11's key codes of the letters on a US keyboard, for layouts that have no Latin ones.
_ROWS = {24: "qwertyuiop", 38: "asdfghjkl", 52: "zxcvbnm"}
_LETTERS = {code: letter for first, row in _ROWS.items() for code, letter in enumerate(row, first)}
_BUTTONS = {1: "mouse_left", 2: "mouse_middle", 4: "mouse_right"}


@dataclass(frozen=True)
class Press:
    """A key or a mouse button going down."""

    name: str  # as in a study's `keys`, or "mouse_left"; empty for text that an input method made
    time: float  # on the clock `time.perf_counter`
    position: tuple[float, float] | None = None  # of a click, in heights from the middle, Y up
    text: str = ""  # the characters that it typed


class Inputs:
    """The handler of a pyglet window's key and mouse events."""

    def __init__(self, handle: Any, backend: str) -> None:
        self._handle = handle
        self._x11 = XEvents(handle) if sys.platform == "linux" else None
        self._backend, self._passed_over = choose_backend(backend, self._x11)
        self._presses: list[Press] = []
        self._down: dict[int | str, Press] = {}  # by the physical key or button
        self._stopped, self._read_at = False, time.perf_counter()
        self.pointer = (0.0, 0.0)
        handle.on_key_press, handle.on_key_release = self._on_key, self._on_key_up
        handle.on_mouse_press, handle.on_mouse_release = self._on_click, self._on_click_up
        handle.on_mouse_motion = handle.on_mouse_drag = handle.on_mouse_enter = self._on_move
        handle.on_text, handle.on_close = self._on_text, self._on_close
        handle.on_deactivate = self._down.clear  # their release will go to another window

    @property
    def held(self) -> frozenset[str]:
        return frozenset(press.name for press in self._down.values())

    def describe(self) -> dict[str, Any]:
        return {"keyboard": self._backend.name, "keyboards_passed_over": self._passed_over}

    def listen(self) -> None:
        """Process waiting events. Raise `Stopped` on Escape, a closed window or a signal."""
        self._dispatch()
        self._stop_if_asked()

    def take(self) -> list[Press]:
        """Return the new presses. Those before a stop come first, as they may be an answer."""
        self._dispatch()
        presses, self._presses = self._presses, []
        if not presses:
            self._stop_if_asked()
        return presses

    def _dispatch(self) -> None:
        began = time.perf_counter()
        self._handle.dispatch_events()
        self._read_at = began

    def _stop_if_asked(self) -> None:
        if self._stopped:
            self._stopped = False
            raise Stopped
        stop_if_signalled()

    def close(self) -> None:
        self._backend.close()

    def _physical(self, symbol: int) -> int:
        """Identify the physical key. On X11, its symbol changes if Shift is released first."""
        return self._x11.keycode if self._x11 else symbol

    def _on_key(self, symbol: int, _modifiers: int) -> None:
        if (key := self._physical(symbol)) in self._down:
            return
        age = self._backend.key_age(time.perf_counter() - self._read_at)
        if (name := _key_name(symbol)).startswith("user_key") and self._x11:
            name = _LETTERS.get(key, name)
        self._down[key] = press = Press(name, time.perf_counter() - age)
        if press.name == "escape":
            self._stopped = True
        elif not self._stopped:
            self._presses.append(press)

    def _on_key_up(self, symbol: int, _modifiers: int) -> None:
        self._down.pop(self._physical(symbol), None)

    def _on_text(self, text: str) -> None:
        if not text.isprintable():
            return
        key, last = next(reversed(self._down.items()), (0, None))
        if last and self._presses[-1:] == [last] and not (last.text or last.position):
            self._presses[-1] = self._down[key] = replace(last, text=text)
        elif all(text.casefold() != held.text.casefold() for held in self._down.values()):
            self._presses.append(Press("", time.perf_counter(), text=text))

    def _on_click(self, x: float, y: float, button: int, _modifiers: int) -> None:
        at = time.perf_counter() - self._backend.click_age()
        self._on_move(x, y)
        if name := _BUTTONS.get(button):
            self._down[name] = Press(name, at, self.pointer)
            self._presses.append(self._down[name])

    def _on_click_up(self, _x: float, _y: float, button: int, _modifiers: int) -> None:
        self._down.pop(_BUTTONS.get(button, ""), None)

    def _on_move(self, x: float, y: float, *_: object) -> None:
        width, height = self._handle.get_size()  # not the framebuffer's, which HiDPI doubles
        self.pointer = ((x - width / 2) / height, (y - height / 2) / height)

    def _on_close(self) -> bool:
        self._stopped = True
        return True


def _key_name(symbol: int) -> str:
    from pyglet.window.key import symbol_string

    name = symbol_string(symbol).lower().lstrip("_")
    return _KEY_NAMES.get(name, name)
