"""Measure the artefacts that an edit may add to a jump."""

import numpy as np

from limen.stimuli.edits.motion import Motion


def artefacts(motion: Motion) -> tuple[float, float, float]:
    """Return the soles' slide and least height (m), and any joint's peak acceleration (m/s²)."""
    clip = motion.clip
    heights, slips = motion.feet.touches(clip.frames)
    slide = np.linalg.norm(slips, axis=2)[heights[:, 1:] < 0.01].sum()
    steps = np.linalg.norm(np.diff(clip.frames.positions, 2, axis=0), axis=2)
    return slide, heights.min(), steps.max() / clip.frame_time**2
