"""The errors that this package raises for its users."""


class SessionError(ValueError):
    """A session cannot start or go on. Nothing recorded is lost; the message has the fix."""


class UnfinishedSession(SessionError):
    """The session has begun already. If this is the same person, run it with `resume=True`."""

    def __init__(self, message: str, changed: bool = False) -> None:
        super().__init__(message)
        self.changed = changed  # an upgrade has changed its stimuli, or may have


class WriteError(Exception):
    """A file that the session cannot continue without was not written."""


class Stopped(Exception):
    """Escape was pressed, the window was closed, or a signal came."""
