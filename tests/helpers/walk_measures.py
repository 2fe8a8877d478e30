"""Measure a walk: the slide of the soles, the joints' angles, symmetry, and the loop's seam."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from limen.stimuli import load_clip
from limen.stimuli.characters.colours import parts_of
from limen.stimuli.motion.actions.gait_cycle import find_gait_cycle
from limen.stimuli.motion.clip import Pose
from limen.stimuli.motion.skeleton.humanoid import SIDES, find_humanoid
from limen.stimuli.motion.skeleton.retarget import soles
from limen.stimuli.motion.skeleton.t_pose import t_pose
from limen.stimuli.scene import Actor
from limen.stimuli.scenes.walk import Walk
from tests.helpers.builders import walker

TOUCHING = 0.001  # metres above the floor
CMU_WALKS = ("02_01", "05_01", "06_01", "07_01", "08_01", "12_01", "35_01")


def skin(actor: Actor, times: np.ndarray, part: str) -> np.ndarray:
    """Return the vertices of a body part as they are drawn: (times, vertices, 3)."""
    mesh = actor.character.mesh.of_vertices(parts_of(actor.character)[part])
    return np.array([mesh.skinned(actor.palette(np.array(time))) for time in times])


def footing(actor: Actor) -> dict[str, float]:
    """Measure the feet over one cycle.

    `slide` is the longest path of any vertex while it touches the floor, and `sunk` the depth of
    the deepest, in metres. `stance` is the share of the cycle that the left foot is down.
    """
    feet = skin(actor, np.linspace(0, actor.playback.period, 251), "feet")
    down = feet[..., 1] < TOUCHING
    moves = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=2) * (down[1:] & down[:-1])
    left = feet[..., 0].mean(axis=0) > 0
    return {
        "slide": moves.sum(axis=0).max(),
        "sunk": max(-feet[..., 1].min(), 0),
        "stance": down[1:, left].any(axis=1).mean(),
    }


def asymmetry(actor: Actor) -> tuple[float, float]:
    """Return the most metres from a joint, and a vertex, to the mirror image half a cycle later."""
    actor = replace(actor, route=None)
    times = np.add.outer((0.03, 0.21, 0.4), (0, actor.playback.period / 2))
    joints, vertices = (
        max(KDTree(now).query(later * (-1, 1, 1))[0].max() for now, later in pairs)
        for pairs in (actor.pose(times).positions, [skin(actor, pair, "all") for pair in times])
    )
    return joints, vertices


def angles(actor: Actor) -> dict[str, np.ndarray]:
    """Return the left leg's angles from the side, in degrees, at each per cent of the cycle."""
    clip = actor.playback.clip
    body, pose = (
        find_humanoid(clip.skeleton),
        actor.pose(np.arange(100) / 100 * actor.playback.period),
    )
    hip, knee, ankle, toe = (
        pose.positions[:, body.joints[f"left_{part}"]] for part in ("hip", "knee", "foot", "toe")
    )
    thigh, shin, foot = (
        np.degrees(np.unwrap(np.arctan2(bone[:, 2], -bone[:, 1])))
        for bone in (knee - hip, ankle - knee, toe - ankle)
    )
    flat = foot[20]
    return {"thigh": thigh, "knee": thigh - shin, "ankle": foot - flat - shin}


def landmarks(actor: Actor) -> dict[str, float]:
    """Return the usual figures of gait analysis: angles in degrees, and the hips' movement."""
    thigh, knee, ankle = angles(actor).values()
    hips = actor.pose(np.linspace(0, actor.playback.period, 100)).positions
    hips = find_humanoid(actor.playback.clip.skeleton).middle("hip", hips)
    return {
        "thigh forward": thigh.max(),
        "thigh back": -thigh.min(),
        "knee at strike": knee[0],
        "knee loaded": knee[:30].max(),
        "knee at toe-off": knee[62],
        "knee in swing": knee.max(),
        "ankle up": ankle.max(),
        "ankle down": -ankle.min(),
        "rise, mm": 1000 * np.ptp(hips[:, 1]),
        "sway, mm": 1000 * np.ptp(hips[:, 0]),
    }


def creep(path: Path) -> tuple[float, float]:
    """Return the metres that a planted sole moves in a captured stride, and once it is looped.

    Each is for a sole's stillest point in its stillest half cycle, as the mean of both feet.
    """
    actor, cycle = walker(clip=path), find_gait_cycle(load_clip(path)).clip
    body, stance = find_humanoid(cycle.skeleton), t_pose(cycle)

    def way(pose: Pose) -> float:
        points = np.stack([soles(body, stance, pose, side) for side in SIDES])[..., ::2]
        moves = np.sort(np.linalg.norm(np.diff(points, axis=2), axis=3).min(axis=1))
        return float(moves[:, : moves.shape[1] // 2].sum(axis=1).mean())

    return way(cycle.frames), way(actor.pose(actor.playback.clip.times))


def jolts(path: Path) -> tuple[float, float]:
    """Return the main joints' greatest mean acceleration (m/s²) in the stride, and in its loop."""
    loop, cycle = walker(clip=path).playback, find_gait_cycle(load_clip(path)).clip
    joints, step = list(find_humanoid(cycle.skeleton).joints.values()), cycle.frame_time

    def greatest(pose: Pose) -> float:
        places = pose.positions[:, joints]
        changes = (places[4:] - 2 * places[2:-2] + places[:-4]) / (2 * step) ** 2
        return float(np.linalg.norm(changes, axis=2).mean(axis=1).max())

    return greatest(cycle.frames), greatest(
        loop.pose(np.arange(-5, len(cycle.rotations) + 5) * step)
    )


def labelled_walks(data: Path) -> list[dict[str, object]]:
    """Return the real walks, each labelled with its measured speed in metres per second."""
    files = [data / "cmu" / f"{name}.bvh" for name in CMU_WALKS]
    return [
        {"file": file, "label": Walk.model_validate({"clip": file}).walker.speed} for file in files
    ]
