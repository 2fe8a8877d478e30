"""The one error that the analysis raises for bad input."""


class DataError(ValueError):
    """A table, session or option that cannot be used. The message names the cause and the fix."""
