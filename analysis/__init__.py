"""From tables of trials to psychometric fits and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DataError

if TYPE_CHECKING:
    from .fitting import Fit, fit
    from .report import write_report
    from .summary import summary_rows

__all__ = ["DataError", "Fit", "fit", "summary_rows", "write_report"]

# These need SciPy or Matplotlib, which running a session or printing help should not wait for.
_LAZY = {"Fit": "fitting", "fit": "fitting", "summary_rows": "summary", "write_report": "report"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
