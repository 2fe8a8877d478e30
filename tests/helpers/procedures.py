"""Build one track of a procedure, with no study around it."""

from limen.experiments.procedures import PROCEDURES, Track
from limen.experiments.procedures.base import SearchSpace


def track_of(kind: str, search: SearchSpace, **settings: object) -> Track:
    """Return the last track that a registered procedure makes for this search."""
    return PROCEDURES[kind](**settings).suited_to(search).tracks(search.levels)[-1]
