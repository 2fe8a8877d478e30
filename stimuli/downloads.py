"""`fetch`: the only way in which limen reaches the network."""

from pathlib import Path

from .characters.people import fetch_people
from .errors import StimulusError
from .motion.loading import cmu


def fetch(name: str) -> Path:
    """Download an asset into the cache, unless it is there already, and return its path.

    Args:
        name: "people", for the realistic man and woman; or a take, such as "cmu:124_01".
    """
    if cmu.is_take(name):
        return cmu.fetch_take(name)
    if name.strip().lower() in ("people", "man", "woman"):
        return fetch_people()
    raise StimulusError(
        f"There is no {name!r} to fetch. Give people, or a take such as cmu:124_01."
    )
