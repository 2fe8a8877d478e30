"""What no real body does: pass through itself, bend a hinge backwards, or jump between frames."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from ..motion import quaternions as quat
from ..motion.clip import Pose
from ..motion.skeleton.humanoid import SIDES, Humanoid, find_humanoid
from ..scene import Scene

_SCREEN, _MOST_MOMENTS = 60, 7200
# By how much each has to go beyond the reference's.
_DEEP = 0.04  # metres
_BACKWARDS = 15  # degrees
_JUMP = 0.03  # metres, beyond twice the reference's at about that time


def body_faults(scene: Scene, reference: Scene) -> Iterator[str]:
    """In words, those of its first actor that the reference does not have."""
    name, playback = scene.actors[0].name, reference.actors[0].playback
    body = find_humanoid(playback.clip.skeleton)
    times = np.arange(min(int(_SCREEN * scene.duration) + 1, _MOST_MOMENTS)) / _SCREEN
    new, old = (one.actors[0].pose(times - scene.key_time) for one in (scene, reference))

    depths, usual = (_depths(body, one.positions) for one in (new, old))
    pair = max(depths, key=lambda pair: depths[pair] - usual[pair])
    if depths[pair] - usual[pair] > _DEEP and not scene.actors[0].character.mesh.glows:
        yield f"the {name}'s {pair[0]} goes about {100 * depths[pair]:.0f} cm into the {pair[1]}"

    bends, usual_bends = (_backward_bends(body, playback.t_pose, one) for one in (new, old))
    hinge = max(bends, key=lambda hinge: bends[hinge] - usual_bends[hinge])
    if bends[hinge] - usual_bends[hinge] > _BACKWARDS:
        yield f"the {name}'s {hinge} bends {bends[hinge]:.0f}° backwards"

    if len(times) > 2:
        jumps, before = (jumps_of(body, one.positions) for one in (new, old))
        sudden = jumps - median_filter(jumps, (_SCREEN // 8, 1), mode="nearest")
        beyond = sudden - 2 * maximum_filter1d(before, _SCREEN // 5, axis=0)
        moment, joint = np.unravel_index(beyond.argmax(), beyond.shape)
        if beyond[moment, joint] > _JUMP:
            yield (
                f"the {name}'s {[*body.joints][joint].replace('_', ' ')} jumps by "
                f"{100 * jumps[moment, joint]:.0f} cm, {times[moment + 1]:.2f} s into the trial"
            )


def jumps_of(body: Humanoid, positions: np.ndarray) -> np.ndarray:
    """(frames - 2, main joints): the metres from where steady motion would have taken each."""
    return np.linalg.norm(np.diff(positions[:, [*body.joints.values()]], 2, axis=0), axis=2)


def _depths(body: Humanoid, positions: np.ndarray) -> dict[tuple[str, str], float]:
    """How far parts overlap at most, each taken as a row of balls of an adult's thickness."""
    at = {role: positions[:, joint] for role, joint in body.joints.items()}
    parts = {
        "trunk": (body.middle("hip", positions), body.middle("shoulder", positions), 0.1),
        "head": (at["head"], at["head"], 0.09),
    }
    for side in SIDES:
        elbow, hand, hip, knee, foot = (
            at[f"{side}_{role}"] for role in ("elbow", "hand", "hip", "knee", "foot")
        )
        parts[f"{side} forearm"] = elbow, hand + 0.4 * (hand - elbow), 0.03  # with its hand
        parts[f"{side} thigh"], parts[f"{side} shin"] = (hip, knee, 0.07), (knee, foot, 0.045)
    solid = ("trunk", "head", "left thigh", "right thigh")
    rows = {name: np.linspace(start, end, 10) for name, (start, end, _) in parts.items()}
    pairs = [*product(("left forearm", "right forearm"), solid), ("left shin", "right shin")]
    depths = {}
    for one, other in pairs:
        gaps = np.linalg.norm(rows[one][:, None] - rows[other], axis=-1)
        radii = parts[one][2] + parts[other][2]
        depths[one, other] = max(float(body.scale * radii - gaps.min()), 0)
    return depths


def _backward_bends(body: Humanoid, stance: Pose, frames: Pose) -> dict[str, float]:
    """The most degrees, of each elbow and knee."""
    limbs, bends = {("shoulder", "elbow", "hand"): -quat.Z, ("hip", "knee", "foot"): quat.Z}, {}
    for side, (roles, backwards) in product(SIDES, limbs.items()):
        root, middle, end = (body.joints[f"{side}_{role}"] for role in roles)
        upper = quat.multiply(frames.rotations[:, root], quat.inverse(stance.rotations[root]))
        lower = quat.unit(frames.positions[:, end] - frames.positions[:, middle])
        sine = (lower * quat.rotate(upper, backwards)).sum(axis=1).max()
        bends[f"{side} {roles[1]}"] = float(np.degrees(np.arcsin(np.clip(sine, 0, 1))))
    return bends
