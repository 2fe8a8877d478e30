"""Closes a clip into a loop with no jump in position or velocity.

What differs between its two ends is made up shortly before the seam. A person's foot makes up its
own share while it swings, and the leg follows, so a planted foot slides no more than it did.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .. import quaternions as quat
from ..clip import Clip, Pose
from ..playback import smoothstep
from ..skeleton.humanoid import SIDES, Humanoid, humanoid_or_none
from ..skeleton.ik import reach
from ..skeleton.retarget import soles
from ..skeleton.t_pose import t_pose

_BLEND = 0.4  # seconds before the seam, over which the last pose becomes the first
_LAST_STEP = 1.5  # seconds before it, within which a foot's swing is looked for
_ROUNDING = 0.07  # seconds on either side of it, over which the velocities meet
_ALOFT = 0.3  # m/s: an adult's sole that is faster all over is in the air
_LEVEL = np.array([1.0, 0, 1])


def closed(clip: Clip, curve: float = 0.0) -> tuple[Clip, np.ndarray]:
    """Return the in-place loop, whose last frame is its first, and each lap's displacement.

    `curve` is the radians by which a person's path turns to the left; it is straightened.
    """
    step, lap = clip.frame_time, np.linspace(0, 1, len(clip.rotations))
    blend = smoothstep(1 + (clip.times - clip.end) / min(_BLEND, clip.end - clip.start))
    rotations = _joined_turns(clip.rotations, blend[:, None], step)
    if not (body := humanoid_or_none(clip.skeleton)):
        first, last = (clip.pose(time).positions for time in (clip.start, clip.end))
        travel = (last - first)[min(len(first) - 1, 1) :].mean(axis=0) * _LEVEL
        translations = _joined(shifted(clip, -lap[:, None] * travel).translations, blend, step)
        return replace(clip, rotations=rotations, translations=translations), travel

    skeleton, hips = clip.skeleton, body.joints["hips"]
    turns, places = _straightened(clip, hips, curve * lap)
    travel = (places[-1] - places[0]) * _LEVEL
    way = lap[:, None] * travel
    turns, places = _joined_turns(turns, blend, step), _joined(places - way, blend, step)
    translations = _joined(clip.translations, blend, step)
    above = skeleton.lineage(hips)[:-1]  # such as a rig's root, which may or may not travel
    rotations[:, above], translations[:, above] = (
        clip.rotations[0, above],
        clip.translations[0, above],
    )
    if above:
        first = clip.pose(clip.start)
        undo = quat.inverse(first.rotations[above[-1]])
        turns, places = (
            quat.multiply(undo, turns),
            quat.rotate(undo, places - first.positions[above[-1]]),
        )
    rotations[:, hips], translations[:, hips] = turns, places

    feet = {}
    for side in SIDES:
        swing = _swinging(clip, body, side)
        turns, places = _straightened(clip, body.joints[f"{side}_foot"], curve * _progress(swing))
        late = np.clip(1 + (clip.times - clip.end) / min(_LAST_STEP, clip.end - clip.start), 0, 1)
        share = _progress(swing * late**4) if (swing * late**4).sum() * step > 1e-3 else blend
        feet[side] = _joined_turns(turns, share, step), _joined(places - way, share, step)
    return _on_feet(
        replace(clip, rotations=rotations, translations=translations), body, feet
    ), travel


def shifted(clip: Clip, way: np.ndarray) -> Clip:
    """Move each frame by its own row of a (frames, 3) shift."""
    translations = clip.translations.copy()
    translations[:, 0] += way
    return replace(clip, translations=translations)


def _joined(values: np.ndarray, share: np.ndarray, step: float) -> np.ndarray:
    """Make the values end as they start. `share` is how much of the gap each frame closes."""
    return _rounded(values + np.multiply.outer(share, values[0] - values[-1]), step)


def _joined_turns(turns: np.ndarray, share: np.ndarray, step: float) -> np.ndarray:
    """Make rotations end as they start, as `_joined` does for other values."""
    gap = quat.multiply(turns[0], quat.inverse(turns[-1]))
    turns = quat.continuous(quat.multiply(quat.mix(quat.IDENTITY, gap, share), turns))
    # What turns right round ends as -q, which has no velocity in common with q.
    return quat.unit(
        np.where(turns[0] * turns[-1] @ np.ones((4, 1)) > 0, _rounded(turns, step), turns)
    )


def _rounded(values: np.ndarray, step: float) -> np.ndarray:
    """Smooth the corner where the last frame runs on into the second."""
    count = min(round(_ROUNDING / step), len(values) // 2 - 1)
    if count < 2:
        return values
    slope = np.linalg.pinv(np.vander(np.arange(count + 1), 3))[1]  # of a parabola, at its start
    corner = np.tensordot(slope, values[: count + 1] + values[: -count - 2 : -1], axes=1)
    frames = np.arange(len(values))
    near = np.maximum(1 - np.minimum(frames, frames[::-1]) / count, 0)
    return values + np.multiply.outer(count / 6 * near**3, corner)


def _swinging(clip: Clip, body: Humanoid, side: str) -> np.ndarray:
    """Return a weight for each frame, which is zero while the foot is planted."""
    points = soles(body, t_pose(clip), clip.frames, side) * _LEVEL
    speeds = np.linalg.norm(np.gradient(points, clip.frame_time, axis=1), axis=2).min(axis=0)
    speeds = gaussian_filter1d(speeds, 0.015 / clip.frame_time, mode="nearest")
    return np.maximum(speeds / body.scale - _ALOFT, 0) ** 2


def _progress(weights: np.ndarray) -> np.ndarray:
    """Return the cumulative share of the weights, from 0 to 1."""
    sums = np.concatenate([[0], np.cumsum(weights[1:] + weights[:-1] + 1e-12)])
    return sums / sums[-1]


def _straightened(clip: Clip, joint: int, radians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a joint's world rotations and positions, each move turned back by `radians`."""
    back, places = quat.about(quat.Y, -radians), clip.frames.positions[:, joint]
    moves = quat.rotate(back, np.diff(places, axis=0, prepend=places[:1]))
    return quat.multiply(back, clip.frames.rotations[:, joint]), places[0] + moves.cumsum(axis=0)


def _on_feet(loop: Clip, body: Humanoid, feet: dict[str, tuple[np.ndarray, np.ndarray]]) -> Clip:
    """Solve the legs so that each foot has the given world rotations and positions."""
    skeleton, step, period = loop.skeleton, loop.frame_time, len(loop.rotations) - 1
    legs = {side: body.leg(side) for side in SIDES}
    short = np.zeros(period)
    for side, leg in legs.items():
        hip, knee, ankle = loop.frames.positions[:-1, leg].swapaxes(0, 1)
        length = np.linalg.norm([knee - hip, ankle - knee], axis=2).sum(axis=0)
        short = np.maximum(short, np.linalg.norm(feet[side][1][:-1] - hip, axis=1) - length)
    short = maximum_filter1d(np.minimum(short, 0.03), round(0.1 / step) | 1, mode="wrap")
    drop = gaussian_filter1d(short, 0.03 / step, mode="wrap")
    loop = shifted(loop, -np.append(drop, drop[0])[:, None] * quat.Y)

    margin = min(round(0.15 / step), period)  # so that the solver's filter runs round the seam
    frames = np.arange(-margin, period + margin + 1) % period
    world, places = loop.frames.rotations[frames], loop.frames.positions[frames]
    for side, leg in legs.items():
        turns, goal = (values[frames] for values in feet[side])
        thigh = quat.multiply(world[:, leg[0]], quat.inverse(t_pose(loop).rotations[leg[0]]))
        world = reach(skeleton, Pose(world, places), leg, goal, quat.rotate(thigh, quat.Z), step)
        change, foot = quat.multiply(turns, quat.inverse(world[:, leg[2]])), skeleton.branch(leg[2])
        world[:, foot] = quat.multiply(change[:, None], world[:, foot])
    return replace(loop, rotations=skeleton.local(world[margin : margin + period + 1]))
