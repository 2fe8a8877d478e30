"""The built-in throws of a tennis ball. They are synthetic: no recording went into them."""

from functools import cache
from typing import Literal

from ..clip import Clip
from ..processing.transforms import mirrored
from .overarm import OVERARM
from .underarm import UNDERARM

_RIGHT_HANDED = {"overarm": OVERARM, "underarm": UNDERARM}


@cache
def synthetic_throw(style: Literal["overarm", "underarm"], hand: Literal["left", "right"]) -> Clip:
    """Make an easy throw towards +Z, from standing to standing, with the event `release`."""
    clip = _RIGHT_HANDED[style].clip(f"synthetic {style} throw", event="release")
    return mirrored(clip) if hand == "left" else clip
