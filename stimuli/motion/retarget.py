"""Puts one body's motion on another's skeleton.

Both are first put in the standard T-pose. Each part of the new body then turns from there as the
old one's does, so that rest poses and joint axes drop out, and limbs point the same way.
"""

import re
from dataclasses import replace

import numpy as np

from . import quaternions as quat
from .clip import Clip, Pose, Skeleton
from .footing import plant_feet
from .humanoid import LIMBS, SIDES, WRUNG, Humanoid, find_humanoid
from .ik import reach
from .t_pose import PALM, t_pose

_CURL = np.radians(28)  # of each finger joint, in a loosely cupped hand
_HANDS_MEET = 0.33  # metres between an adult's wrists

Turns = dict[int, np.ndarray]  # by joint: its (frames, 4) world turn away from the T-pose


def retarget(clip: Clip, skeleton: Skeleton, stance: Pose) -> Clip:
    """`stance` is the new skeleton's T-pose, with its soles on the floor."""
    source, target = _Source(clip), find_humanoid(skeleton)
    turns = _trunk(source, target, stance)
    for side in SIDES:
        turns |= _limbs(source, target, side)
        turns |= _fingers(source, target, stance, side, turns[target.joints[f"{side}_hand"]])
    world = np.tile(quat.IDENTITY, (len(clip.rotations), len(skeleton.names), 1))
    for joint, parent in enumerate(skeleton.parents):
        world[:, joint] = turns.get(joint, world[:, max(parent, 0)])
    world = quat.multiply(world, stance.rotations)

    translations = np.tile(skeleton.offsets, (len(world), 1, 1))
    posed = skeleton.forward(skeleton.local(world), translations)
    world = _space_hands(source, target, stance, posed, clip.frame_time)
    size = target.leg_length / source.body.leg_length
    shift = size * source.body.middle("hip", clip.frames.positions)
    shift -= target.middle("hip", posed.positions)
    world, lift = plant_feet(clip, target, stance, Pose(world, posed.positions + shift[:, None]))
    shift[:, 1] += lift
    # Joints above the hips stay where they are, as a rig's root does.
    hips = target.joints["hips"]
    above = world[:, skeleton.parents[hips]] if hips else quat.IDENTITY
    translations[:, hips] += quat.rotate(quat.inverse(above), shift)
    rotations = skeleton.local(world)
    return replace(clip, skeleton=skeleton, rotations=rotations, translations=translations)


class _Source:
    def __init__(self, clip: Clip) -> None:
        self.body, self.stance, self.frames = (
            find_humanoid(clip.skeleton),
            t_pose(clip),
            clip.frames,
        )
        self._into_t_pose = quat.inverse(self.stance.rotations)
        # A pelvis that stays turned half round is a sensor's fault, and would wring the skin.
        pelvis, chest = self.body.meeting("left_hip", "right_hip"), self.body.joints["chest"]
        waist = quat.multiply(quat.inverse(self.turn(pelvis)), self.turn(chest))
        if abs(twist := float(np.median(quat.twist(waist, quat.Y)))) > np.radians(WRUNG):
            self._into_t_pose[pelvis] = quat.multiply(
                self._into_t_pose[pelvis], quat.about(quat.Y, twist)
            )

    def turn(self, joint: int) -> np.ndarray:
        return quat.multiply(self.frames.rotations[:, joint], self._into_t_pose[joint])

    def along(self, chain: list[int], place: float) -> np.ndarray:
        """The turn at a fractional index into a chain of joints."""
        first = min(int(place), len(chain) - 1)
        after = chain[min(first + 1, len(chain) - 1)]
        return quat.mix(self.turn(chain[first]), self.turn(after), place - first)


def _chain(body: Humanoid, start: str, end: str) -> list[int]:
    lineage = body.skeleton.lineage(body.joints[end])
    return lineage[lineage.index(body.joints[start]) :]


def _spine(body: Humanoid, stance: Pose) -> tuple[list[int], np.ndarray]:
    """The pelvis and the joints up to the chest, and how far up the trunk each bone's middle is."""
    chain = [body.meeting("left_hip", "right_hip"), *body.spine[1:]]
    bottom, top = (body.middle(part, stance.positions)[1] for part in ("hip", "shoulder"))
    ends = (np.array([bottom, *stance.positions[chain[1:], 1], top]) - bottom) / (top - bottom)
    return chain, np.maximum.accumulate((ends[:-1] + ends[1:]) / 2)


def _trunk(source: _Source, target: Humanoid, stance: Pose) -> Turns:
    """The bend of the spine and the neck is shared out, however many bones each rig has there."""
    (old, old_heights), (new, heights) = _spine(source.body, source.stance), _spine(target, stance)
    places = np.interp(heights, old_heights, np.arange(len(old)))
    places[-1], places[0] = len(old) - 1, 0
    turns = {joint: source.along(old, place) for joint, place in zip(new, places, strict=True)}
    turns[target.joints["hips"]] = turns[new[0]]
    old, new = (_chain(body, "chest", "head") for body in (source.body, target))
    places = np.linspace(0, len(old) - 1, len(new))
    return turns | {j: source.along(old, p) for j, p in zip(new[1:], places[1:], strict=True)}


def _limbs(source: _Source, target: Humanoid, side: str) -> Turns:
    old = {role.removeprefix(f"{side}_"): joint for role, joint in source.body.joints.items()}
    new = {role.removeprefix(f"{side}_"): joint for role, joint in target.joints.items()}
    turns = {part: source.turn(old[part]) for limb in LIMBS for part in limb}
    outwards, positions = SIDES[side] * quat.X, source.frames.positions
    # A rig may bend or slide its limbs at other joints than these, too.
    for limb, direction in zip(LIMBS, (outwards, -quat.Y), strict=True):
        for start, end in (limb[:2], limb[1:]):
            bone = positions[:, old[end]] - positions[:, old[start]]
            swing = quat.between(quat.rotate(turns[start], direction), bone)
            turns[start] = quat.multiply(swing, turns[start])
    # Half of the wrist's twist goes to the forearm, or the skin there would be wrung.
    wrist = quat.continuous(quat.multiply(quat.inverse(turns["elbow"]), turns["hand"]))
    wrist *= np.copysign(1, wrist[:, 3].mean())
    half = quat.about(quat.X, np.arctan2(wrist[:, 0], np.maximum(wrist[:, 3], 0.2)))
    turns["elbow"] = quat.multiply(turns["elbow"], half)

    collar = source.turn(source.body.skeleton.parents[old["shoulder"]])
    collars = dict.fromkeys(_chain(target, "chest", f"{side}_shoulder")[1:-1], collar)
    return collars | {new[part]: turn for part, turn in turns.items()}


def _space_hands(
    source: _Source, target: Humanoid, stance: Pose, frames: Pose, frame_time: float
) -> np.ndarray:
    """World rotations with which hands that come together do so as the performer's.

    Between narrower shoulders, parallel arms would cross.
    """
    old, new = (
        pose.positions[:, body.joints["left_hand"]] - pose.positions[:, body.joints["right_hand"]]
        for body, pose in ((source.body, source.frames), (target, frames))
    )
    arm, old_arm = (
        b.length("left_shoulder", "left_elbow", "left_hand") for b in (target, source.body)
    )
    apart = np.linalg.norm(old, axis=1, keepdims=True) / source.body.scale
    shift = (old * arm / old_arm - new) / 2
    shift *= np.exp(-((apart / _HANDS_MEET) ** 4))
    shift /= np.hypot(1, np.linalg.norm(shift, axis=1, keepdims=True) / (0.11 * arm))
    for side, sign in SIDES.items():
        limb = [target.joints[f"{side}_{part}"] for part in LIMBS[0]]
        upper = quat.multiply(frames.rotations[:, limb[0]], quat.inverse(stance.rotations[limb[0]]))
        goal, back = frames.positions[:, limb[2]] + sign * shift, quat.rotate(upper, -quat.Z)
        frames = replace(
            frames, rotations=reach(target.skeleton, frames, limb, goal, back, frame_time)
        )
    return frames.rotations


def _fingers(source: _Source, target: Humanoid, stance: Pose, side: str, hand: np.ndarray) -> Turns:
    """Loosely cupped: captures seldom record fingers. The built-in rig opens them."""
    names, opening = source.body.skeleton.names, f"{side}_fingers"
    palm = source.turn(names.index(opening)) if opening in names else hand
    skeleton, wrist = target.skeleton, target.joints[f"{side}_hand"]
    bends, turns = {wrist: 0}, {}
    children = {skeleton.parents[joint]: joint for joint in skeleton.branch(wrist)}
    for joint in skeleton.branch(wrist)[1:]:
        parent = skeleton.parents[joint]
        out = abs(stance.positions[joint, 0] - stance.positions[wrist, 0])
        thumb = re.search("thumb|finger1-", skeleton.names[joint].lower())
        bends[joint] = bends[parent] + (out > PALM * target.scale and not thumb)
        if bends[joint]:
            curl = quat.about(quat.Z, -SIDES[side] * _CURL * bends[joint])
            # From straight and together, however the character was modelled.
            start, end = (joint, children[joint]) if joint in children else (parent, joint)
            bone = stance.positions[end] - stance.positions[start]
            straight = quat.between(bone, SIDES[side] * quat.X)
            turns[joint] = quat.multiply(palm, quat.multiply(curl, straight))
    return turns
