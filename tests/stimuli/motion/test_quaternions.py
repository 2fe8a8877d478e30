import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from limen.stimuli.motion import quaternions as quat

A, B = (Rotation.random(20, rng=seed) for seed in (1, 2))
U, V = np.random.default_rng(3).normal(size=(2, 20, 3))


def direction(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_algebra_agrees_with_scipy():
    a, b = A.as_quat(), B.as_quat()
    assert Rotation.from_quat(quat.multiply(a, quat.inverse(b))).approx_equal(A * B.inv()).all()
    assert Rotation.from_quat(quat.about(A.as_rotvec(), A.magnitude())).approx_equal(A).all()
    np.testing.assert_allclose(quat.rotate(a, U), A.apply(U))
    np.testing.assert_allclose(quat.matrices(a), A.as_matrix())


@pytest.mark.parametrize("end", [V, U, -U], ids=["any", "same", "opposite"])
def test_turn_between_directions_is_the_shortest(end):
    turn = Rotation.from_quat(quat.between(U, end))
    np.testing.assert_allclose(turn.apply(direction(U)), direction(end), atol=1e-9)
    np.testing.assert_allclose(np.cos(turn.magnitude()), (direction(U) * direction(end)).sum(1))


def test_facing_keeps_up_exactly_and_forward_as_well_as_it_can():
    up, forward = A.apply((0, 2, 0)), A.apply((0, 0.7, 1))
    assert Rotation.from_quat(quat.facing(up, forward)).approx_equal(A).all()


def test_signs_are_made_continuous():
    smooth = Rotation.from_rotvec(np.outer(np.linspace(0, 3, 20), (0, 1, 0))).as_quat()
    np.testing.assert_array_equal(quat.continuous(smooth * np.tile([[1], [-1]], (10, 1))), smooth)
