"""One participant's session: the trial loop, displays, responders and the journal."""

from .demo import run_demo
from .errors import SessionError, UnfinishedSession
from .preview import preview
from .session import Session, run_session

__all__ = ["Session", "SessionError", "UnfinishedSession", "preview", "run_demo", "run_session"]
