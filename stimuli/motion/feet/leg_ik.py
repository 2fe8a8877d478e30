"""Puts the feet at given places, with legs and hips that follow."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .. import quaternions as quat
from ..clip import Clip, Pose
from ..processing.close_loop import shifted
from ..skeleton.humanoid import SIDES, Humanoid
from ..skeleton.ik import swung, two_bone
from .soles import Feet

_SLACK = 0.01  # of its length, that a leg keeps from straight if it was not straighter before
_SINKING = 0.04  # seconds in which the hips give way
_MAX_SINK = 0.3  # leg lengths by which the hips may sink
_SHIN_STRETCH = (
    0.004  # metres: about as much as a shin stretches or shrinks, to keep its knee steady
)
_SMOOTHING = 0.02  # seconds
_LEAN = 0.02  # metres


def leg_joints(body: Humanoid) -> np.ndarray:
    """Return the (2, 3) indices of the hip, the knee and the ankle, left and right."""
    return np.array([body.leg(side) for side in SIDES])


def leg_places(clip: Clip, body: Humanoid) -> np.ndarray:
    """Return the (3, 2, frames, 3) world positions of the hips, the knees and the ankles."""
    return clip.frames.positions[:, leg_joints(body).T].transpose(1, 2, 0, 3)


def shortfall(legs: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """Return (2, frames) metres by which the ankles' goals lie too low for `leg_places`."""
    x, y, z = np.moveaxis(legs[0] - goals, -1, 0)
    return y - np.sqrt(np.maximum(_lengths(legs)[1] ** 2 - x**2 - z**2, 0))


def with_feet_at(
    clip: Clip, feet: Feet, ankles: np.ndarray, rotations: np.ndarray, contacts: np.ndarray
) -> Clip:
    """Move the ankles to (2, frames, 3) positions. Nothing changes if they are there already.

    The feet and toes take their world `rotations`, of (frames, joints, 4). Where a leg is too
    short, the hips sink to a planted foot, and a swinging one falls short. A knee is kept from
    snapping straight, so the shin gives the last millimetres, after Kovar et al. 2002.
    """
    skeleton, step, legs = clip.skeleton, clip.frame_time, leg_joints(feet.body)
    sinking, ankles = _within_reach(leg_places(clip, feet.body), ankles, contacts, step)
    world, places = clip.frames.rotations, clip.frames.positions - sinking[:, None]
    translations = shifted(clip, -sinking).translations
    for leg, ankle in zip(legs.tolist(), ankles, strict=True):
        hip, _, foot = leg
        thigh = quat.multiply(world[:, hip], quat.inverse(feet.stance.rotations[hip]))
        knee = _knee(places[:, leg].swapaxes(0, 1), ankle, thigh, step)
        world = swung(skeleton, Pose(world, places), leg, knee, ankle)
        for joint in skeleton.lineage(foot)[len(skeleton.lineage(hip)) :]:
            above = skeleton.parents[joint]
            bone = quat.rotate(world[:, above], translations[:, joint])
            places[:, joint] = places[:, above] + bone
        undo = quat.inverse(world[:, skeleton.parents[foot]])
        translations[:, foot] += quat.rotate(undo, ankle - places[:, foot])
        world[:, skeleton.branch(foot)] = rotations[:, skeleton.branch(foot)]
    return replace(clip, rotations=skeleton.local(world), translations=translations)


def _knee(leg: np.ndarray, goal: np.ndarray, thigh: np.ndarray, step: float) -> np.ndarray:
    """Solve the knee's position. Unlike `ik.reach`, it lags no more than the shin can make up."""
    hip, knee, ankle = leg
    upper, lower, old, new = np.linalg.norm(
        [knee - hip, ankle - knee, ankle - hip, goal - hip], axis=2
    )
    line, front = quat.unit(ankle - hip), quat.rotate(thigh, quat.Z)
    bend = knee - hip - line * np.sum((knee - hip) * line, axis=1, keepdims=True)
    # A straight knee points nowhere, so lean it to the front.
    pole = bend + front * np.maximum(_LEAN - np.sum(bend * front, axis=1, keepdims=True), 0)

    # Near full stretch a millimetre of reach would move the knee by centimetres.
    slack = np.maximum(upper + lower - np.minimum(old, new), 0)
    change = ((new - old) * -np.expm1(-slack / (3 * _SHIN_STRETCH)))[:, None]
    solved = two_bone(hip, ankle + change * line, pole, upper, lower).middle
    # What the lean alone does is undone, for as long as the leg's reach is hardly changed.
    unchanged = np.exp(-((_envelope(np.abs(change[:, 0]), _SINKING / step) / _SHIN_STRETCH) ** 2))[
        :, None
    ]
    solved += unchanged * (knee - two_bone(hip, ankle, pole, upper, lower).middle)

    # The knee's shift is smoothed as the thigh sees it, for as far as the shin can make up.
    shift = quat.rotate(quat.inverse(thigh), solved - knee)
    calm = knee + quat.rotate(thigh, gaussian_filter1d(shift, _SMOOTHING / step, 0, mode="nearest"))
    calm = hip + upper[:, None] * quat.unit(calm - hip)
    shins = np.linalg.norm([calm, solved] - (hip + new[:, None] * line), axis=2)
    strain = np.maximum(np.abs(shins[0] - shins[1]) / _SHIN_STRETCH, 1e-9)[:, None]
    solved += np.tanh(strain) / strain * (calm - solved)
    return hip + quat.rotate(quat.between(line, goal - hip), solved - hip)


def _within_reach(
    legs: np.ndarray, goals: np.ndarray, contacts: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (frames, 3) drop of the hips, and the goals with swinging feet drawn in."""
    hip, (length, longest) = legs[0], _lengths(legs)
    over = shortfall(legs, goals) * contacts
    over = np.clip(over.max(axis=0), 0, _MAX_SINK * length.mean())
    sinking = _envelope(over, _SINKING / step)[:, None] * quat.Y

    towards = hip - sinking - goals
    beyond = np.maximum(np.linalg.norm(towards, axis=-1) - longest, 0) * ~contacts
    beyond *= np.tanh(beyond / (_SLACK * length))
    # A foot slows down before its leg is straight, but has to be where it lands.
    aloft = 1 - np.minimum(_envelope(contacts * 1.0, _SMOOTHING / step), 1)
    beyond += aloft * ~contacts * np.maximum(_envelope(beyond, _SMOOTHING / step) - beyond, 0)
    return sinking, goals + beyond[..., None] * quat.unit(towards)


def _envelope(needs: np.ndarray, frames: float) -> np.ndarray:
    """Return a smooth upper envelope of the values."""
    most = maximum_filter1d(needs, round(4 * frames) | 1, mode="nearest")
    return gaussian_filter1d(most, frames, mode="nearest")


def _lengths(legs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each leg's length when straight, and the furthest that it may reach."""
    hip, knee, ankle = legs
    length = np.linalg.norm([knee - hip, ankle - knee], axis=-1).sum(axis=0)
    return length, np.maximum(np.linalg.norm(ankle - hip, axis=-1), (1 - _SLACK) * length)
