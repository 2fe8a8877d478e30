"""Write a study's result as one self-contained page, and as files of figures and tables."""

from .page import write_report

__all__ = ["write_report"]
