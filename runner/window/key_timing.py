"""The keyboard backends, which timestamp key presses. The window says which key it was."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import SessionError

_WRAP = 2**32  # the X server's clock counts milliseconds in 32 bits

_PROBE_SECONDS = 20
# As `PtbQueue` starts, without the seconds that importing this package would take.
_PROBE = """
import sys, time
from psychtoolbox import hid
devices = [None] if sys.platform == "win32" else hid.get_keyboard_indices()[0]
if not devices:
    sys.exit("it finds no keyboard")
for queue in map(hid.Keyboard, devices):
    queue.queue_start()
    time.sleep(0.05)
    queue.queue_stop()
"""
_MAX_DELIVERY = 0.05  # at most so many seconds pass between a key and its reaching the window
_MAX_STAMP_WAIT = 0.005  # seconds for which a key that has reached the window waits for its stamp


class XEvents:
    """The X server's key code and timestamp for the current event, which pyglet drops."""

    def __init__(self, handle: Any) -> None:
        from pyglet.libs.x11 import xlib
        from pyglet.window.xlib import XkbSetDetectableAutoRepeat

        self._handle, self._xlib = handle, xlib
        self.keycode = 0
        self._stamp: int | None = None
        # Or a held key comes as fresh presses. pyglet asks on its first connection only, and
        # PsychoPy's window has another.
        XkbSetDetectableAutoRepeat(handle.display._display, 1, None)
        for name in ("dispatch_platform_event", "dispatch_platform_event_view"):
            setattr(handle, name, partial(self._dispatch, getattr(handle, name)))

    def age(self) -> float | None:
        """Return the seconds since the server saw the latest event, if it shares our clock."""
        if self._stamp is None:
            return None
        # The stamp is rounded down, so half a millisecond later is the best guess.
        return max((time.monotonic() * 1000 - self._stamp) % _WRAP - 0.5, 0) / 1000

    def shares_our_clock(self) -> bool:
        """Test the server's clock on a harmless event. A remote server gives another time."""
        self._handle.dispatch_events()
        self._stamp, before = None, time.monotonic()
        self._handle.set_caption(self._handle.caption)
        self._xlib.XSync(self._handle.display._display, False)
        self._handle.dispatch_events()
        age = self.age()
        return age is not None and age <= time.monotonic() - before + 0.002

    def _dispatch(self, dispatch: Callable[[Any], None], event: Any) -> None:
        xlib = self._xlib
        if event.type in (xlib.KeyPress, xlib.KeyRelease):
            self.keycode, self._stamp = event.xkey.keycode, event.xkey.time
            # pyglet tells held keys by their symbol, which Shift changes, and then loses presses.
            getattr(self._handle, "pressed_keys", set()).clear()
        elif event.type == xlib.ButtonPress:
            self._stamp = event.xbutton.time
        elif event.type == xlib.PropertyNotify:
            self._stamp = event.xproperty.time
        dispatch(event)


class Polled:
    """The backend that gives a key the time at which the window was next read."""

    name = "polled"

    def key_age(self, unread: float) -> float:
        """Return the current key's age in seconds. The window was last read `unread` s ago."""
        return 0.0

    def click_age(self) -> float:
        return 0.0

    def close(self) -> None:
        pass


class Unavailable(Exception):
    """A backend does not work on this computer, for the reason given."""


class ServerStamps(Polled):
    """The backend that uses the X server's millisecond timestamps of keys and clicks."""

    name = "x11"

    def __init__(self, events: XEvents | None) -> None:
        if events is None:
            raise Unavailable("it needs Linux")
        if not events.shares_our_clock():
            raise Unavailable("the X server keeps another clock, as it does over a remote login")
        self._events = events

    def key_age(self, unread: float) -> float:
        return self.click_age()

    def click_age(self) -> float:
        return self._events.age() or 0.0


class PtbQueue(Polled):
    """The backend in which Psychtoolbox timestamps every keyboard, in its own thread."""

    name = "ptb"

    def __init__(self) -> None:
        import psychtoolbox
        from psychtoolbox import hid

        self._now: Callable[[], float] = psychtoolbox.GetSecs
        # Windows merges all keyboards into the default one.
        devices = [None] if sys.platform == "win32" else hid.get_keyboard_indices()[0]
        self._queues: list[Any] = [hid.Keyboard(device) for device in devices]
        for queue in self._queues:
            queue.queue_start()
        self._stamps: list[float] = []
        self._missed_at = 0.0

    def key_age(self, unread: float) -> float:
        seen = self._now()
        # Older stamps are of keys that went to other windows, or that were not waited for.
        oldest = max(seen - unread - _MAX_DELIVERY, self._missed_at + _MAX_DELIVERY)
        while not (stamps := self._stamps_since(oldest)) and self._now() < seen + _MAX_STAMP_WAIT:
            time.sleep(0.0002)
        if stamps:
            return self._now() - min(stamps.pop(0), seen)
        if not self._missed_at:
            logging.getLogger("limen").warning(
                "The keyboard backend ptb missed a key, which was timed by polling instead. On "
                "macOS, allow Input Monitoring for the terminal."
            )
        self._missed_at = seen
        return self._now() - seen

    def _stamps_since(self, oldest: float) -> list[float]:
        for queue in self._queues:
            while queue.flush():  # which only counts what waits
                event, _ = queue.queue_get_event()
                if event["Pressed"]:
                    self._stamps.append(event["Time"])
        self._stamps = sorted(stamp for stamp in self._stamps if stamp >= oldest)
        return self._stamps

    def close(self) -> None:
        for queue in self._queues:
            queue.queue_stop()
            queue._release_queue()


def _probed_ptb(_events: XEvents | None) -> PtbQueue:
    """Try Psychtoolbox in another process first: without real-time privilege it crashes."""
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"it did not start within {_PROBE_SECONDS} s") from None
    except OSError as error:
        raise Unavailable(f"it could not be tried ({error.strerror})") from None
    if probe.returncode == 1 and probe.stderr.strip():
        raise Unavailable(probe.stderr.strip().splitlines()[-1].split(": ", 1)[-1].rstrip("."))
    if probe.returncode:
        raise Unavailable("it crashed when tried, as it does without real-time privilege")
    return PtbQueue()


# The first two are both good to a millisecond, but an X server's stamp is part of the event.
_BACKENDS: dict[str, Callable[[XEvents | None], Polled]] = {
    "x11": ServerStamps,
    "ptb": _probed_ptb,
    "polled": lambda _: Polled(),
}


def choose_backend(wanted: str, events: XEvents | None) -> tuple[Polled, dict[str, str]]:
    """Return the wanted backend or the best that works, and why any better ones do not."""
    passed_over: dict[str, str] = {}
    for name in _BACKENDS if wanted == "auto" else [wanted]:
        try:
            return _BACKENDS[name](events), passed_over
        except Unavailable as reason:
            passed_over[name] = str(reason)
    raise SessionError(
        f"The keyboard backend {wanted} does not work on this computer: {passed_over[wanted]}. "
        "Remove `keyboard` under [display], to get the best one that does."
    )
