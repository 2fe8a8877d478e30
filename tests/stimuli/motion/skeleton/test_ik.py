import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limen.stimuli.motion.skeleton.ik import two_bone

ORIGIN = (0, 0, 0)
vectors = st.tuples(*[st.floats(-2, 2)] * 3).map(np.array)
lengths = st.floats(0.05, 1.5)


def test_three_four_five_triangle():
    knee, ankle, hinge = two_bone(ORIGIN, (0, -5, 0), (0, 1, 1), 3, 4)
    assert knee == pytest.approx((0, -1.8, 2.4))
    assert ankle == pytest.approx((0, -5, 0))
    assert hinge == pytest.approx((1, 0, 0))


@pytest.mark.parametrize(("target", "end"), [((9, 0, 0), (4, 0, 0)), ((1, 0, 0), (2, 0, 0))])
def test_target_out_of_reach_gives_the_nearest_pose(target, end):
    limb = two_bone(ORIGIN, target, (0, 1, 0), 3, 1)
    assert limb.middle == pytest.approx((3, 0, 0))
    assert limb.end == pytest.approx(end)


@pytest.mark.parametrize(
    ("target", "pole"), [(ORIGIN, (0, 0, 1)), ((0, -1, 0), (0, 1, 0)), ((0, -1, 0), ORIGIN)]
)
def test_undetermined_bend_still_reaches(target, pole):
    middle, end, hinge = two_bone(ORIGIN, target, pole, 1, 1)
    assert end == pytest.approx(target)
    assert np.linalg.norm([middle, end - middle, hinge], axis=1) == pytest.approx(1)


def test_many_limbs_are_solved_at_once():
    limb = two_bone(ORIGIN, (0, -5, 0), (0, 0, 1), [3, 4], [4, 3])
    np.testing.assert_allclose(limb.middle, [(0, -1.8, 2.4), (0, -3.2, 2.4)])
    assert limb.end.shape == limb.hinge.shape == (2, 3)


@given(vectors, vectors, vectors, lengths, lengths)
def test_bones_keep_their_lengths_and_bend_towards_the_pole(root, target, pole, upper, lower):
    middle, end, hinge = two_bone(root, target, pole, upper, lower)
    bones = np.array([middle - root, end - middle])
    assert np.linalg.norm(bones, axis=1) == pytest.approx((upper, lower), abs=1e-6)
    assert bones @ hinge == pytest.approx(0, abs=1e-6)
    assert np.cross(*bones) @ hinge > -1e-9
    if abs(upper - lower) + 1e-3 < np.linalg.norm(target - root) < upper + lower:
        assert end == pytest.approx(target, abs=1e-9)
        assert np.cross(target - root, bones[0]) @ np.cross(target - root, pole) > -1e-5
