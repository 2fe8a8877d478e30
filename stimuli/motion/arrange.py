"""Mirrors, turns, repeats and pads clips."""

from dataclasses import replace

import numpy as np

from . import quaternions as quat
from .clip import Clip, Skeleton
from .humanoid import NAMED_ROLES, humanoid_or_none
from .joint_names import twins

_SEAM = 0.4  # seconds before a loop's end, over which its last pose becomes its first
_COAST = 0.06  # seconds in which a padded end loses most of its speed
_SWIVEL = 25  # degrees
_FLIP = np.array([-1.0, 1, 1])


def mirrored(clip: Clip) -> Clip:
    """Left for right, with the same front. Joints take the names of their twins."""
    old, roles = clip.skeleton, {}
    if body := humanoid_or_none(old):
        others = twins(NAMED_ROLES)
        pairs = (
            (NAMED_ROLES[other], role) for other, role in zip(others, NAMED_ROLES, strict=True)
        )
        roles = {new: body.joints[role] for new, role in pairs if role in body.joints}
    skeleton = Skeleton(
        tuple(old.names[twin] for twin in twins(old.names)),
        old.parents,
        old.offsets * _FLIP,
        {joint: tip * _FLIP for joint, tip in old.tips.items()},
        roles,
    )
    reflection = replace(
        clip,
        skeleton=skeleton,
        rotations=quat.reflected(clip.rotations),
        translations=clip.translations * _FLIP,
    )
    return turned(reflection, 2 * clip.facing)


def turned(clip: Clip, degrees: float) -> Clip:
    """About the vertical, anticlockwise from above."""
    return clip.moved(quat.about(quat.Y, np.radians(degrees)))


def looped(clip: Clip, times: int) -> Clip:
    """Played so many times, each from where the last one ended."""
    if times == 1 or len(clip.rotations) < 2:
        return clip
    moments = clip.times - clip.end
    share = np.clip(1 + moments / min(_SEAM, -moments[0]), 0, 1)[:, None]
    share = share * share * (3 - 2 * share)
    gap = quat.multiply(clip.rotations[0], quat.inverse(clip.rotations[-1]))
    rotations = quat.multiply(quat.mix(quat.IDENTITY, gap, share), clip.rotations)

    body = humanoid_or_none(clip.skeleton)
    first, last = (clip.pose(time) for time in (clip.start, clip.end))
    carriers = (
        [body.joints["hips"]] if body else slice(1, None) if len(first.positions) > 1 else [0]
    )
    travel = (last.positions - first.positions)[carriers].mean(axis=0) * (1, 0, 1)
    slips = clip.translations[0] - clip.translations[-1]
    slips[0] += travel
    translations = clip.translations + share[..., None] * slips

    period = len(moments) - 1
    laps, frames = np.divmod(np.arange(times * period + 1), period)
    translations = translations[frames]
    translations[:, 0] += laps[:, None] * travel
    seen = None if clip.seen is None else clip.seen[frames]
    turn = abs(
        np.degrees(quat.twist(quat.multiply(first.rotations, quat.inverse(last.rotations)), quat.Y))
    )
    warnings = clip.warnings
    if body and turn[body.joints["hips"]] > _SWIVEL:
        warnings += ("it ends facing another way than it starts, so each loop swivels; trim it",)
    return replace(
        clip, rotations=rotations[frames], translations=translations, seen=seen, warnings=warnings
    )


def padded(clip: Clip, seconds: float) -> Clip:
    """With at least so long before and after it, in which it coasts from and to a stop."""
    count = int(np.ceil(seconds / clip.frame_time))
    frames = (
        _COAST / clip.frame_time * -np.expm1(-np.arange(1, count + 1) * clip.frame_time / _COAST)
    )

    def extended(values: np.ndarray) -> np.ndarray:
        ends = []
        for end in (values[1::-1], values[-2:]):  # each runs outwards
            ends.append(end[-1] + frames[:, None, None] * (end[-1] - end[0]))
        return np.concatenate([ends[0][::-1], values, ends[1]])

    return replace(
        clip,
        rotations=quat.unit(extended(quat.continuous(clip.rotations))),
        translations=extended(clip.translations),
        seen=None if clip.seen is None else np.pad(clip.seen, ((count, count), (0, 0)), "edge"),
        start=clip.start - count * clip.frame_time,
    )
