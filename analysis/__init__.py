"""From tables of trials to psychometric fits and a report."""

from .errors import DataError
from .files import (
    SESSION_FILE,
    STILLS_FOLDER,
    TRIAL_COLUMNS,
    TRIALS_FILE,
    ConditionRecord,
    Equivalent,
    SessionRecord,
    Still,
    TrackRecord,
    trials_text,
)

__all__ = [
    "SESSION_FILE",
    "STILLS_FOLDER",
    "TRIALS_FILE",
    "TRIAL_COLUMNS",
    "ConditionRecord",
    "DataError",
    "Equivalent",
    "SessionRecord",
    "Still",
    "TrackRecord",
    "trials_text",
]
