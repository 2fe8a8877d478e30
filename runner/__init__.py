"""One participant's session: the trial loop, displays, responders and the journal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .demo import run_demo
from .doctor import ComputerCheck, check_computer
from .errors import SessionError, UnfinishedSession
from .preview import preview
from .rebuild import rebuild_sessions
from .rename import rename_participant
from .replay import replay
from .session import Session, run_session

if TYPE_CHECKING:
    from .measuring import measure_trials
    from .planning.plan import plan_study
    from .planning.results import Plan

__all__ = [
    "ComputerCheck",
    "Plan",
    "Session",
    "SessionError",
    "UnfinishedSession",
    "check_computer",
    "measure_trials",
    "plan_study",
    "preview",
    "rebuild_sessions",
    "rename_participant",
    "replay",
    "run_demo",
    "run_session",
]

# These import much that running a session should not wait for.
_LAZY = {"Plan": "planning.results", "plan_study": "planning.plan", "measure_trials": "measuring"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
