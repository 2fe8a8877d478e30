"""The built-in walk. It is synthetic: no recording went into it.

The upper body moves on the built-in rig, to be retargeted like any clip. The legs are then solved
on the character's own skeleton and soles, so that speed, stride and footing hold for each.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import sqrt

import numpy as np

from ...errors import StimulusError
from .. import quaternions as quat
from ..clip import Clip, Pose
from ..skeleton.humanoid import ADULT_LEG, SIDES, find_humanoid
from ..skeleton.ik import two_bone
from .curves import Signal
from .rig import JOINTS, RIG
from .sole import Sole
from .stride import TOE_OUT, USUAL_STRIDE, Leg, Stride, pelvis_turn
from .upper_body import Arm, Attitude, spine_rotations

FRAMES = 120  # of a cycle; even, so that each has its mirror image
STRIDES = (0.6, 2.1)  # in lengths of the leg
CYCLES = (0.6, 3.0)  # seconds

_USUAL_SPEED = 1.3  # m/s, on an adult's legs
_MARGIN = FRAMES // 4  # frames on either side, in which retargeting's filters settle
_PHASES = np.arange(-_MARGIN, FRAMES + _MARGIN + 1) / FRAMES
_LAGS = {"left": 0.0, "right": 0.5}


def pace(leg: float, speed: float | None, stride: float | None) -> tuple[float, float]:
    """Return speed and stride, filling in what is not given.

    People who walk faster raise their stride and their cadence alike.
    """
    usual_speed, usual_stride = _USUAL_SPEED * sqrt(leg / ADULT_LEG), USUAL_STRIDE * leg
    shortest, longest = (share * leg for share in STRIDES)
    if stride is not None and not shortest <= stride <= longest:
        raise StimulusError(
            f"legs of {leg:.2f} m cannot walk with a `stride` of {stride:g} m. It is the length of "
            f"two steps: give {shortest + 0.005:.2f} to {longest - 0.005:.2f}."
        )
    speed = speed or usual_speed * ((stride or usual_stride) / usual_stride) ** 2
    stride = stride or min(max(usual_stride * sqrt(speed / usual_speed), shortest), longest)
    if not CYCLES[0] <= stride / speed <= CYCLES[1]:
        raise StimulusError(
            f"a `stride` of {stride:.2f} m at a `speed` of {speed:.2f} m/s makes "
            f"{120 * speed / stride:.0f} steps a minute, but a walk has {120 / CYCLES[1]:.0f} to "
            f"{120 / CYCLES[0]:.0f}. Change one of the two."
        )
    return speed, stride


def upper_body(vigour: float = 1.0) -> Clip:
    """Animate the rig's trunk, head and arms, over straight legs. The times are phases."""

    def wave(mean: float, swing: float, peak: float, beats: int = 1) -> Signal:
        return lambda phases: mean + swing * np.cos(2 * np.pi * beats * (phases - peak))

    chest = Attitude(
        turn=wave(0, 3.5 * vigour, 0.0),
        lean=wave(1 + 2 * vigour**2, 0.7 * vigour, 0.12, beats=2),
        tilt=wave(0, 1.0, 0.2),
    )
    turns = spine_rotations(_PHASES, Attitude(), chest, Attitude(lean=wave(2, 0.4, 0.3, beats=2)))
    pelvis = pelvis_turn(_PHASES, vigour)
    for joint, share in (("hips", 1), ("lower_spine", 0.6), ("upper_spine", 0.25)):
        turns[joint] = quat.multiply(quat.mix(quat.IDENTITY, pelvis, share), turns[joint])
    # An arm is furthest forward as the other side's heel strikes; forearm and hand trail it.
    arm = Arm(
        out=wave(8.5, 1.0, 0.0),
        forward=wave(-3, 14 * vigour**1.3, 0.5),
        elbow=wave(14 + 10 * vigour**2, 11 * vigour**1.5, 0.54),
        twist=wave(-8, 3, 0.0),
        wrist=wave(3, 3, 0.62),
    )
    for side, lag in _LAGS.items():
        turns |= arm.rotations(_PHASES - lag, side, turns["chest"])
    level = np.tile(quat.IDENTITY, (len(_PHASES), 1))
    world = np.stack([turns.get(joint, level) for joint in RIG.names], axis=1)
    translations = np.tile(RIG.offsets, (len(_PHASES), 1, 1))
    translations[:, 0, 1] += np.abs(quat.rotate(pelvis, RIG.offsets[JOINTS["left_hip"]])[:, 1])
    rotations = RIG.local(world)
    return Clip("synthetic walk", RIG, rotations, translations, 1 / FRAMES, synthetic=True)


def walking(
    upper: Clip, stance: Pose, soles: Mapping[str, Sole], speed: float, length: float
) -> Clip:
    """Return one cycle in place, starting at the left heel's strike.

    `upper` is the upper body after retargeting, and `stance` that skeleton's T-pose.
    """
    body, skeleton = find_humanoid(upper.skeleton), upper.skeleton
    frames = np.arange(FRAMES + 1) % FRAMES + _MARGIN
    phases, posed = _PHASES[frames], upper.frames
    world, places = posed.rotations[frames], posed.positions[frames]
    middle = body.middle("hip", places)
    socket = body.length("left_hip", "right_hip") / 2
    track = float(np.clip(0.7 * socket, 0.062 * body.scale, 0.1 * body.scale))
    legs = {
        side: Leg(
            body.length(f"{side}_hip", f"{side}_knee"),
            body.length(f"{side}_knee", f"{side}_foot"),
            socket,
            track,
            soles[side],
        )
        for side in SIDES
    }
    stride = Stride(legs["left"], length, length / speed)
    shift = stride.step(phases, legs["left"]).pelvis - middle
    for side, sign in SIDES.items():
        leg, joints = legs[side], body.leg(side)
        step = stride.step(phases - _LAGS[side], leg)
        hip, out = places[:, joints[0]] + shift, quat.about(quat.Y, sign * TOE_OUT)
        pole = quat.rotate(quat.about(quat.Y, sign * TOE_OUT / 3), quat.Z)
        knee, ankle, hinge = two_bone(hip, step.ankle * (sign, 1, 1), pole, leg.thigh, leg.shin)
        turns = [quat.facing(up, np.cross(hinge, up)) for up in (hip - knee, knee - ankle)]
        turns.append(quat.multiply(out, quat.about(quat.X, step.pitch)))
        if (toe := body.joints.get(f"{side}_toe")) is not None:
            joints.append(toe)
            turns.append(quat.multiply(out, quat.about(quat.X, step.pitch - step.bend)))
        for joint, turn in zip(joints, turns, strict=True):
            branch = skeleton.branch(joint)
            world[:, branch] = quat.multiply(turn[:, None], stance.rotations[branch])

    hips, translations = body.joints["hips"], upper.translations[frames]
    above = world[:, skeleton.parents[hips]] if hips else quat.IDENTITY
    translations[:, hips] += quat.rotate(quat.inverse(above), shift)
    return replace(
        upper,
        rotations=quat.continuous(skeleton.local(world)),
        translations=translations,
        frame_time=stride.seconds / FRAMES,
    )
