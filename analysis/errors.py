"""The analysis's error for bad input, and its class of serious warnings about a fit."""


class DataError(ValueError):
    """A table, session or option that cannot be used. The message names the cause and the fix."""


class FitWarning(str):
    """A warning about a fit that can make the study's result wrong, unlike a plain note."""

    kind: str  # the same for all warnings of one type, so that they can be counted
    by_chance: bool  # whether a few fits of sound data get it too


def fit_warning(text: str, kind: str = "", *, by_chance: bool = False) -> FitWarning:
    """Make a warning. `kind` is a sentence that holds for any such fit; by default `text`."""
    found = FitWarning(text)
    found.kind, found.by_chance = kind or text, by_chance
    return found
