"""Do the motion edits give their levels, and add nothing else? At the ends of a wide range."""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from limen.stimuli import Scene, SceneSettings, StimulusError
from limen.stimuli.edits import EDITS
from limen.stimuli.edits.motion import motion_of, times_shown
from limen.stimuli.measures.body import jumps_of
from limen.stimuli.motion.feet.contacts import is_whole, stances
from limen.stimuli.motion.feet.leg_ik import leg_joints
from limen.stimuli.motion.feet.soles import SkinnedPoints
from limen.stimuli.scenes import SCENES
from tests.helpers.builders import apply_edit

CASES = {
    "limb-amplitude, arms": ("limb-amplitude", {"part": "arms"}, (0.5, 1.5)),
    "limb-amplitude, torso": ("limb-amplitude", {"part": "torso"}, (0.5, 2)),
    "limb-amplitude, legs": ("limb-amplitude", {"part": "legs"}, (0.6, 1.3)),
    "band-gain": ("band-gain", {}, (0.5, 1.5)),
    "warp": ("warp", {"pose": {"hips": (1, 0, 0), "head": (0, 1, 0)}, "ease": 0.3}, (-20, 20)),
    "noise": ("noise", {}, (1, 5)),
    "foot-slide, forward": ("foot-slide", {}, (0, 0.1)),
    "foot-slide, backward": ("foot-slide", {"direction": "backward"}, (0, 0.1)),
    "foot-slide, left": ("foot-slide", {"direction": "left"}, (0, 0.1)),
    "speed": ("speed", {}, (0.5, 2)),
}
WALKS = [f"cmu/{subject:02}_01.bvh" for subject in (2, 5, 6, 7, 8, 12, 35)]
OTHERS = ["cmu/02_03.bvh", "cmu/09_01.bvh", "cmu/02_04.bvh"]  # a jog, a run and a jump
DIALECTS = {  # and the seconds that are shown: two files start by dropping out of a T-pose
    "asf_amc/35_01.amc": {},
    "dialects/blender_walk.bvh": {},
    "dialects/cm_root_offset_16_15.bvh": {"start": 0.15},
    "dialects/pymo_xyz_walk.bvh": {},
    "dialects/max_metres_131_01.bvh": {},
    "dialects/daz_05_20.bvh": {"start": 0.15},
    "dialects/neuron_6ch.bvh": {},
}
SCREEN = 60  # Hz
PATCH = 0.002  # metres above a sole's lowest vertex, within which others touch the floor too
NEAR = 0.001  # of the way from the neutral level to the last
LIMITS = {"read-back %": 1, "neutral mm": 0.001, "near mm": 2, "floor mm": 1}


def faults(scene: Scene) -> dict[str, np.ndarray]:
    """From every vertex of the feet, though the edits look only at the outermost."""
    actor = scene.actors[0]
    playback, clip = actor.playback, motion_of(actor).clip
    character, body, times = actor.character, motion_of(actor).feet.body, times_shown(actor)
    frames, slips, heights = actor.pose(times), [], []
    joints, bind, mesh = character.joints, character.bind, character.mesh
    for foot in leg_joints(body)[:, 2]:
        own = mesh.of_vertices(np.isin(joints[mesh.bones[:, 0]], body.skeleton.branch(foot)))
        bones = np.unique(own.bones)
        weights = (own.weights * (own.bones == bones[:, None, None])).sum(axis=2)
        skin = SkinnedPoints.of(own.vertices, joints[bones], weights, bind).points(frames)
        between = (skin[1:, :, 1:2] + skin[:-1, :, 1:2]) / 2
        touching = between < between.min(axis=1, keepdims=True) + PATCH
        slips.append(np.diff(skin[..., ::2], axis=0).mean(axis=1, where=touching))
        heights.append(skin[..., 1].min())
    # In the clip's own time, since a faster one takes longer strides from frame to frame.
    moments = times[0] + np.arange(int(SCREEN * (clip.end - clip.start))) / SCREEN / playback.rate
    knees, ankles = (frames.positions[:, leg_joints(body)[:, joint]] for joint in (1, 2))
    return {
        "slips": np.array(slips),
        "depth": np.maximum(-min(heights), 0),
        "jumps": jumps_of(body, actor.pose(moments).positions),
        "shins": np.linalg.norm(knees - ankles, axis=2),
    }


def gap(scene: Scene, other: Scene) -> float:
    """The most metres between a joint and itself, frame by frame."""
    new, old = (a.pose(times_shown(a)).positions for a in (scene.actors[0], other.actors[0]))
    return float(np.linalg.norm(new - old, axis=2).max())


def rows(settings: SceneSettings, cases: list[str]) -> Iterator[dict[str, object]]:
    plain = settings.build()
    stage = settings.stage([plain], 16 / 9)
    usual, contacts = faults(plain), motion_of(plain.actors[0]).contacts
    nearby = maximum_filter1d(usual["jumps"], SCREEN // 5, axis=0)

    runs = [(foot, run) for foot in range(2) for run in stances(contacts[foot])]
    steps = np.array([run.stop - run.start - 1 for _, run in runs])
    whole = np.array([is_whole(run, contacts.shape[1]) for _, run in runs])
    full = whole & (steps >= np.median(steps[whole]) / 2) if whole.any() else steps == steps.max()

    def slides(found: dict[str, np.ndarray]) -> np.ndarray:
        ways = [found["slips"][foot, run.start : run.stop - 1].sum(axis=0) for foot, run in runs]
        return np.linalg.norm(ways, axis=1)

    for case in cases:
        kind, keys, levels = CASES[case]
        edit = EDITS[kind](**keys)
        try:
            reference = apply_edit(edit, settings, edit.origin)
            near = apply_edit(edit, settings, edit.origin + NEAR * (levels[1] - edit.origin))
            # The reference of foot-slide is locked, so it differs from the capture on purpose.
            gaps = gap(reference, plain) * (kind != "foot-slide"), gap(near, reference)
            for level in levels:
                start = time.process_time()
                scene = apply_edit(edit, settings, level)
                seconds, found = time.process_time() - start, faults(scene)
                miss = max(abs(x - level) for x in edit.read_back(scene, reference).values())
                beyond = slides(found) - (level if kind == "foot-slide" else slides(usual))
                if kind == "foot-slide":  # too little is a miss too
                    beyond[full] = np.abs(beyond[full])
                yield {
                    "edit": case,
                    "level": level,
                    "read-back %": 100 * miss / max(abs(level), np.ptp(levels) / 10),
                    "neutral mm": 1000 * gaps[0],
                    "near mm": 1000 * gaps[1],
                    "slide mm": 1000 * max(beyond.max(), 0),
                    "floor mm": 1000 * max(found["depth"] - usual["depth"], 0),
                    "jump mm": 1000 * max((found["jumps"] - nearby).max(), 0),
                    "shin mm": 1000 * np.abs(found["shins"] - usual["shins"]).max(),
                    "warned": bool(
                        edit.comparison_warnings(stage.set(scene), stage.set(reference))
                    ),
                    "ms": 1000 * seconds,
                }
        except StimulusError as error:
            print(f"{case} is refused: {error}", flush=True)


def scenes(data: Path | None) -> Iterator[tuple[str, str, SceneSettings]]:
    yield "walks", "synthetic", SCENES["walk"].model_validate({"path": "across"})
    if not data:
        return
    groups = {"walks": WALKS, "runs and a jump": OTHERS, "other files": [*DIALECTS]}
    for group, names in groups.items():
        for name in names:
            for who in ("mannequin", data / "gltf" / "quaternius_male.glb"):
                keys = {"clip": {"file": data / name, **DIALECTS.get(name, {})}, "character": who}
                label = f"{name} {Path(who).stem}"
                yield group, label, SCENES["clip"].model_validate(keys)
                if name in WALKS:
                    cycle = SCENES["walk"].model_validate(keys | {"path": "across"})
                    yield group, f"{label} cycle", cycle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of cmu/, dialects/, gltf/ and asf_amc/"
    )
    parser.add_argument("--edit", default="", help="only the edits whose names hold this")
    parser.add_argument("--table", type=Path, help="a CSV file for every single result")
    given = parser.parse_args()
    cases = [case for case in CASES if given.edit in case]
    table = pd.DataFrame(
        {"motion": group, "scene": name} | row
        for group, name, settings in scenes(given.data)
        for row in rows(settings, cases)
    )
    if given.table:
        table.to_csv(given.table, index=False)
    worst = dict.fromkeys(table.columns[4:], "max") | {"warned": "sum", "ms": "median"}
    worst["level"] = "count"
    summary = table.groupby(["motion", "edit"], sort=False).agg(worst)
    print(summary.rename(columns={"level": "levels"}).round(2).to_string())
    print("The worst beyond the unedited motion's; the levels warned of; the median CPU time.")
    sys.exit(any(table[name].max() > most for name, most in LIMITS.items()))


if __name__ == "__main__":
    main()
