"""Detect self-intersection, joints that bend backwards, and jumps between frames."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from ..motion import quaternions as quat
from ..motion.clip import Pose
from ..motion.skeleton.humanoid import SIDES, Humanoid, find_humanoid
from ..scene import Scene

_RATE, _MAX_SAMPLES = 60, 7200
# A fault is reported when it exceeds the reference's by more than these.
_MAX_OVERLAP = 0.04  # metres
_MAX_HYPEREXTENSION = 15  # degrees
_MAX_JUMP = 0.03  # metres, beyond twice the reference's at about that time


def body_faults(scene: Scene, reference: Scene) -> Iterator[str]:
    """Describe the faults of the scene's first actor that the reference does not have."""
    name, playback = scene.actors[0].name, reference.actors[0].playback
    body = find_humanoid(playback.clip.skeleton)
    times = np.arange(min(int(_RATE * scene.duration) + 1, _MAX_SAMPLES)) / _RATE
    new, old = (one.actors[0].pose(times - scene.key_time) for one in (scene, reference))

    depths, usual = (_depths(body, one.positions) for one in (new, old))
    pair = max(depths, key=lambda pair: depths[pair] - usual[pair])
    if depths[pair] - usual[pair] > _MAX_OVERLAP and not scene.actors[0].character.mesh.glows:
        yield f"the {name}'s {pair[0]} goes about {100 * depths[pair]:.0f} cm into the {pair[1]}"

    bends, usual_bends = (_backward_bends(body, playback.t_pose, one) for one in (new, old))
    hinge = max(bends, key=lambda hinge: bends[hinge] - usual_bends[hinge])
    if bends[hinge] - usual_bends[hinge] > _MAX_HYPEREXTENSION:
        yield f"the {name}'s {hinge} bends {bends[hinge]:.0f}° backwards"

    if len(times) > 2:
        jumps, before = (jumps_of(body, one.positions) for one in (new, old))
        sudden = jumps - median_filter(jumps, (_RATE // 8, 1), mode="nearest")
        beyond = sudden - 2 * maximum_filter1d(before, _RATE // 5, axis=0)
        moment, joint = np.unravel_index(beyond.argmax(), beyond.shape)
        if beyond[moment, joint] > _MAX_JUMP:
            yield (
                f"the {name}'s {[*body.joints][joint].replace('_', ' ')} jumps by "
                f"{100 * jumps[moment, joint]:.0f} cm, {times[moment + 1]:.2f} s into the trial"
            )


def jumps_of(body: Humanoid, positions: np.ndarray) -> np.ndarray:
    """Return each main joint's second difference in metres, as (frames - 2, joints)."""
    return np.linalg.norm(np.diff(positions[:, [*body.joints.values()]], 2, axis=0), axis=2)


def _depths(body: Humanoid, positions: np.ndarray) -> dict[tuple[str, str], float]:
    """Return the greatest overlap of pairs of parts, each a row of spheres of adult thickness."""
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
    """Return the greatest backward bend of each elbow and knee, in degrees."""
    limbs, bends = {("shoulder", "elbow", "hand"): -quat.Z, ("hip", "knee", "foot"): quat.Z}, {}
    for side, (roles, backwards) in product(SIDES, limbs.items()):
        root, middle, end = (body.joints[f"{side}_{role}"] for role in roles)
        upper = quat.multiply(frames.rotations[:, root], quat.inverse(stance.rotations[root]))
        lower = quat.unit(frames.positions[:, end] - frames.positions[:, middle])
        sine = (lower * quat.rotate(upper, backwards)).sum(axis=1).max()
        bends[f"{side} {roles[1]}"] = float(np.degrees(np.arcsin(np.clip(sine, 0, 1))))
    return bends
