import csv
from dataclasses import replace

import bvhio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from limen.stimuli import StimulusError, load_clip
from limen.stimuli.edits.speed import Speed
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.formats.bvh_writer import write_bvh
from limen.stimuli.motion.processing.close_loop import shifted
from limen.stimuli.motion.processing.transforms import repeated, rolled
from limen.stimuli.render.export import write_scene
from limen.stimuli.scene import Scene
from limen.stimuli.scenes.walk import Walk
from tests.helpers.builders import apply_edit, walker
from tests.helpers.walk_measures import asymmetry, creep, footing, jolts, landmarks, skin


def staged(aspect=16 / 9, **given):
    walk = Walk(**given)
    stage = walk.stage([walk.build()], aspect)
    return stage.set(walk.build()), stage.warnings


def pace(actor):
    """Speed and stride, from where the left foot is put down and when."""
    times = np.arange(0, 3.2 * actor.playback.period, 0.001)
    tracks = Scene((actor,)).tracks(times)
    foot = tracks["walker", "left_foot"][:, 2]
    lead = foot - tracks["walker", "right_foot"][:, 2]
    first, _, last = np.flatnonzero((lead[:-1] > 0) & (lead[1:] <= 0))[:3]
    way = foot[last] - foot[first]
    return way / (times[last] - times[first]), way / 2


@pytest.mark.slow
@settings(max_examples=8)
@given(st.floats(0.52, 1.78), st.floats(0.61, 2.9))
def test_any_pace_holds_with_planted_feet(stride, seconds):
    actor = walker(speed=stride / seconds, stride=stride)
    assert pace(actor) == pytest.approx((stride / seconds, stride), rel=2e-3)
    found = footing(actor)
    assert found["slide"] < 0.005
    assert found["sunk"] < 0.001
    assert 0.55 < found["stance"] < 0.68


@pytest.mark.parametrize("name", ["man", "CesiumMan.glb"])
def test_it_holds_on_other_legs_and_soles(people, hero, name):
    actor = walker(character=hero.with_name(name) if "." in name else name, speed=0.9, stride=1)
    assert pace(actor) == pytest.approx((0.9, 1), rel=2e-3)
    assert footing(actor)["slide"] < 0.005
    assert asymmetry(actor)[0] < 0.002


@pytest.mark.slow
@pytest.mark.parametrize("stride", [0.964, 1.377, 1.5147])  # the last two lift a foot on a sample
def test_rounding_does_not_choose_the_walk(stride):
    """Processors round differently, and each has to show the same stimulus."""
    places = [
        walker(speed=1.3, stride=stride + nudge).playback.clip.frames.positions
        for nudge in (-1e-13, 0, 1e-13)
    ]
    assert np.ptp(places, axis=0).max() < 1e-6


def test_half_a_cycle_later_it_is_its_own_mirror_image():
    assert max(asymmetry(walker())) < 1e-6


def test_the_angles_are_those_of_a_normal_gait():
    # The ranges of docs/validation.md, widened by 5°.
    found = landmarks(walker())
    assert 15 < found["thigh forward"] < 35
    assert 10 < found["knee loaded"] < 25
    assert 35 < found["knee at toe-off"] < 45
    assert 55 < found["knee in swing"] < 75
    assert 20 < found["ankle down"] < 30


def test_each_arm_swings_against_its_own_leg():
    tracks = Walk(angle=0).build().tracks(np.linspace(0, 3, 100))
    hand, foot = (tracks["walker", f"left_{part}"][:, 2] for part in ("hand", "foot"))
    assert np.corrcoef(hand, foot)[0, 1] < -0.9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stride": 2.5}, "give 0.52 to 1.78"),
        ({"speed": 3, "stride": 0.8}, "450 steps a minute"),
        ({"spin": 20}, 'goes with path = "turning"'),
    ],
)
def test_a_walk_that_cannot_be_is_refused(given, message):
    with pytest.raises((StimulusError, ValidationError), match=message):
        Walk(**given).build()


@pytest.mark.parametrize("aspect", [16 / 9, 8 / 9, 2 / 3])
@pytest.mark.parametrize("path", ["in-place", "across", "turning", "towards"])
def test_by_default_the_walker_stays_in_view(path, aspect):
    scene, warnings = staged(aspect, path=path)
    seen = scene.camera.project(skin(scene.actors[0], np.linspace(-1.5, 1.5, 13), "all"), aspect)
    assert np.abs(seen).max() < 1
    assert not warnings
    assert (scene.key_time, scene.duration, scene.synthetic) == (1.5, 3, True)
    assert (scene.light.tiles == 0) == (path in ("in-place", "turning"))


def test_a_further_walker_is_smaller():
    shares = []
    for distance in (8, 16, 32):
        scene, _ = staged(distance=distance)
        x, y, z = np.subtract(scene.camera.position, scene.camera.target)
        assert (x, np.hypot(y, z), np.degrees(np.arctan2(y, z))) == pytest.approx((0, distance, 6))
        heights = scene.camera.project(skin(scene.actors[0], [0.25], "all"), 1)[..., 1]
        assert heights.max() == pytest.approx(-heights.min(), rel=0.1)
        shares.append(np.ptp(heights) / 2)
    assert shares == pytest.approx([0.6, 0.3, 0.15], rel=0.04)


def test_a_walker_out_of_view_gets_a_fix_that_works():
    (warning,) = staged(path="across", distance=4)[1]
    assert not staged(path="across", distance=4, fov=int(warning.split()[11]))[1]
    assert "within 0.5 m of the camera" in staged(path="towards", seconds=20)[1][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "also"), [("in-place", []), ("across", ["ground speed"]), ("turning", ["turning"])]
)
def test_the_speed_edit_reads_back_and_keeps_the_feet_planted(path, also):
    walk = Walk(path=path)
    for level in (0.1, 1.37, 4):
        measured = Speed().read_back(apply_edit(Speed(), walk, level), walk.build())
        assert measured == pytest.approx(dict.fromkeys(["speed", *also], level), rel=1e-3)
    if path == "across":
        (actor,) = apply_edit(Speed(), walk, 2).actors
        assert footing(actor)["slide"] < 0.005
        left_behind = Scene((replace(actor, route=walk.build().actors[0].route),))
        assert Speed().read_back(left_behind, walk.build())["ground speed"] < 1.1


@pytest.mark.parametrize("path", ["across", "turning"])
def test_both_exports_follow_the_route(tmp_path, path):
    scene, _ = staged(path=path, speed=1.2)
    for name in ("walk.csv", "walk.bvh"):
        write_scene(scene, tmp_path / name, title="", size=(64, 64), fps=2)
    with (tmp_path / "walk.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["joint"] == "left_hip"]
    table = np.array([[float(row[axis]) for axis in "xyz"] for row in rows])
    root = bvhio.readAsHierarchy(str(tmp_path / "walk.bvh"))
    (hip,) = root.filter("left_hip", isEqual=True)
    for frame, place in enumerate(table):
        root.loadPose(frame)
        assert np.divide(hip.PositionWorld, 100) == pytest.approx(place, abs=1e-4)
    assert table[-1, 0] - table[0, 0] == pytest.approx(3.6 if path == "across" else -0.12, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("take", ["02_01", "07_01", "12_01"])
def test_a_capture_loops_with_no_seam_and_no_more_sliding(pitch, take):
    path = pitch.with_stem(take)
    actor = walker(clip=path)
    loop = actor.playback.clip.frames.positions
    assert np.abs(loop[0] - loop[-1]).max() < 1e-9
    assert not actor.playback.clip.synthetic
    # The speeds that the data's own notes give.
    assert pace(actor)[0] == pytest.approx({"02": 1.2, "07": 1.4, "12": 0.9}[take[:2]], abs=0.05)
    (before, after), (calm, looped) = creep(path), jolts(path)
    assert after < before + 0.002
    assert looped < 1.1 * calm


def test_a_real_curve_is_straightened_without_sliding(pitch, tmp_path):
    clip = load_clip(pitch.parents[1] / "dialects" / "pymo_xyz_walk.bvh", start=2, end=3.8)
    write_bvh(clip, path := tmp_path / "curve.bvh")
    assert "straightened by 2" in Walk(clip=path).describe()[1]
    assert "leans" in staged(clip=path)[1][-1]
    before, after = creep(path)
    assert after < before + 0.005


def recorded(kind):
    """The built-in walk at 1.2 m/s with a stride of 1.3 m, as files of other kinds hold a walk."""
    loop = walker(speed=1.2, stride=1.3).playback.clip
    laps, frames = repeated(loop, 1.3 * quat.Z, 4), np.arange(4 * 120 + 1)
    if kind == "run-up":
        times = np.cumsum(np.minimum(np.arange(540) / 200, 1)) * loop.frame_time
        rotations, translations = laps.sample(times)
        return replace(laps, rotations=rotations, translations=translations)
    if kind == "backwards":
        return replace(laps, rotations=laps.rotations[::-1], translations=laps.translations[::-1])
    return {
        "turned": laps.moved(quat.about(quat.Y, 2.0), (3, 0, -1)),
        "treadmill": shifted(rolled(loop, frames), frames[:, None] * 1e-4 * quat.Z),
        "one cycle": rolled(loop, frames[30:151]),
        "a frame short": replace(rolled(loop, frames[:120:4]), frame_time=4 * loop.frame_time),
        "one step": laps.between(0, 0.7),
        "standing": rolled(loop, 0 * frames),
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["turned", "treadmill", "one cycle", "a frame short", "run-up"])
def test_a_known_walk_is_found_again(tmp_path, kind):
    write_bvh(recorded(kind), tmp_path / "walk.bvh")
    actor = walker(clip=tmp_path / "walk.bvh")
    assert pace(actor) == pytest.approx((1.2, 1.3), rel=0.01)

    def joints(actor, lag):
        tracks = Scene((actor,)).tracks(np.linspace(0, 2, 20) + lag)
        return np.array(list(tracks.values())) - 1.2 * lag * quat.Z

    # The foot is furthest ahead a little before the heel strikes.
    known = joints(walker(speed=1.2, stride=1.3), 0)
    misses = [np.abs(joints(actor, lag) - known).max() for lag in np.arange(0.03, 0.07, 0.001)]
    assert min(misses) < 0.01


@pytest.mark.parametrize("kind", ["one step", "standing", "backwards"])
def test_a_clip_with_no_cycle_is_refused(tmp_path, kind):
    write_bvh(recorded(kind), tmp_path / "walk.bvh")
    with pytest.raises(StimulusError, match=r"walk\.bvh holds no cycle of a walk"):
        walker(clip=tmp_path / "walk.bvh")


def test_a_throw_is_no_walk(pitch):
    with pytest.raises(StimulusError, match="holds no cycle"):
        walker(clip=pitch)


def test_a_capture_takes_a_speed_on_any_character_but_no_stride(pitch, hero):
    clip = pitch.with_stem("35_01")
    actor = walker(clip=clip, character=hero, speed=1.5)
    assert pace(actor)[0] == pytest.approx(1.5, rel=2e-3)
    assert Walk(clip=clip, character=hero, speed=1.5).files() == [clip, hero]
    with pytest.raises(ValidationError, match="its own stride"):
        Walk(clip=clip, stride=1)
