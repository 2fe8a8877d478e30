"""The errors that this package raises for its users."""


class SessionError(ValueError):
    """A session cannot start or go on. Nothing recorded was changed; the message has the fix."""


class UnfinishedSession(SessionError):
    """The session has begun already. If this is the same person, run it with `resume=True`."""


class Stopped(Exception):
    """Escape was pressed, or the window was closed."""
