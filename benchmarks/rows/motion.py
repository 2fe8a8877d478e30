"""Reading motion, and finding every joint's position in every frame."""

from pathlib import Path

import numpy as np

from .data import real_data
from .kinds import Agreement, Job, Row, Scaling


def _takes(quick: bool) -> list[str]:
    """The shortest, a middling one and the longest."""
    paths = sorted(real_data("motion/cmu").glob("*.bvh"), key=lambda path: path.stat().st_size)
    return [paths[place].name for place in ([0] if quick else [0, len(paths) // 2, -1])]


def _ours(take: str, quick: bool) -> Job:
    from limen.stimuli.motion.formats.bvh import read_bvh

    path = real_data("motion/cmu") / take
    return lambda: read_bvh(path).clip.frames.positions


def _pybvh(take: str, quick: bool) -> Job:
    from pybvh import read_bvh_file

    path = real_data("motion/cmu") / take
    return lambda: read_bvh_file(path).joint_positions()


def _same_positions(ours: np.ndarray, theirs: np.ndarray) -> Agreement:
    return Agreement.within(np.abs(ours - theirs).max(), 1e-9, "units")


def _long_take(frames: int) -> Job:
    from benchmarks.long_files import RATE, make_bvh
    from limen.stimuli.motion.formats.bvh import read_bvh

    make_bvh(path := Path(f"{frames}.bvh"), frames // RATE)
    return lambda: len(read_bvh(path).clip.frames.positions)


ROWS = [
    Row(
        name="bvh",
        work="read a BVH file, and find all positions",
        peer="pybvh",
        ours=_ours,
        theirs=_pybvh,
        agree=_same_positions,
        target=1,
        cases=_takes,
        repeats=(15, 15),
    ),
    Scaling(
        name="frames",
        work="read a BVH file, and find all positions",
        unit="frames",
        size=7200,
        quick_size=120,
        side=_long_take,
        repeats=5,
    ),
]
