"""The errors that this package raises for its users."""

import difflib
from collections.abc import Iterable


class StimulusError(ValueError):
    """A file or setting cannot give the stimulus. The message names the cause and the fix."""


class GraphicsError(StimulusError):
    """This computer cannot draw. The message names what to install."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known words, or else all of them."""
    written = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.strip().lower(), written, n=1)
    if nearest:
        return f"Did you mean '{written[nearest[0]]}'?"
    return f"Use one of: {', '.join(written.values())}."
