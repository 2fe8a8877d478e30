from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats import limits
from limen.stimuli.motion.formats.amc import read_amc
from limen.stimuli.motion.formats.asf import read_asf
from limen.stimuli.motion.formats.bvh import read_bvh

ASF = """# An arm
:version 1.10
:units
  length 0.5
  angle deg
:documentation
  begin here, with a name
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    name lower
    direction 0 1 0
    length 3
    axis 0 0 90 XYZ
    dof rx
    limits (-inf inf)
  end
  begin
    id 2
    name upper
    direction 0 1 0
    length 2
    axis 0 0 0 XYZ
    dof rx ry rz
    limits (-180 180)
           (-inf, 180)
           (-180 180)
  end
:hierarchy
  begin
    root upper
    upper lower
  end
"""
AMC = """:FULLY-SPECIFIED
:DEGREES
1
root 0 0 0 0 0 0
upper 0 0 0
lower 0
2
root 1.5 0 0 0 0 90
upper 90 0 0
lower 45
"""
# The root lays Y along -X and the upper bone lays it along +Z. The lower one only twists.
FAR_ENDS = [[(0, 0, 0), (0, 2, 0), (0, 5, 0)], [(1.5, 0, 0), (1.5, 0, 2), (1.5, 0, 5)]]


@pytest.fixture
def pair(saved):
    def save(asf=ASF, amc=AMC):
        saved(asf, "7.asf")
        return saved(amc, "7_01.amc")

    return save


def far_ends(recording):
    return np.array([recording.positions(frame) for frame in range(recording.frames)])


def test_real_files_agree_with_the_reference_and_their_bvh_copies(references, agrees):
    for path, facts in references("amc"):
        recording, folder = read_amc(path), path.parents[1]
        agrees(recording, facts)
        assert recording.metres_per_unit == pytest.approx(facts["metres_per_unit"], rel=1e-4)
        assert recording.companions == (folder / facts["skeleton"],)
        clip, copy = recording.clip, read_bvh(folder / facts["same_motion_as"]).clip
        for bone, joint in (("rtibia", "RightLeg"), ("lfoot", "LeftFoot")):
            ours = clip.frames.positions[:, clip.skeleton.names.index(bone)]
            theirs = copy.frames.positions[1:, copy.skeleton.names.index(joint)]
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_joints_sit_at_the_starts_of_their_bones(pair):
    recording = read_amc(pair())
    skeleton = recording.clip.skeleton
    assert skeleton.names == recording.joints == ("root", "upper", "lower")
    np.testing.assert_allclose(skeleton.rest, [(0, 0, 0), (0, 0, 0), (0, 2, 0)])
    np.testing.assert_allclose(recording.clip.rotations[0], [(0, 0, 0, 1)] * 3)
    assert {joint: list(tip) for joint, tip in skeleton.tips.items()} == {2: [0, 3, 0]}
    assert (recording.metres_per_unit, recording.up) == (0.0508, None)
    assert recording.frame_time == 1 / 120 and "120 frames a second" in recording.clip.notes[0]


def test_skeleton_alone_is_its_rest_pose(saved):
    recording = read_asf(saved(ASF.replace("length 0.5", ""), "7.asf"))
    assert (recording.format, recording.frames, recording.metres_per_unit) == ("asf", 1, None)
    np.testing.assert_allclose(recording.positions(0), FAR_ENDS[0])


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(str, id="plain"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="Windows"),
        pytest.param(lambda text: text.replace("\n", " # 1, 2\n\n"), id="comments"),
        pytest.param(lambda text: text.replace(" ", "\t").rstrip(), id="tabs"),
        pytest.param(lambda text: text.replace("0 ", "0, "), id="commas"),
        pytest.param(str.upper, id="capitals"),
        pytest.param(lambda text: text.replace("\n1\n", "\n0\n").replace("\n2", "\n1"), id="0"),
    ],
)
def test_however_saved(change, pair):
    recording = read_amc(pair(change(ASF), change(AMC)))
    np.testing.assert_allclose(far_ends(recording), FAR_ENDS, atol=1e-12)
    assert not recording.clip.warnings


@pytest.mark.parametrize("dof", ["".join(order) for order in permutations("xyz")])
@pytest.mark.parametrize(("axis", "unit"), [("xyz", "deg"), ("zxy", "rad"), ("yxz", "deg")])
def test_orders_units_and_the_roots_offset(axis, dof, unit, pair):
    preset, axes, root, bone, place, travel = np.random.default_rng(3).uniform(-80, 80, (6, 3))
    asf = ASF.replace("XYZ", axis).replace("deg", unit)
    asf = asf.replace("TX TY TZ RX RY RZ", "tz r{} tx r{} r{} ty".format(*dof))
    asf = asf.replace("rx ry rz", "r{} r{} r{}".format(*dof))
    for key, values in (("position", place), ("orientation", preset), ("axis", axes)):
        asf = asf.replace(f"{key} 0 0 0", "{} {} {} {}".format(key, *values))
    amc = "1\nroot {2} {3} {0} {4} {5} {1}\nlower 0\nupper {6} {7} {8}"
    recording = read_amc(pair(asf, amc.format(*travel, *root, *bone)))

    def turn(order, angles):  # in SciPy, lower case means fixed axes
        return Rotation.from_euler(order, angles, degrees=unit == "deg")

    offset, frame = (turn(axis, xyz[["xyz".index(a) for a in axis]]) for xyz in (preset, axes))
    upper = offset * turn(dof, root) * frame * turn(dof, bone) * frame.inv()
    expected = place + offset.apply(travel) + upper.apply(FAR_ENDS[0])
    np.testing.assert_allclose(recording.positions(0), expected, atol=1e-9)
    assert "move and turn the whole motion" in recording.clip.notes[-2]
    assert ("taken as X, Y, Z" in recording.clip.notes[0]) == (axis != "xyz")


def test_motion_may_give_its_own_angle_unit_and_rate(pair):
    amc = AMC.replace("DEGREES", "RADIANS\n:SAMPLES-PER-SECOND 60").replace("90", str(np.pi / 2))
    recording = read_amc(pair(amc=amc))
    np.testing.assert_allclose(far_ends(recording), FAR_ENDS, atol=1e-12)
    assert (recording.frame_time, recording.clip.notes) == (1 / 60, ())


def test_bone_that_never_moves_is_a_warning_unless_every_bone_was_promised(pair):
    amc = AMC.replace("lower 0\n", "").replace("lower 45\n", "")
    with pytest.raises(StimulusError, match="frame 1 has no values for 'lower'"):
        read_amc(pair(amc=amc))
    recording = read_amc(pair(amc=amc.replace(":FULLY-SPECIFIED", "")))
    np.testing.assert_allclose(far_ends(recording), FAR_ENDS, atol=1e-12)
    assert "stay at rest: 'lower'" in recording.clip.warnings[0]


@pytest.mark.parametrize(
    ("beside", "chosen", "guess"),
    [
        (["ann.asf", "bob.asf"], "ann.asf", False),
        (["ANN.ASF", "an.asf"], "ANN.ASF", False),
        (["ann.asf", "ann_b.asf"], "ann_b.asf", False),
        (["ann.asf", "ann_b_01.asf"], "ann_b_01.asf", False),
        (["bob.asf", "._bob.asf"], "bob.asf", True),
    ],
)
def test_skeleton_is_found_beside_the_motion(beside, chosen, guess, saved):
    for name in beside:
        saved(ASF, name)
    recording = read_amc(saved(AMC, "ann_b_01.amc"))
    assert [file.name for file in recording.companions] == [chosen]
    assert bool(recording.clip.warnings) == guess


def test_absent_ambiguous_or_distant_skeleton_is_refused(saved, tmp_path):
    (tmp_path / "takes").mkdir()
    path = saved(AMC, "takes/7_01.amc")
    with pytest.raises(StimulusError, match=r"there is none.* as 7\.asf"):
        read_amc(path)
    saved(ASF, "takes/8.asf"), saved(ASF, "takes/9.asf")
    with pytest.raises(StimulusError, match="none of the 2 beside it has its name"):
        read_amc(path)
    path.with_name("7.asf").symlink_to(saved(ASF, "elsewhere.asf"))
    with pytest.raises(StimulusError, match="link to another folder"):
        read_amc(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lower 45\n", "", "amc, line 9: frame 2 has no values for 'lower'"),
        ("lower 45", "lower", "amc, line 10: 'lower' has 0 values, but 1 in the skeleton"),
        ("lower 45", "upper 1 2 3", "amc, line 10: frame 2 gives 'upper' twice"),
        ("lower 45", "tail 45", "amc, line 10: the skeleton has no bone 'tail'.* 7.asf"),
        ("1.5", "1,5", "amc, line 8: 'root' has 7 values, but 6"),
        ("1.5", "nan", "amc, line 8: expected a number, but found 'nan'"),
        ("\n2\n", "\n4\n", "amc, line 7: frame 4 follows frame 1"),
        ("\n1\n", "\n", "amc, line 3: expected the first frame's number"),
        (":DEGREES", ":SAMPLES-PER-SECOND 0", "amc, line 2: '0' is not a valid frame rate"),
        (AMC, "", "amc: the file holds no motion"),
        (":hierarchy", "", "asf: there is no :hierarchy section"),
        ("length 0.5", "length 0", "asf, line 4: the unit of length must be above zero"),
        ("angle deg", "angle grad", "asf, line 5: angles are in deg or rad"),
        ("angle deg", "angel rad", "asf, line 5: 'angel' is not a keyword"),
        ("RY RZ", "RY RY", "asf, line 9: expected .* once each, but found 'ry'"),
        ("length 3", "", "asf, line 14: .* has no 'length'"),
        ("length 3", "length 3,5", "asf, line 17: 'length' takes 1 number"),
        ("direction 0 1 0", "direction 0 2 0", "asf, line 16: .* a length of one"),
        ("90 XYZ", "90", "asf, line 18: expected an order such as XYZ"),
        ("dof rx\n", "dof rx l\n", "asf, line 19: .* slide or stretch .* as BVH"),
        ("dof rx\n", "dog rx\n", "asf, line 19: 'dog' is not a keyword"),
        ("name upper", "name lower", "asf, line 24: the name 'lower' is taken"),
        ("upper lower", "upper tail", "asf, line 36: 'tail' is not a bone"),
        ("upper lower", "lower upper", "asf, line 36: 'upper' already has a parent"),
        ("root upper", "lower upper", "asf, line 15: :hierarchy does not join 'lower'"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_file_is_refused_with_its_line_and_the_cause(old, new, message, pair):
    with pytest.raises(StimulusError, match=message):
        read_amc(pair(ASF.replace(old, new), AMC.replace(old, new)))


def test_frames_times_joints_is_limited(pair, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 5)
    with pytest.raises(StimulusError, match="2 frames of 3 joints or markers are over the limit"):
        read_amc(pair())


@pytest.mark.slow
@settings(max_examples=200)
@given(seed=st.integers(0, 2**32))
def test_damaged_text_gives_a_clear_error_or_a_sound_clip(
    seed, damaged, sound_or_refused, tmp_path_factory
):
    path, amc = tmp_path_factory.getbasetemp() / "damaged.amc", AMC[17 * (seed % 3 == 0) :]
    path.write_text(damaged(amc, seed) if seed % 2 else amc, encoding="utf-8")
    path.with_suffix(".asf").write_text(ASF if seed % 2 else damaged(ASF, seed), encoding="utf-8")
    sound_or_refused(read_amc, path)
