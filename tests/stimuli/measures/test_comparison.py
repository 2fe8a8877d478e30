"""Each distance between two motions, on cases with a known answer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from limen.stimuli import Clip, load_clip, measure_clip
from limen.stimuli.measures import comparison
from limen.stimuli.measures.comparison import COMPARISONS, compare, multiple_correlation
from limen.stimuli.measures.kinematics import kinematics_of
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.clip import Skeleton
from limen.stimuli.motion.processing.transforms import turned
from limen.stimuli.motion.synthetic.rig import JOINTS

X, Y, Z = np.eye(3)
ZERO = approx(0, abs=1e-7)


def wave(times):
    return 0.5 * np.sin(2 * np.pi * times)


def distances(clip, other):
    return {m.name: m.value for m in compare(kinematics_of(clip), kinematics_of(other))}


def markers(places, names="abcd", seen=None):
    translations = np.pad(places, ((0, 0), (1, 0), (0, 0)))
    skeleton = Skeleton(("origin", *names), (-1, *[0] * len(names)), translations[0])
    seen = np.pad(np.ones(places.shape[:2], bool) if seen is None else seen, ((0, 0), (1, 0)))
    rotations = np.tile(quat.IDENTITY, (*seen.shape, 1))
    return Clip("markers", skeleton, rotations, translations, 1 / 120, seen=seen)


@pytest.fixture(scope="module")
def waving(puppet):
    return puppet(left_elbow=(Y, wave), right_shoulder=(Z, wave), shift=lambda t: t * Z)


def test_a_clip_is_no_distance_from_itself(waving):
    found = measure_clip(waving, waving)
    values = {name: found[name].value for name in COMPARISONS}
    assert values == dict.fromkeys(COMPARISONS, 0) | {"multiple-correlation": 1}
    assert not found.notes


def test_an_offset_shows_in_the_markers_and_the_path(waving):
    found = distances(waving.moved(shift=(0.3, 0.12, -0.4)), waving)
    assert found["marker-distance"] == approx(np.linalg.norm([0.3, 0.12, 0.4]))
    assert found["path-deviation"] == approx(0.5)
    # No move along the floor takes the height away.
    assert [found["point-cloud-distance"], found["dtw-distance"]] == approx([0.12, 0.12])
    assert found["pose-distance"] == approx(0.12 / 0.85)


@settings(max_examples=8)
@given(st.floats(-180, 180), st.floats(-50, 50), st.floats(-50, 50))
def test_a_move_along_the_floor_changes_no_aligned_measure(waving, degrees, x, z):
    found = distances(turned(waving, degrees).moved(shift=(x, 0, z)), waving)
    for name in ("joint-angle-error", "pose-distance", "point-cloud-distance", "dtw-distance"):
        assert found[name] == ZERO
    assert found["multiple-correlation"] == approx(1)


def test_one_joint_turned_by_a_known_angle(puppet):
    angle = np.radians(30)
    found = distances(puppet(left_elbow=(Y, lambda t: -angle)), puppet())
    assert found["joint-angle-error"] == approx(30 / np.sqrt(15))
    assert found["pose-distance"] == approx(angle)
    assert found["marker-distance"] == approx(2 * 0.255 * np.sin(angle / 2) / 15)  # the wrist's
    assert found["path-deviation"] == 0
    assert distances(puppet(head=(Y, lambda t: angle)), puppet())["pose-distance"] == 0


def test_pose_distance_counts_velocities(puppet):
    found = distances(puppet(left_elbow=(Y, wave)), puppet())
    assert found["pose-distance"] == approx(0.5 * np.hypot(1, 0.1 * 2 * np.pi) / 2**0.5, rel=0.003)


def test_point_cloud_distance_is_that_of_the_best_turn():
    flat = np.random.default_rng(1).normal(size=(2, 4, 3)) * (1, 0, 1)
    centred = flat - flat.mean(axis=1, keepdims=True)
    # Upright points of a great weight keep SciPy's best turn about the vertical.
    pinned = [np.vstack([points, 1e4 * Y]) for points in centred]
    misses = centred[0] - Rotation.align_vectors(*pinned)[0].apply(centred[1])
    found = distances(*(markers(np.tile(points, (30, 1, 1))) for points in flat))
    assert found["point-cloud-distance"] == approx(np.sqrt((misses**2).sum() / 4), rel=1e-5)


def test_time_warping_undoes_a_change_of_pace(waving):
    found = measure_clip(replace(waving, frame_time=1.5 / 120), waving)
    assert found["dtw-distance"].value < 0.002 < 0.05 < found["point-cloud-distance"].value
    assert "last 3.00 and 2.00 s" in found.notes[0]
    assert "80 and 120 frames a second" in found.notes[1]


def test_long_clips_are_warped_more_coarsely_or_not_at_all(waving, monkeypatch):
    motion = kinematics_of(waving)
    for pairs, value, note in ((2500, 0, "at 24 frames a second"), (100, None, "too long")):
        monkeypatch.setattr(comparison, "_MAX_WARP_PAIRS", pairs)
        (found,) = (m for m in compare(motion, motion) if m.name == "dtw-distance")
        assert found.value == value
        assert note in found.note


def test_multiple_correlation_follows_its_formula(puppet):
    # Within: (0.5 + 0 + 2) / 3. About the mean of 2.5: 9.5 / 5.
    curves = np.array([[1.0, 2, 3], [2, 2, 5]])[..., None]
    assert multiple_correlation(*curves) == approx(np.sqrt(1 - (2.5 / 3) / (9.5 / 5)))
    # Sinusoids of the amplitudes a and b give √(1 - (a - b)² / (a² + b²)).
    half = puppet(left_knee=(X, lambda t: wave(t) / 2))
    found = distances(half, puppet(left_knee=(X, wave)))
    assert found["multiple-correlation"] == approx(np.sqrt(1 - 0.25 / 1.25), abs=1e-3)
    assert distances(puppet(), puppet())["multiple-correlation"] is None


def test_size_rest_pose_and_frame_rate_drop_out(puppet):
    def clip(rate):
        return puppet(
            rate=rate, left_elbow=(Y, wave), left_shoulder=(Z, wave), shift=lambda t: t * Z
        )

    # The same motion on a smaller rig, whose left arm hangs at rest.
    plain, hang = clip(50), quat.about(Z, -1.2)
    arm = plain.skeleton.branch(JOINTS["left_shoulder"])
    offsets, translations = plain.skeleton.offsets * 0.8, plain.translations * 0.8
    offsets[arm[1:]] = translations[:, arm[1:]] = quat.rotate(hang, offsets[arm[1:]])
    world = plain.frames.rotations.copy()
    world[:, arm] = quat.multiply(world[:, arm], quat.inverse(hang))
    rig = replace(plain.skeleton, offsets=offsets)
    other = replace(plain, skeleton=rig, rotations=rig.local(world), translations=translations)
    found = measure_clip(other, clip(120))
    assert found["joint-angle-error"].value < 0.02
    assert found["marker-distance"].value < 1e-4
    assert "scaled by 1.250" in found.notes[1]


def test_one_take_in_two_formats_differs_only_in_its_trunk(shared_data):
    """The BVH conversion sets the neck, the head and the arms 11.6 cm nearer to the hips."""
    folder = shared_data / "motion"
    found = measure_clip(folder / "cmu/02_01.bvh", folder / "asf_amc/02_01.amc")
    assert found["joint-angle-error"].value < 0.01
    assert found["marker-distance"].value == approx(0.116 * 8 / 15, rel=0.02)
    assert any("The skeletons differ" in note for note in found.notes)


def test_markers_are_matched_by_name_and_their_gaps_left_out():
    places = np.tile(np.random.default_rng(0).normal(size=(4, 3)), (120, 1, 1))
    seen, shifted = np.ones((120, 4), bool), places[:, ::-1] + 0.2 * X
    seen[30:50, 0], shifted[30:50, 0] = False, 99
    found = measure_clip(markers(shifted, [f"Ann:{n}" for n in "dcba"], seen), markers(places))
    assert [found["marker-distance"].value, found["path-deviation"].value] == approx([0.2, 0.2])
    assert found["point-cloud-distance"].value == ZERO
    assert "3 markers that have no gaps" in found["dtw-distance"].note
    assert found["joint-angle-error"].value is None
    assert "start 0.20 m and 0° apart" in found.notes[1]


def test_an_animal_is_compared_with_its_own_skeleton_only(shared_data, waving):
    walk, run = (load_clip(shared_data / "motion/gltf/Fox.glb", animation=n) for n in (1, 2))
    found = measure_clip(walk, run)
    assert all(found[name].value is not None for name in COMPARISONS)
    assert found["joint-angle-error"].value > 5
    found = measure_clip(walk, waving)
    assert all(found[name].value is None and found[name].note for name in COMPARISONS)
