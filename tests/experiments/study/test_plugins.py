import hashlib
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.analysis import fit
from limen.experiments import StudyError, check_study, load_study
from limen.runner import SessionError, rebuild_sessions, replay, run_session
from limen.stimuli import EDITS, SCENES, bend, joint_index, load_clip
from limen.stimuli.motion.skeleton.t_pose import t_pose

HEAD = """from dataclasses import replace
from pathlib import Path
import numpy as np
from limen.stimuli import Clip, Scene, SceneSettings, bend, edit
"""
MARK = '@edit("mine", unit="m", neutral=0, limits=(0, 10){})\n'
LIFT = """def mine(clip: Clip, level: float) -> Clip:
    clip.translations[:, 0, 1] += level
    return clip
"""
ACROSS = '{ kind = "walk", path = "across" }'


@pytest.fixture
def study(tmp_path):
    np.random.seed(0)  # noqa: NPY002 (it is what a plugin with no seed draws from)

    def write(function, *, options="", scene=ACROSS, edit='"mine"', strongest=0.02):
        (tmp_path / "mine.py").write_text(HEAD + MARK.format(options) + function)
        (path := tmp_path / "s.toml").write_text(
            f'name = "s"\nplugins = ["mine.py"]\n[[condition]]\nname = "c"\nscene = {scene}\n'
            f"edit = {edit}\nrange = [0, {strongest}]\n"
        )
        return path

    return write


def of_clip(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"def mine(clip: Clip, level: float) -> Clip:\n{body}"


@pytest.mark.slow
def test_it_runs_is_hashed_and_replayed_and_a_fit_never_runs_it(study, tmp_path):
    path = study(LIFT + f"Path({str(tmp_path / 'ran')!r}).touch()")
    session = run_session(path, "S", data=tmp_path / "data", observer="expected", seed=1)
    start = json.loads((session.folder / "journal.jsonl").read_text().splitlines()[0])
    digest = hashlib.sha256((tmp_path / "mine.py").read_bytes()).hexdigest()
    assert start["inputs"] == {"mine.py": f"sha256:{digest}"}

    (tmp_path / "ran").unlink()
    assert fit(session.folder)[0].pse == pytest.approx(0.01, abs=0.003)
    assert not (tmp_path / "ran").exists()

    with pytest.raises(SessionError, match=r"plugin mine\.py\. Give --study"):
        replay(session.folder, 1, out=tmp_path / "unasked.csv")
    (session.folder / "trials.csv").unlink()
    rebuild_sessions(session.folder)
    assert not (tmp_path / "ran").exists()

    trials, heights = pd.read_csv(session.folder / "trials.csv"), []
    for row in (trials.level.idxmin(), trials.level.idxmax()):
        out = tmp_path / f"{row}.csv"
        replay(session.folder, int(trials.trial[row]), fps=5, out=out, study=path)
        heights.append(pd.read_csv(tmp_path / f"{row}.csv").y.mean())
    assert np.diff(heights)[0] == pytest.approx(np.ptp(trials.level), abs=1e-4)

    study(LIFT)
    with pytest.raises(SessionError, match=r"plugin mine\.py.*as it was then"):
        replay(session.folder, 1, out=tmp_path / "again.csv", study=path)


def test_a_plugin_serves_only_the_study_that_names_it_and_may_be_edited_between_loads(study):
    first = load_study(study(LIFT)).conditions[0]
    second = load_study(path := study(LIFT.replace("+=", "-="))).conditions[0]
    hips = [c.scene(0.02).tracks([0])["walker", "hips"][0, 1] for c in (first, second)]
    assert hips[0] - hips[1] == pytest.approx(0.04)
    assert "mine" not in EDITS
    path.write_text(path.read_text().replace('plugins = ["mine.py"]', ""))
    with pytest.raises(StudyError, match="'mine' is not known"):
        load_study(path)


@pytest.mark.parametrize("path", ["Path", "Path | None = None"])
def test_arguments_are_checked_keys_and_a_path_is_an_input(study, tmp_path, path):
    function = LIFT.replace("float)", f"float, table: {path}, gain: int = 1)")
    (tmp_path / "t.txt").touch()
    loaded = load_study(study(function, edit='{ kind = "mine", table = "t.txt" }'))
    assert [*loaded.files()] == ["mine.py", "t.txt"]
    assert loaded.as_table()["condition"][0]["edit"]["table"] == "t.txt"
    with pytest.raises(StudyError, match="Did you mean 'gain'"):
        load_study(study(function, edit='{ kind = "mine", table = "t.txt", gian = 2 }'))


STAGED = """def mine(scene: Scene, level: float) -> Scene:
    return replace(scene, light=replace(scene.light, ambient=1 + 30 * level))
"""
SHARED = """def mine(scene: Scene, level: float) -> Scene:
    scene.actors[0].playback.clip.translations[:, 0, 1] += level
    return scene
"""


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("def mine(clip: Clip level):\n    pass", "", r"mine.py, line 6: this is not valid Python"),
        (LIFT + "import helpers", "", r"line 9: .*'helpers'. Install it"),
        ("def mine(clip, level):\n    return clip", "", r"line 5: .*def mine\(clip: Clip"),
        (LIFT.replace("float)", "float, gain=1)"), "", "give mine's `gain` a type"),
        (LIFT.replace("float)", "float, unit: str)"), "", "limen uses the name `unit`"),
        (LIFT + MARK.format("") + LIFT, "", "the name 'mine' is taken"),
        (of_clip("1 / level", "return clip"), "", "line 7 at level 0: ZeroDivisionError"),
        (of_clip("pass"), "", "has to return the new Clip, not NoneType"),
        (of_clip("return bend(clip, 'haed')"), "", "line 7 .*Did you mean 'head'"),
        (of_clip("return bend(clip, 'head', x=np.nan)"), "", "line [57]"),
        (of_clip("clip.translations[3] = np.nan", "return clip"), "", "finite numbers"),
        (LIFT.replace("level\n", "level * np.random.rand()\n"), "", "another stimulus each time"),
        (LIFT, ", read_back=lambda new, old: 1.0", r"reads back as .*1\.0000"),
        (STAGED, "", "changes `light`.*staged=True"),
    ],
)
def test_a_mistake_in_it_is_named_with_its_place(study, function, options, message):
    with pytest.raises(StudyError, match=message):
        check_study(load_study(study(function, options=options)))


def test_changing_the_shared_scene_in_place_is_refused(study):
    scene = '{ kind = "walk", speed = 1.23 }'  # its own, as this spoils it
    with pytest.raises(StudyError, match="copy a scene's arrays"):
        check_study(load_study(study(SHARED, scene=scene)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "strongest", "warning"),
    [
        (LIFT, 0.02, None),
        (LIFT, 0.1, "feet are 10 cm above the floor"),
        (LIFT, 5, "walker is partly out of view for 100%"),
        (LIFT, 1e-7, "levels 0 and 1e-07 look the same"),
        (LIFT.replace("+= level", "+= level + 0.01"), 0.02, "the reference is edited too"),
        (of_clip("return bend(clip, 'left_knee', x=9 * level)"), 5, "feet slide"),
    ],
)
@pytest.mark.usefixtures("renderer")
def test_unintended_cues_are_warned_of(study, function, strongest, warning):
    found = check_study(load_study(study(function, strongest=strongest))).warnings
    assert any(warning in one for one in found) if warning else not found


def test_an_edit_is_found_to_be_random_even_if_two_draws_fall_close(study):
    close = LIFT.replace("level\n", "level * (1 + 0.002 * np.random.rand())\n")
    with pytest.raises(StudyError, match="another stimulus each time"):
        check_study(study(close))


@pytest.mark.slow
def test_a_turn_that_moves_no_joint_is_measured_and_has_to_be_the_same_each_time(study):
    turn = of_clip('return bend(clip, "head", y=level)')
    (line,) = (x for x in check_study(study(turn, strongest=10)).conditions["c"] if "l 10 r" in x)
    # The chord of 10°, at 10 cm from the joint.
    assert float(line.split()[-1]) == pytest.approx(0.2 * np.sin(np.radians(5)), abs=1e-3)
    with pytest.raises(StudyError, match="another stimulus each time"):
        check_study(study(turn.replace("y=level", "y=level * np.random.rand()"), strongest=10))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scene", "file", "fastest"),
    [({"kind": "clip"}, "09_01", 1.5), ({"kind": "walk", "path": "across"}, "35_01", 2)],
)
def test_captured_feet_do_not_slide_for_being_faster(shared_data, scene, file, fastest):
    scene = scene | {"clip": shared_data / f"motion/cmu/{file}.bvh"}
    faster = {"name": "c", "scene": scene, "edit": "speed", "range": [1, fastest]}
    assert not check_study({"name": "s", "condition": [faster]}).warnings


@pytest.mark.slow
def test_a_clip_that_gets_longer_is_a_cue(study):
    slower = of_clip("return replace(clip, frame_time=clip.frame_time * (1 + level))")
    found = check_study(load_study(study(slower, scene='"throw"', strongest=0.2))).warnings
    assert any("longer than the reference's" in one for one in found)


@pytest.mark.slow
def test_a_staged_edit_varies_the_light_and_a_settings_edit_builds_anew(study, renderer):
    loaded = load_study(study(STAGED, options=", staged=True"))
    assert not check_study(loaded).warnings
    dim, bright = (renderer.image(loaded.conditions[0].scene(x), 1, (160, 90)) for x in (0, 0.02))
    assert (bright >= dim).all() and bright.sum() > dim.sum()

    faster = """def mine(settings: SceneSettings, level: float) -> SceneSettings:
    return settings.model_copy(update={"speed": 1 + level})"""
    scene = load_study(study(faster, strongest=0.5)).conditions[0].scene(0.5)
    (actor,) = scene.actors
    start, end = scene.tracks([0, actor.playback.period])["walker", "hips"]
    assert np.linalg.norm(end - start) / actor.playback.period == pytest.approx(1.5, rel=1e-3)


@pytest.mark.slow
def test_an_installed_package_brings_its_edit_and_a_broken_one_only_warns(study, tmp_path):
    path, site = study(LIFT), tmp_path / "site"
    path.write_text(path.read_text().replace('plugins = ["mine.py"]', ""))
    (info := site / "my_lab-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-lab\nVersion: 1.2\n")
    (info / "top_level.txt").write_text("mine\n")
    (info / "entry_points.txt").write_text("[limen.plugins]\nbroken = gone\nmine = mine\n")
    source = (tmp_path / "mine.py").rename(site / "mine.py")
    code = "import sys, limen.experiments as e; print(e.load_study(sys.argv[1]).as_table()['code'])"
    done = subprocess.run(
        [sys.executable, "-c", code, path],
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert f"my-lab 1.2, sha256:{hashlib.sha256(source.read_bytes()).hexdigest()}" in done.stdout
    assert "The installed plugin gone did not load" in done.stderr


@given(st.floats(-60, 60))
def test_bend_turns_the_head_by_its_angle_and_nothing_below(degrees):
    clip = SCENES["walk"]().build().actors[0].playback.clip
    head, bent = joint_index(clip, "head"), bend(clip, "head", y=degrees)
    cosine = np.abs((bent.frames.rotations * clip.frames.rotations).sum(axis=2))
    np.testing.assert_allclose(cosine[:, head], np.cos(np.radians(degrees) / 2), atol=1e-9)
    np.testing.assert_allclose(np.delete(cosine, clip.skeleton.branch(head), axis=1), 1, atol=1e-9)


@pytest.mark.parametrize("file", ["cmu/124_01.bvh", "gltf/CesiumMan.glb"])
@pytest.mark.parametrize(("axis", "way"), [("x", (0, 0, 1)), ("z", (-1, 0, 0))])
def test_bend_bows_and_leans_alike_on_any_skeleton(shared_data, file, axis, way):
    clip = load_clip(shared_data / "motion" / file)
    chest, head = joint_index(clip, "chest"), joint_index(clip, "head")
    moved = (bend(clip, "chest", **{axis: 2}).frames.positions - clip.frames.positions)[5, head]
    posed = Rotation.from_quat(clip.frames.rotations[5, chest])
    upright = Rotation.from_quat(t_pose(clip).rotations[chest]) * posed.inv()
    assert upright.apply(moved / np.linalg.norm(moved)) @ way > 0.9
