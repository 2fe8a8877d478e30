"""Where downloads are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return the folder that LIMEN_CACHE names, or else the user's cache folder."""
    return Path(os.environ.get("LIMEN_CACHE") or user_cache_path("limen")).absolute()
