import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from limen.stimuli.motion.clip import Clip, Skeleton

PENDULUM = Skeleton(("pivot", "bob"), (-1, 0), np.array([(0.0, 0, 0), (1, 0, 0)]))


def swing(times):
    """More than a full turn, on a pivot that moves at 2 m/s."""
    angle = 4 * np.sin(times)
    return angle, np.stack([2 * times + np.cos(angle), np.sin(angle), 0 * times], axis=-1)


@pytest.fixture
def clip():
    times = 1 + np.arange(91) / 30
    rotations = np.tile([0.0, 0, 0, 1], (91, 2, 1))
    rotations[:, 0] = Rotation.from_euler("z", swing(times)[0][:, None]).as_quat()
    rotations[::3] *= -1  # the same rotations
    translations = np.tile(PENDULUM.offsets, (91, 1, 1))
    translations[:, 0, 0] = 2 * times
    return Clip("swing", PENDULUM, rotations, translations, 1 / 30, start=1, events={"top": 2.5})


def test_sampling_passes_through_every_frame(clip):
    np.testing.assert_allclose(
        clip.pose(clip.times).positions[:, 1], swing(clip.times)[1], atol=1e-9
    )


def test_sampling_between_frames_follows_the_true_motion(clip):
    times = np.linspace(1.04, 3.96, 997)
    np.testing.assert_allclose(clip.pose(times).positions[:, 1], swing(times)[1], atol=5e-5)


def test_velocity_does_not_jump_at_a_frame(clip):
    times = clip.times[1:-1, None] + (-1e-6, 0, 1e-6)
    before, after = np.diff(clip.pose(times).positions[:, :, 1], axis=1).swapaxes(0, 1) / 1e-6
    np.testing.assert_allclose(before, after, atol=1e-3)


def test_ends_are_held(clip):
    np.testing.assert_allclose(clip.pose([-5, 50]).positions, clip.frames.positions[[0, -1]])


def test_part_of_a_clip_keeps_its_times_and_events(clip):
    part = clip.between(2, 3)
    assert (part.start, part.end, part.events["top"]) == pytest.approx((2, 3, 2.5))
    assert part.pose(2.5).positions[1] == pytest.approx(swing(np.array(2.5))[1])


def test_speeds_are_metres_a_second(clip):
    assert clip.speeds(smoothing=0.05)[:, 0] == pytest.approx(2)
