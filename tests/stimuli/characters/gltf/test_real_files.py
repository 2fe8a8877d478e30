"""Real files against values that were checked with three.js."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limen.stimuli.characters.gltf.reader import read_character
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.formats.gltf import read_gltf

pytestmark = pytest.mark.slow

PEOPLE = ["CesiumMan.glb", "RiggedFigure.glb", "quaternius_male.glb", "quaternius_female.glb"]
SKINNED = [*PEOPLE, "Fox.glb", "RiggedSimple.glb", "SimpleSkin.gltf"]
CUBES = "InterpolationTest/InterpolationTest.gltf"


@pytest.fixture(scope="module")
def known(shared_data):
    folder = shared_data / "motion"
    files = json.loads((folder / "reference.json").read_text(encoding="utf-8"))["files"]
    found = {
        name.removeprefix("gltf/"): (folder / name, facts)
        for name, facts in files.items()
        if facts["format"] == "gltf"
    }
    assert set(found) == {*SKINNED, CUBES}
    return found


@pytest.mark.parametrize("name", SKINNED)
def test_joints_are_where_the_reference_has_them(known, name):
    path, facts = known[name]
    recording = read_gltf(path, facts["animation"])
    clip, tolerance = recording.clip, facts["tolerance"]
    assert len(recording.joints) == facts["joint_count"]
    assert (recording.frames, recording.vertices) == (facts["frame_count"], facts["vertex_count"])
    assert len(recording.animations) == len(facts["animation_names"])
    assert clip.end == pytest.approx(facts["duration"] or 0, abs=1e-5)
    assert not clip.warnings
    for joint, places in facts["positions"].items():
        sampled = clip.pose(facts["times"]).positions[:, clip.skeleton.names.index(joint)]
        assert_allclose(sampled, places, atol=tolerance, rtol=0)
        for frame, place in zip(facts["frames"] or [], places, strict=False):
            exact = recording.positions(frame)[recording.joints.index(joint)]
            assert_allclose(exact, place, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", SKINNED)
def test_skinned_vertices_are_where_the_reference_has_them(known, name):
    path, facts = known[name]
    character, clip = read_character(path), read_gltf(path, facts["animation"]).clip
    assert character.skeleton.names == clip.skeleton.names
    assert (character.skeleton.offsets == clip.skeleton.offsets).all()
    assert len(character.mesh.vertices) == facts["vertex_count"]
    assert not character.warnings
    first = max(map(int, facts["skinned_vertices"])) + 1  # the first primitive's last is listed
    for n, time in enumerate(facts["times"]):
        vertices = character.mesh.skinned(character.palette(clip.pose(time)))[:first]
        for vertex, places in facts["skinned_vertices"].items():
            assert_allclose(vertices[int(vertex)], places[n], atol=facts["tolerance"], rtol=0)
        bounds = [vertices.min(axis=0), vertices.max(axis=0)]
        assert_allclose(bounds, facts["skinned_bounds"][n], atol=facts["tolerance"], rtol=0)


@pytest.mark.parametrize("name", PEOPLE)
def test_people_rest_upright_on_the_floor_with_their_normals_outwards(known, name):
    mesh = read_character(known[name][0]).mesh
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    assert abs(low[1]) < 0.01 and 1.4 < high[1] < 1.9
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    agreement = np.sum(np.cross(b - a, c - a) * mesh.normals[mesh.triangles[:, 0]], axis=1)
    assert np.mean(agreement > 0) > 0.95


def test_every_kind_of_interpolation_matches_the_reference(known):
    path, facts = known[CUBES]
    recording, character = read_gltf(path), read_character(path)
    assert (recording.joints, recording.frames, recording.vertices) == ((), 5, 28)
    assert [file.suffix for file in character.files] == [".gltf", ".bin", ".jpg"]
    for name, case in facts["animations"].items():
        clip = read_gltf(path, name.upper()).clip
        pose, joint = clip.pose(facts["times"]), clip.skeleton.names.index(case["node"])
        matrices = np.array(case["world_matrices"])
        assert_allclose(pose.positions[:, joint], matrices[..., 3], atol=facts["tolerance"])
        assert ("Scale" in name) == any("scale" in warning for warning in clip.warnings)
        if "Scale" not in name:
            turns = quat.matrices(pose.rotations[:, joint])
            assert_allclose(turns, matrices[..., :3], atol=facts["tolerance"])
