"""The one error that the analysis raises for bad input.

Tells the warnings that can make a study's answer wrong from those that are only notes.
"""


class DataError(ValueError):
    """A table, session or option that cannot be used. The message names the cause and the fix."""


class FitWarning(str):
    """A fit's warning that belongs beside the answer. `kind` is the same for all of its like."""

    kind: str
    by_chance: bool  # whether a few fits of sound data get it too


def fit_warning(text: str, kind: str = "", *, by_chance: bool = False) -> FitWarning:
    """`kind` is a sentence that is true of any such fit; by default the text itself."""
    found = FitWarning(text)
    found.kind, found.by_chance = kind or text, by_chance
    return found
