from dataclasses import replace

import bvhio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.clip import Clip, Skeleton
from limen.stimuli.motion.formats.bvh import read_bvh
from limen.stimuli.motion.formats.bvh_writer import write_bvh


def random_clip(seed, joints=7, frames=5):
    """Any tree; turns that are free, or at or near gimbal lock; bones that slide or collapse."""
    rng = np.random.default_rng(seed)
    parents = (-1, *(int(rng.integers(n)) for n in range(1, joints)))
    offsets = rng.normal(0, 0.3, (joints, 3)) * (rng.random((joints, 1)) < 0.8)
    tips = {n: rng.normal(0, 0.1, 3) for n in range(joints) if n not in parents and n % 2}
    angles = rng.uniform(-180, 180, (frames, joints, 3))
    square = 90 * rng.integers(-2, 3, angles.shape) + rng.choice([0, 1e-6, 1e-3], angles.shape)
    angles = np.where(rng.random(angles.shape) < rng.choice([0, 0.7, 1]), square, angles)
    turns = Rotation.from_euler("ZXY", angles, degrees=True).as_quat()
    places = offsets * rng.choice([1, 1, 1, 0, 0.1, 0.25], (joints, 1))
    places = places + rng.normal(size=angles.shape) * rng.choice([0, 0, 0.01, 1], (joints, 1))
    skeleton = Skeleton(tuple(f"J{n}" for n in range(joints)), parents, offsets, tips)
    return Clip("random", skeleton, turns, places, 1 / rng.uniform(10, 1000))


def assert_same(back, clip):
    order = [back.skeleton.names.index(name) for name in clip.skeleton.names]
    assert back.frame_time == pytest.approx(clip.frame_time, rel=1e-8)
    assert not back.notes
    np.testing.assert_allclose(
        back.frames.positions[:, order] / 100, clip.frames.positions, atol=1e-5
    )
    apart = quat.multiply(quat.inverse(back.frames.rotations[:, order]), clip.frames.rotations)
    np.testing.assert_allclose(apart[..., :3], 0, atol=1e-6)
    for joint, tip in clip.skeleton.tips.items():
        np.testing.assert_allclose(back.skeleton.tips[order[joint]] / 100, tip, atol=1e-7)


@settings(max_examples=80)
@given(seed=st.integers(0, 2**32), joints=st.integers(1, 12), frames=st.integers(1, 6))
def test_any_clip_reads_back_the_same(seed, joints, frames, tmp_path_factory):
    clip, path = random_clip(seed, joints, frames), tmp_path_factory.getbasetemp() / "any.bvh"
    write_bvh(clip, path)
    assert_same(read_bvh(path).clip, clip)


def test_real_pitch_reads_back_the_same(pitch, tmp_path):
    clip = read_bvh(pitch).clip
    write_bvh(clip, tmp_path / "out.bvh")
    back = read_bvh(tmp_path / "out.bvh").clip
    assert_same(back, clip)
    np.testing.assert_allclose(back.skeleton.offsets / 100, clip.skeleton.offsets, atol=1e-7)
    assert not back.warnings
    assert (tmp_path / "out.bvh").read_text().count("Xposition") == 1


@pytest.mark.parametrize("seed", range(3))
def test_bvhio_reads_the_same_positions(seed, tmp_path):
    clip = random_clip(seed)
    write_bvh(clip, tmp_path / "out.bvh")
    root = bvhio.readAsHierarchy(str(tmp_path / "out.bvh"))
    for frame, expected in enumerate(clip.frames.positions):
        root.loadPose(frame)
        theirs = {joint.Name: tuple(joint.PositionWorld) for joint, _, _ in root.layout()}
        found = [theirs[name] for name in clip.skeleton.names]
        np.testing.assert_allclose(found, 100 * expected, atol=0.01)


@pytest.mark.parametrize("axis", [*np.eye(3), (1, 0.02, 0), (1, 1, 0), (1, 1, 1), (0, 1, -2)])
def test_angles_do_not_jump_while_a_joint_spins(axis, tmp_path):
    turns = quat.about(axis, np.radians(np.arange(0, 900, 2)))[:, None]
    skeleton = Skeleton(("Top",), (-1,), np.zeros((1, 3)))
    write_bvh(Clip("spin", skeleton, turns, np.zeros((450, 1, 3)), 0.01), tmp_path / "out.bvh")
    rows = np.loadtxt((tmp_path / "out.bvh").read_text().splitlines()[-450:])
    assert np.abs(np.diff(rows, axis=0)).max() < 8


def test_names_are_made_safe_and_distinct(tmp_path):
    clip = random_clip(0)
    names = ("mixamorig:Hips", "a b", "a_b", "{x}\n", "", "OFFSET", "Élan")
    clip = replace(clip, skeleton=replace(clip.skeleton, names=names))
    write_bvh(clip, tmp_path / "out.bvh")
    safe = {"mixamorig:Hips", "a_b", "a_b_2", "_x__", "unnamed", "OFFSET", "Élan"}
    assert set(read_bvh(tmp_path / "out.bvh").joints) == safe


def test_what_cannot_be_written_gets_a_message(tmp_path):
    clip = random_clip(0)
    with pytest.raises(StimulusError, match=r"out\.bvh: cannot be written"):
        write_bvh(clip, tmp_path / "absent" / "out.bvh")
    with pytest.raises(StimulusError, match="not numbers"):
        write_bvh(replace(clip, translations=clip.translations * np.nan), tmp_path / "out.bvh")
    assert not list(tmp_path.iterdir())
