"""Joins one motion to another, after Kovar, Gleicher and Pighin (2002)."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import StimulusError
from ..clip import Clip
from ..feet.contacts import find_contacts, is_whole, stances
from ..feet.foot_lock import keep_feet
from ..feet.leg_ik import leg_joints
from ..feet.soles import Feet
from ..playback import smoothstep
from ..processing.time_warp import check_pair_count, cloud_distances, floor_move
from .arithmetic import (
    added,
    at_times,
    difference,
    firmness,
    made_of,
    progress,
    resampled,
    rooted,
    with_foot_clearance,
    with_locked_feet,
)
from .blend import clouds

MIN_BLEND_SECONDS = 0.02  # a blend needs a frame on each side of its middle

_RATE = 119  # frames per second, at least
_GRID = 1 / 60  # seconds between the poses that are compared
_SHOWN = 0.25  # seconds of each clip that no blend touches
_WINDOW = np.linspace(-0.5, 0.5, 5)  # of the longest blend
_MIN_SKIP = 0.5  # seconds, by which a clip that is joined to itself has to skip
_STEP = 0.2  # metres between a foot's two places, beyond which it cannot stay planted
_MIN_SWING = 0.25  # seconds that a foot is in the air, at least
_MIN_STANCE = 0.06  # seconds: a shorter stance is a stumble


@dataclass(frozen=True, eq=False)
class Join:
    """What all levels of a transition share. Arrays have a row per frame of the joined clip."""

    first: Clip  # held beyond its end
    change: np.ndarray  # the difference to the second, which is held before its start
    contacts: np.ndarray  # (2, frames): the first's up to the blend's middle, then the second's
    footwork: Clip  # the longest blend, with its feet locked
    longest: float  # seconds
    leave: float  # the middle of the blend, in the first clip's time and the joined one's
    enter: float  # and in the second's
    distance: float  # Kovar's, as RMS metres


def find_join(
    first: Clip,
    second: Clip,
    longest: float,
    given: tuple[float | None, float | None],
    mismatch: float,
) -> tuple[float, float]:
    """Choose the times to leave the first clip and to enter the second, unless `given`.

    `mismatch` is the rank of the chosen pair, from 0 for the best to 1 for the worst.
    """
    leaves = _candidate_times(first, given[0], longest / 2, (_SHOWN, 0), "leave")
    enters = _candidate_times(second, given[1], longest / 2, (0, _SHOWN), "enter")
    check_pair_count(len(leaves), len(enters))
    distances = cloud_distances(
        clouds(first, leaves, longest * _WINDOW), clouds(second, enters, longest * _WINDOW)
    )
    if None in given and first.files == second.files:
        distances[np.abs(leaves[:, None] - enters) < _MIN_SKIP] = np.inf
    if not (count := np.count_nonzero(np.isfinite(distances))):
        raise StimulusError(f"{first.name} is too short to join to itself. Give a longer clip.")
    rank = round(mismatch * (count - 1))
    row, column = divmod(int(np.argpartition(distances, rank, axis=None)[rank]), len(enters))
    return float(leaves[row]), float(enters[column])


def joined(
    first: Clip, second: Clip, feet: Feet, leave: float, enter: float, longest: float
) -> Join:
    """Prepare the transition, with the second clip moved along the floor to fit the first."""
    step = first.frame_time / np.ceil(first.frame_time * _RATE)
    own_time = first.start + step * round((leave - first.start) / step)  # a frame's
    times = np.arange(first.start, own_time + second.end - enter + step / 2, step)
    later = times - own_time + enter
    own, theirs = (
        clouds(first, np.array([own_time]), longest * _WINDOW),
        clouds(second, np.array([enter]), longest * _WINDOW),
    )
    move = floor_move(theirs[0], own[0])
    second = second.moved(move.turn, move.shift)

    events = {name: t for name, t in first.events.items() if t <= own_time}
    events |= {name: t - enter + own_time for name, t in second.events.items() if t > enter}
    start = replace(resampled(rooted(first), times), frame_time=step, events=events)
    end = resampled(rooted(second), later, onto=start)
    change = difference(start, end)
    # Turns made before or after the blend must not send it the long way round.
    frames = _within(times, own_time, longest)
    change[frames] = difference(resampled(start, times[frames]), resampled(end, times[frames]))

    cut = round((own_time - first.start) / step)
    firm, places = [], []
    for clip, moments in ((first, times[:cut]), (second, later[cut:])):
        whole = firmness(find_contacts(clip, feet), clip.frame_time)
        firm.append(at_times(whole, clip.times, moments))
        places.append(clip.pose(moments).positions[:, leg_joints(feet.body)[:, 2]])
    contacts = np.concatenate(firm).T > 0
    for planted, ankles in zip(contacts, np.concatenate(places).swapaxes(0, 1), strict=True):
        _repair_contacts(planted, cut, ankles, step, feet.body.scale)
    distance = cloud_distances(own, theirs).item()
    footwork = with_locked_feet(
        added(start, _weights(times, own_time, longest) * change), feet, contacts
    )
    return Join(start, change, contacts, footwork, longest, own_time, enter, distance)


def crossed(join: Join, feet: Feet, seconds: float) -> Clip:
    """Return the joined clip with a blend of `seconds`.

    It differs from the longest blend only within that blend, and has the same footprints.
    """
    times = join.first.times
    more = _weights(times, join.leave, seconds) - _weights(times, join.leave, join.longest)
    kept = join.contacts | ~_within(times, join.leave, join.longest)
    clip = keep_feet(added(join.footwork, more * join.change), join.footwork, feet, kept)
    return made_of(with_foot_clearance(clip, feet, join.contacts), join)


def length_in(join: Join, shown: Clip) -> float:
    """Measure a blend's duration, by fitting an S-curve to the progress of its angles."""
    frames = _within(join.first.times, join.leave, join.longest)
    times = join.first.times[frames]
    shares, weights = progress(
        resampled(join.first, times), resampled(shown, times), join.change[frames]
    )
    between = (np.abs(shares - 0.5) < 0.499) & (weights > 1e-8)
    if between.sum() < 2:
        return 0.0
    along = np.sin(np.arcsin(2 * shares[between] - 1) / 3)  # the curve's inverse
    return float(1 / np.polyfit(times[between], along, 1)[0])


def _repair_contacts(
    contacts: np.ndarray, cut: int, ankles: np.ndarray, step: float, size: float
) -> None:
    """Repair one foot's contacts in place, where the clips meet before the frame `cut`.

    A foot that is planted in both clips stays so, or if its two places are far apart takes a step.
    """
    before, after = np.flatnonzero(contacts[:cut]), cut + np.flatnonzero(contacts[cut:])
    if before.size and after.size:
        last, following = before[-1], after[0]
        far = np.linalg.norm(ankles[following] - ankles[last]) > _STEP * size
        if far or following > last + 1:
            seconds = step * np.abs(np.arange(len(contacts)) - (last + following) / 2)
            contacts &= seconds > _MIN_SWING / 2
    for stance in stances(contacts):
        contacts[stance] = (stance.stop - stance.start) * step > _MIN_STANCE or not is_whole(
            stance, len(contacts)
        )


def _weights(times: np.ndarray, middle: float, seconds: float) -> np.ndarray:
    return smoothstep((times - middle) / seconds + 0.5)[:, None, None]


def _within(times: np.ndarray, middle: float, seconds: float) -> np.ndarray:
    return np.abs(times - middle) <= seconds / 2


def _candidate_times(
    clip: Clip, given: float | None, half: float, shown: tuple[float, float], key: str
) -> np.ndarray:
    """Return the times that leave room for the longest blend, or check the `given` one."""
    first, last = clip.start + half, clip.end - half
    if first + sum(shown) > last:
        raise StimulusError(
            f"{clip.name} lasts {clip.end - clip.start:.2f} s, too short for a blend of "
            f"{2 * half:g} s and {_SHOWN:g} s more. Lower the edit's `neutral`, or trim it less."
        )
    if given is None:
        step = clip.frame_time * max(round(_GRID / clip.frame_time), 1)
        start = clip.start + step * np.ceil((half + shown[0]) / step)
        return np.arange(min(start, last - shown[1]), last - shown[1] + 1e-9, step)
    if not first - 1e-3 <= given <= last + 1e-3:
        raise StimulusError(
            f"`{key}` = {given:g} leaves no room for a blend of {2 * half:g} s in {clip.name}. "
            f"Give {first + 0.005:.2f} to {last - 0.005:.2f} seconds into the file."
        )
    return np.array([given])
