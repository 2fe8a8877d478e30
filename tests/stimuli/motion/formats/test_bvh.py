from itertools import permutations

import bvhio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats.bvh import read_bvh
from limen.stimuli.motion.load import load_clip

ORDERS = ["".join(order) for order in permutations("XYZ")]

ARM = """HIERARCHY
ROOT Base
{
  OFFSET 9 9 9
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Élan
  {
    OFFSET 0 2 0
    CHANNELS 3 Xrotation Yrotation Zrotation
    JOINT Slider
    {
      OFFSET 0 3 0
      CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
      End Site
      {
        OFFSET 0 1 0
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0 0 0 0 0 0 0 0 0 0 3 0 0 0 0
1.5 0 0 90 0 0 90 0 0 0 4 0 0 0 0
"""
# Worked out on paper: the base lays Y along -X, and the next joint lays it along +Z.
ARM_POSITIONS = [[(0, 0, 0), (0, 2, 0), (0, 5, 0)], [(1.5, 0, 0), (-0.5, 0, 0), (-0.5, 0, 4)]]


def chain(orders, offsets, angles):
    lines = ["HIERARCHY"]
    for n, (order, offset) in enumerate(zip(orders, offsets, strict=True)):
        lines += [f"{'JOINT' if n else 'ROOT'} J{n}", "{", "OFFSET {} {} {}".format(*offset)]
        lines.append("CHANNELS 3 " + " ".join(f"{axis}rotation" for axis in order))
    lines += ["End Site", "{", "OFFSET 0 1 0", *"}" * (len(orders) + 1)]
    lines += ["MOTION", f"Frames: {len(angles)}", "Frame Time: 0.01"]
    return "\n".join(lines + [" ".join(map(str, frame.ravel())) for frame in angles])


@pytest.mark.parametrize("orders", [*([order] * 6 for order in ORDERS), ORDERS], ids="-".join)
def test_each_joint_follows_its_own_rotation_order(orders, saved):
    rng = np.random.default_rng(1)
    offsets, angles = rng.normal(size=(6, 3)), rng.uniform(-180, 180, (8, 6, 3))
    pose = read_bvh(saved(chain(orders, offsets, angles))).clip.frames
    turn, place = Rotation.identity(8), np.zeros((8, 3))
    for joint, order in enumerate(orders):
        place = place + turn.apply(offsets[joint])
        turn = turn * Rotation.from_euler(order, angles[:, joint], degrees=True)
        np.testing.assert_allclose(pose.positions[:, joint], place, atol=1e-9)
        assert Rotation.from_quat(pose.rotations[:, joint]).approx_equal(turn).all()


def test_positions_agree_with_bvhio(person_bvh, saved):
    lines = person_bvh().splitlines()
    rows = np.random.default_rng(2).uniform(-80, 80, (5, len(lines[-1].split())))
    path = saved("\n".join([*lines[:-5], *(" ".join(f"{v:.4f}" for v in r) for r in rows), ""]))
    clip, root = read_bvh(path).clip, bvhio.readAsHierarchy(str(path))
    for frame in range(5):
        root.loadPose(frame)
        theirs = {joint.Name: tuple(joint.PositionWorld) for joint, _, _ in root.layout()}
        expected = [theirs[name] for name in clip.skeleton.names]
        np.testing.assert_allclose(clip.frames.positions[frame], expected, atol=1e-3)


def test_real_files_agree_with_the_reference(recordings):
    for path, facts in recordings.items():
        clip = read_bvh(path).clip
        assert clip.rotations.shape == (facts["frame_count"], facts["joint_count"], 4), path
        assert clip.frame_time == pytest.approx(facts["frame_time"]), path
        frames = facts["frames"]
        positions = clip.skeleton.forward(
            clip.rotations[frames], clip.translations[frames]
        ).positions
        for name, expected in facts["positions"].items():
            error = positions[:, clip.skeleton.names.index(name)] - expected
            assert np.abs(error).max() <= facts["tolerance"], (path, name)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(ARM, id="plain"),
        pytest.param(ARM.replace("\n", "\r\n").encode("utf-8-sig"), id="Windows with a mark"),
        pytest.param(ARM.replace("\n", "\r"), id="old Mac"),
        pytest.param(ARM.encode("utf-16"), id="UTF-16"),
        pytest.param(ARM.encode("cp1252"), id="Windows-1252"),
        pytest.param(ARM.replace(" ", "\t").replace("\n", " \n\n"), id="tabs and blank lines"),
        pytest.param(ARM.replace("\n{", " {").replace("\n  {", "{"), id="braces after names"),
        pytest.param(ARM.replace(".", ","), id="decimal commas"),
        pytest.param(ARM.replace("1.5", "15e-1").rstrip(), id="exponent and no last line end"),
        pytest.param("Take 3\n" + ARM, id="title"),
    ],
)
def test_joints_with_three_and_six_channels_however_saved(content, saved):
    clip = read_bvh(saved(content)).clip
    assert (clip.skeleton.names, clip.frame_time) == (("Base", "Élan", "Slider"), 0.04)
    np.testing.assert_allclose(clip.frames.positions, ARM_POSITIONS, atol=1e-12)


def test_position_channels_that_would_collapse_the_bones_are_added_to_them(saved):
    clip = read_bvh(saved(ARM.replace("0 0 3 0", "0 0 0 0").replace("9 9 9", "0 0 0")))
    np.testing.assert_allclose(clip.frames.positions[:, 2], [(0, 5, 0), (-0.5, 0, 7)], atol=1e-12)


def test_frames_beyond_the_declared_count_are_kept_and_noted(saved):
    clip = read_bvh(saved(ARM.replace("Frames: 2", "Frames: 1"))).clip
    assert len(clip.times) == 2
    assert "header declares 1" in clip.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 4 0 0 0 0", "0 4 0", "line 25: this frame has 12 values, but .* 15 channels"),
        ("0 4 0 0 0 0", "0 4 0 0 0 0 0", "line 25: this frame has 16 values"),
        ("1.5", "nan", "line 25: expected a number, but found 'nan'"),
        ("1.5", "1.#IND", "line 25: expected a number, but found '1.#IND'"),
        ("1.5", "1e300", "line 25: expected a number"),
        ("OFFSET 0 2 0", "OFFSET 0 two 0", "line 8: expected a number, but found 'two'"),
        ("OFFSET 0 2 0", "OFSET 0 2 0", "line 8: expected JOINT, OFFSET, .* found 'OFSET'"),
        ("OFFSET 0 2 0", "\x1b[1mOffset 0 2 0", r"line 8: .* found '\\x1b\[1mOffset'"),
        ("    OFFSET 0 2 0\n", "", "line 18: the joint 'Élan' has no OFFSET"),
        ("3 Xrotation", "3 Wrotation", "line 9: 'wrotation' is no position or rotation channel"),
        ("CHANNELS 3", "CHANNELS 9", "line 9: a joint has 0 to 6 channels, not 9"),
        ("Élan\n  {", "Élan", "line 7: a { is missing"),
        ("}\nMOTION", "MOTION", "line 20: expected JOINT, .* found 'MOTION'"),
        ("MOTION", "ROOT Other", "line 21: a second skeleton"),
        ("Frames: 2\n", "", "line 22: expected 'Frames:'"),
        ("Frames: 2", "Frames: 3", "declares 3 frames, but the file holds 2"),
        ("0.04", "0", "line 23: a frame cannot last 0 seconds"),
        ("0.04", "120", "line 23: a frame cannot last 120 seconds"),
        (ARM[ARM.index("    JOINT Slider") :], "", "line 9: the file ends before its motion"),
        (ARM, "", "not a BVH file"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_file_is_refused_with_its_line_and_the_cause(old, new, message, saved):
    with pytest.raises(StimulusError, match=f"clip.bvh.*{message}"):
        read_bvh(saved(ARM.replace(old, new)))


SCRAPS = [
    "",
    "{",
    "}",
    "\n",
    " ",
    "0",
    "-1",
    "1e8",
    "1e-300",
    "inf",
    "JOINT",
    "End Site",
    "\0",
    ",",
]


@settings(max_examples=80)
@given(damage=st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(SCRAPS)), max_size=3))
def test_damaged_text_gives_a_clear_error_or_a_sound_clip(damage, person_bvh, tmp_path_factory):
    words = person_bvh().replace("\n", " \n ").split(" ")
    for place, scrap in damage:
        words[place % len(words)] = scrap
    path = tmp_path_factory.getbasetemp() / "damaged.bvh"
    path.write_text(" ".join(words), encoding="utf-8")
    try:
        clip = load_clip(path)
    except StimulusError as error:
        assert str(error).startswith(str(path))
    else:
        assert np.isfinite(clip.frames.positions).all()
        np.testing.assert_allclose(np.linalg.norm(clip.rotations, axis=-1), 1)
        assert all(parent < joint for joint, parent in enumerate(clip.skeleton.parents))
