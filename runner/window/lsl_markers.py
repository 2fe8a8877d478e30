"""Event markers over Lab Streaming Layer."""

import socket
import time
from typing import Any

from ..errors import SessionError


class Markers:
    """An LSL stream with one channel of text, at an irregular rate."""

    def __init__(self, name: str) -> None:
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:  # the latter where liblsl itself is missing
            raise SessionError(
                f"`markers` under [display] needs Lab Streaming Layer, which did not load "
                f"({str(error).strip().splitlines()[0]}). Install limen with its extra `lsl`, or "
                "run: pip install pylsl"
            ) from error
        lsl: Any = pylsl
        # By its source, a recorder finds the stream again when a session is resumed.
        source = f"limen:{socket.gethostname()}:{name}"
        about = lsl.StreamInfo(name, "Markers", 1, lsl.IRREGULAR_RATE, "string", source)
        self._outlet, self._clock = lsl.StreamOutlet(about), lsl.local_clock

    def send(self, label: str, at: float) -> None:
        """Send a marker for the time `at`, which is on the clock `time.perf_counter`."""
        self._outlet.push_sample([label], self._clock() - (time.perf_counter() - at))
