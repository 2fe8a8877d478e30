"""Measures the walks: the slide of the soles, the joints' angles, symmetry, and the seam.

python benchmarks/walks.py [FOLDER OF MOTION DATA]
"""

import sys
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

TOUCHING = 0.001  # metres above the floor
GLTF = ("CesiumMan", "RiggedFigure", "quaternius_male", "quaternius_female")
CMU_WALKS = ("02_01", "05_01", "06_01", "07_01", "08_01", "12_01", "35_01")
OTHER_WALKS = ("pymo_xyz_walk", "blender_walk", "cm_root_offset_16_15")


def walker(**settings: object) -> Actor:
    """Going along +Z."""
    return Walk.model_validate({"path": "towards", **settings}).build().actors[0]


def skin(actor: Actor, times: np.ndarray, part: str) -> np.ndarray:
    """(times, vertices, 3), as drawn."""
    mesh = actor.character.mesh.of_vertices(parts_of(actor.character)[part])
    return np.array([mesh.skinned(actor.palette(np.array(time))) for time in times])


def footing(actor: Actor) -> dict[str, float]:
    """Metres: the longest way of any vertex while it touches the floor, and the deepest vertex."""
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
    """Metres from any joint, and any vertex, to the mirror image of half a cycle later."""
    actor = replace(actor, route=None)
    times = np.add.outer((0.03, 0.21, 0.4), (0, actor.playback.period / 2))
    joints, vertices = (
        max(KDTree(now).query(later * (-1, 1, 1))[0].max() for now, later in pairs)
        for pairs in (actor.pose(times).positions, [skin(actor, pair, "all") for pair in times])
    )
    return joints, vertices


def angles(actor: Actor) -> dict[str, np.ndarray]:
    """Degrees of the left leg from the side, at each per cent of the cycle."""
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
    """Metres that the stillest point of a sole moves in its stillest half cycle; before and after.

    Each is the mean of both feet.
    """
    actor, cycle = walker(clip=path), find_gait_cycle(load_clip(path)).clip
    body, stance = find_humanoid(cycle.skeleton), t_pose(cycle)

    def way(pose: Pose) -> float:
        points = np.stack([soles(body, stance, pose, side) for side in SIDES])[..., ::2]
        moves = np.sort(np.linalg.norm(np.diff(points, axis=2), axis=3).min(axis=1))
        return float(moves[:, : moves.shape[1] // 2].sum(axis=1).mean())

    return way(cycle.frames), way(actor.pose(actor.playback.clip.times))


def jolts(path: Path) -> tuple[float, float]:
    """The main joints' greatest mean acceleration in m/s²: in the stride, and round its loop."""
    loop, cycle = walker(clip=path).playback, find_gait_cycle(load_clip(path)).clip
    joints, step = list(find_humanoid(cycle.skeleton).joints.values()), cycle.frame_time

    def greatest(pose: Pose) -> float:
        places = pose.positions[:, joints]
        changes = (places[4:] - 2 * places[2:-2] + places[:-4]) / (2 * step) ** 2
        return float(np.linalg.norm(changes, axis=2).mean(axis=1).max())

    return greatest(cycle.frames), greatest(
        loop.pose(np.arange(-5, len(cycle.rotations) + 5) * step)
    )


def main(data: Path) -> None:
    print("synthetic walk: worst of the usual pace, 0.7 m/s and 1.6 m/s")
    for name in ("mannequin", "man", "woman", *(data / "gltf" / f"{name}.glb" for name in GLTF)):
        actors = [walker(character=name, speed=speed) for speed in (None, 0.7, 1.6)]
        found = [footing(actor) for actor in actors]
        joints, mesh = np.multiply(1000, asymmetry(actors[0]))
        slide, sunk = (1000 * max(each[key] for each in found) for key in ("slide", "sunk"))
        print(
            f"  {Path(name).name:22} slide {slide:4.1f} mm, sunk {sunk:3.1f} mm, stance "
            f"{found[0]['stance']:.0%}, asymmetry of joints {joints:.2f} mm, of skin {mesh:.2f} mm"
        )
    captured = [data / "cmu" / f"{take}.bvh" for take in CMU_WALKS]
    theirs = [landmarks(walker(clip=path)) for path in captured]
    print(f"{'degrees':17} synthetic  {len(theirs)} captured walks")
    for name, value in landmarks(walker()).items():
        values = [each[name] for each in theirs]
        print(f"  {name:15} {value:5.0f}      {min(values):.0f} to {max(values):.0f}")
    print("captured walks: the stride as it was, then looped")
    for path in (*captured, *(data / "dialects" / f"{name}.bvh" for name in OTHER_WALKS)):
        print(
            "  {:24} creep {:4.1f} -> {:4.1f} mm, acceleration {:4.1f} -> {:4.1f} m/s²".format(
                path.name, *(1000 * way for way in creep(path)), *jolts(path)
            )
        )


if __name__ == "__main__":
    usual = Path(__file__).resolve().parents[2] / "shared" / "data" / "motion"
    main(Path(sys.argv[1]) if sys.argv[1:] else usual)
