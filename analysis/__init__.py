"""Fit psychometric curves to tables of trials, analyse a study, and write its report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DataError

if TYPE_CHECKING:
    from .bids import export_bids
    from .individual.fit import Fit, Fits, fit
    from .report import write_report
    from .study.analyse import Analysis, analyse

__all__ = [
    "Analysis",
    "DataError",
    "Fit",
    "Fits",
    "analyse",
    "export_bids",
    "fit",
    "write_report",
]

# These need SciPy or Matplotlib, which running a session or printing help should not wait for.
_LAZY = {
    "Analysis": "study.analyse",
    "Fit": "individual.fit",
    "Fits": "individual.fit",
    "analyse": "study.analyse",
    "export_bids": "bids",
    "fit": "individual.fit",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
