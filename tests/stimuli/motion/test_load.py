import numpy as np
import pytest

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.humanoid import find_humanoid
from limen.stimuli.motion.load import load_clip
from limen.stimuli.motion.throwing import action_around, fastest_hand, wrist_speed


def place(clip, role):
    return clip.frames.positions[:, find_humanoid(clip.skeleton).joints[role]]


@pytest.mark.parametrize("z_up", [False, True])
@pytest.mark.parametrize("unit", [1, 0.1, 0.01, 0.001, 0.0254, 0.056444])
def test_any_usual_unit_and_up_axis_give_the_same_person(unit, z_up, person_bvh, saved):
    clip = load_clip(saved(person_bvh(unit, z_up)))
    assert place(clip, "left_hand")[-1] == pytest.approx((0.73, 1.44, 0.04), abs=1e-5)
    assert ("Z is up (found)" in clip.notes) == z_up


def test_unknown_unit_is_sized_as_an_adult_unless_given(person_bvh, saved):
    path = saved(person_bvh(0.037))
    guessed, told = load_clip(path), load_clip(path, metres_per_unit=0.037)
    assert place(guessed, "head")[0, 1] == pytest.approx(1.59, abs=0.03)
    assert "no known unit fits" in guessed.notes[0]
    assert place(told, "head")[0, 1] == pytest.approx(1.59, abs=1e-5)


@pytest.mark.parametrize("hips_height", [0, 1.5])
def test_person_who_floats_or_is_sunk_is_put_on_the_floor(hips_height, person_bvh, saved):
    clip = load_clip(saved(person_bvh(hips_height=hips_height)))
    assert place(clip, "left_foot")[:, 1] == pytest.approx(0.075, abs=0.005)
    assert "the floor is at 0 " not in clip.notes[2]


def test_missing_file_is_named_and_fbx_gets_a_recipe(saved, tmp_path):
    with pytest.raises(StimulusError, match=r"no file .*gone\.bvh"):
        load_clip(tmp_path / "gone.bvh")
    with pytest.raises(StimulusError, match=r"take\.fbx.*Import > FBX.*Export > glTF"):
        load_clip(saved("", "take.fbx"))


def test_real_dialects_come_out_in_metres_and_upright(recordings):
    for path, facts in recordings.items():
        if path.parent.name != "dialects":
            continue
        clip = load_clip(path)
        assert ("Z is up (found)" in clip.notes) == (facts["up"] == "Z"), path
        if facts["metres_per_unit"]:
            assert f"one unit is {facts['metres_per_unit']:g} m" in clip.notes[0], path
        assert 1.2 < np.median(place(clip, "head")[:, 1]) < 1.8, path
        # The reference lists the same six joints for every file, under the file's own names.
        roles = ("hips", "head", "right_hand", "left_hand", "right_foot", "left_foot")
        joints = find_humanoid(clip.skeleton).joints
        assert [clip.skeleton.names[joints[r]] for r in roles] == list(facts["positions"]), path


def test_throw_is_found_in_the_real_pitch(pitch, recordings):
    clip, facts = load_clip(pitch), recordings[pitch]["throw"]
    assert clip.start == pytest.approx(1 / 120, rel=1e-3)  # frame 0 is an added T-pose
    release = facts["release_frame"] / 120
    wrist = clip.pose(release).positions[clip.skeleton.names.index(facts["wrist_joint"])]
    assert wrist == pytest.approx(facts["wrist_position_m"], abs=0.002)

    assert fastest_hand(clip) == fastest_hand(clip, release) == facts["hand"]
    first, last = facts["release_frame_range"]
    assert first <= round(120 * clip.times[wrist_speed(clip, "right").argmax()]) <= last
    start, end = action_around(clip, release)
    assert clip.start < start < release - 1.5  # the knee is already rising by then
    assert release + 0.7 < end <= clip.end
