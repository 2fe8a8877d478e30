"""A body that squats on one foot after the other, so that every answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.clip import Clip
from limen.stimuli.motion.feet.contacts import find_contacts, stances
from limen.stimuli.motion.feet.foot_lock import ankles_of, bridged, keep_feet, lock_feet
from limen.stimuli.motion.feet.soles import Feet, touch
from limen.stimuli.motion.processing.close_loop import shifted
from limen.stimuli.motion.synthetic.rig import JOINTS, RIG

TIMES = np.arange(301) / 100


@pytest.fixture(scope="module")
def step():
    """The left foot is lifted from 1 s to 2 s; the right one stays."""
    rotations = np.tile(quat.IDENTITY, (len(TIMES), len(RIG.names), 1))
    lift = 0.7 * np.sin(np.pi * np.clip(TIMES - 1, 0, 1))
    for side, bend in (("left", 0.5 + lift), ("right", 0.5 + 0 * lift)):
        for part, share in (("hip", -1), ("knee", 2), ("foot", -1)):
            rotations[:, JOINTS[f"{side}_{part}"]] = quat.about(quat.X, share * bend)
    clip = Clip("step", RIG, rotations, np.tile(RIG.offsets, (len(TIMES), 1, 1)), 0.01)
    sunk = RIG.rest[JOINTS["right_foot"]] - clip.frames.positions[0, JOINTS["right_foot"]]
    return clip.moved(shift=sunk * quat.Y)


@pytest.fixture(scope="module")
def feet(step):
    return Feet.plain(step)


def test_stances_are_found_to_within_two_frames(step, feet):
    left, right = ([(s.start, s.stop) for s in stances(one)] for one in find_contacts(step, feet))
    assert np.array(left) == pytest.approx(np.array([(0, 101), (200, 301)]), abs=2)
    assert right == [(0, 301)]
    assert not find_contacts(shifted(step, np.outer(TIMES, quat.Z)), feet).any()


def test_a_wheel_that_rolls_does_not_slip_and_one_that_skids_does():
    spokes, angles = np.radians(np.arange(720) / 2), np.linspace(0, 1, 101)[:, None]
    wheel = 0.1 * np.stack(
        np.broadcast_arrays(angles + np.sin(spokes + angles), 1 + np.cos(spokes + angles), 0), -1
    )
    assert touch(wheel)[1].sum(axis=0) == pytest.approx([0, 0, 0], abs=0.002)
    skidding = wheel + angles[..., None] * (0.03, 0, -0.02)
    assert touch(skidding)[1].sum(axis=0) == pytest.approx([0.03, 0, -0.02], abs=0.002)


@settings(max_examples=8)
@given(st.floats(-0.04, 0.04), st.floats(-0.04, 0.04), st.floats(-0.02, 0.02))
def test_a_foot_that_drifts_is_held_at_its_mean_place_on_the_floor(step, feet, x, z, height):
    drifting = shifted(step, np.outer(TIMES - 1.5, (x, 0, z)) + height * quat.Y)
    locked = lock_feet(drifting, feet)
    assert ankles_of(locked, feet)[1] == pytest.approx(ankles_of(step, feet)[1], abs=1e-4)
    head = JOINTS["head"]
    assert locked.frames.positions[:, head] == pytest.approx(drifting.frames.positions[:, head])
    shins = np.linalg.norm(locked.translations[:, JOINTS["left_foot"]], axis=1)
    assert shins == pytest.approx(np.linalg.norm(RIG.offsets[JOINTS["left_foot"]]), abs=0.004)


def test_planted_feet_are_kept_under_hips_that_move_and_turn(step, feet):
    rotations, contacts = step.rotations.copy(), find_contacts(step, feet)
    rotations[:, 0] = Rotation.from_rotvec(np.outer(np.sin(5 * TIMES), (0.2, 0.3, 0.1))).as_quat()
    edited = shifted(
        replace(step, rotations=rotations), np.outer(np.sin(3 * TIMES), (0.05, -0.1, 0))
    )
    kept = keep_feet(edited, step, feet, contacts)
    for skin, planted in zip(feet.skins, contacts, strict=True):
        assert skin.points(kept.frames)[planted] == pytest.approx(skin.points(step.frames)[planted])
    assert feet.heights(kept.frames).min() > feet.heights(step.frames).min() - 1e-6


def test_a_gap_in_a_line_is_bridged_by_that_line():
    known = np.abs(TIMES - 1.5) > 0.4
    assert bridged(np.where(known, 2 * TIMES, 99), known, 0.01) == pytest.approx(2 * TIMES)
