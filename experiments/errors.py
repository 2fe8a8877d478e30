"""The error that this package raises for its users."""


class StudyError(ValueError):
    """A study cannot be run. The message has a line for each fault, with its place and fix."""
