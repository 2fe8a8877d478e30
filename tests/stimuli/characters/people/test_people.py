import os
import shutil
import subprocess
from zipfile import ZipFile

import numpy as np
import pytest

from limen.stimuli.characters.people import fetch_people, person
from limen.stimuli.errors import StimulusError
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.skeleton.humanoid import find_humanoid

WHEEL = "anny-0.6.2-py3-none-any.whl"
build = person.__wrapped__  # past the process's cache

# Degrees about X, Y and Z.
POSES = {
    "rest": {},
    "arms overhead": {"clavicle_l": (0, 0, 20), "upperarm_l": (0, 0, 105),
                      "upperarm_r": (0, 0, -120), "neck_01": (-15, 20, 0), "head": (0, 40, 0)},
    "lunge": {"thigh_l": (-85, 0, 0), "calf_l": (90, 0, 0), "thigh_r": (30, 0, 0),
              "spine_02": (0, 30, 0), "lowerarm_l": (-90, 0, 0)},
    "sitting": {"thigh_l": (-90, 0, 0), "thigh_r": (-90, 0, 0), "calf_l": (90, 0, 0),
                "calf_r": (90, 0, 0), "spine_01": (15, 0, 0), "neck_01": (25, 0, 0)},
}  # fmt: skip


@pytest.fixture(params=["man", "woman"])
def name(request, people):
    return request.param


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty cache, and a folder that is the only place where pip looks."""
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("LIMEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    return folder


def cached(index):
    return list((index.parent / "cache" / "people").iterdir())


def joint(character, name):
    return character.skeleton.rest[character.skeleton.names.index(name)]


def triangles_of(character, part):
    return character.mesh.triangles[character.parts[part][character.mesh.triangles].all(axis=1)]


def open_edge(triangles):
    edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    edges, counts = np.unique(edges, axis=0, return_counts=True)
    return np.unique(edges[counts == 1])


def winding(point, corners):
    """1 inside a closed surface, and 0 outside, from the solid angles of its triangles."""
    a, b, c = quat.unit(corners - point).transpose(1, 0, 2)
    volumes = np.sum(a * np.cross(b, c), axis=1)
    return np.arctan2(volumes, 1 + np.sum(a * b + b * c + c * a, axis=1)).sum() / (2 * np.pi)


def test_they_stand_on_the_floor_at_ordinary_heights(name):
    character = person(name)
    heights = character.mesh.vertices[:, 1]
    assert heights.min() == pytest.approx(0, abs=1e-6)
    assert heights.max() == pytest.approx({"man": 1.78, "woman": 1.66}[name], abs=0.01)
    assert joint(character, "hand_l")[0] > 0.3
    assert joint(character, "ball_l")[2] > joint(character, "foot_l")[2]


def test_the_rig_is_a_humanoid_with_fingers(name):
    skeleton = person(name).skeleton
    assert skeleton.parents[0] == -1
    assert all(0 <= parent <= child for child, parent in enumerate(skeleton.parents[1:]))
    assert len(skeleton.names) <= 72 and "pinky_03_r" in skeleton.names
    assert skeleton.names[find_humanoid(skeleton).joints["left_elbow"]] == "lowerarm_l"


def test_the_mesh_is_sound_and_light(name):
    mesh = person(name).mesh
    assert len(mesh.triangles) <= 30_000
    assert len(np.unique(mesh.triangles)) == len(mesh.vertices)
    assert mesh.weights.min() >= 0 and np.allclose(mesh.weights.sum(axis=1), 1)
    assert np.isfinite(mesh.vertices).all() and np.isfinite(mesh.normals).all()
    assert mesh.colours.min() >= 0 and mesh.colours.max() <= 1


def test_parts_do_not_overlap_and_leave_out_the_eyes(name):
    character = person(name)
    assert set(character.parts) == {"skin", "hair", "shirt", "trousers", "shoes"}
    owners = np.sum(list(character.parts.values()), axis=0)
    assert owners.max() == 1
    colours, heights = character.mesh.colours, character.mesh.vertices[:, 1]
    unnamed = colours[(owners == 0) & (heights > joint(character, "neck_01")[1])]
    assert (unnamed.max(axis=1) < 0.1).any()  # pupils


def test_there_is_no_body_under_the_clothes(name):
    character = person(name)
    mesh, parts = character.mesh, character.parts
    x, y, _ = mesh.vertices.T
    shoulder = joint(character, "upperarm_l")
    covered = (y < shoulder[1] - 0.03) & (y > joint(character, "foot_l")[1] + 0.06)
    arms = (abs(x) > shoulder[0] + 0.02) & (y > joint(character, "pelvis")[1] - 0.05)
    trunk_and_legs = covered & ~arms
    assert (parts["shirt"] | parts["trousers"])[trunk_and_legs].all()
    # Whatever it is called, nothing there has the hue of the hands.
    hues = quat.unit(mesh.colours)
    skin = np.median(hues[abs(x) > joint(character, "hand_l")[0]], axis=0)
    assert np.linalg.norm(hues[trunk_and_legs] - skin, axis=1).min() > 0.1


@pytest.mark.parametrize("pose", POSES)
def test_the_cut_ends_of_the_skin_and_the_trousers_stay_inside_the_shirt(name, pose):
    character = person(name)
    skeleton, rest = character.skeleton, character.mesh.vertices
    degrees = np.array([POSES[pose].get(joint, (0, 0, 0)) for joint in skeleton.names], dtype=float)
    turns = quat.about(degrees, np.radians(np.linalg.norm(degrees, axis=1)))
    places = character.mesh.skinned(character.palette(skeleton.forward(turns, skeleton.offsets)))
    skin, trousers = (open_edge(triangles_of(character, part)) for part in ("skin", "trousers"))
    waist = trousers[rest[trousers, 1] > rest[trousers, 1].max() - 0.01]
    if "thigh_l" in POSES[pose]:  # in front, a raised thigh hides both the waist and the hem
        waist = waist[rest[waist, 2] < joint(character, "thigh_l")[2]]
    ends = np.concatenate([skin[rest[skin, 1] < joint(character, "neck_01")[1]], waist])
    assert len(ends) > 100
    shirt = places[triangles_of(character, "shirt")]
    assert min(winding(point, shirt) for point in places[ends[::3]]) > 0.5


def test_a_person_is_the_same_every_time_and_needs_no_pip(people, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    first, again = person("woman"), build("woman")
    assert person("woman") is first
    for column in ("vertices", "normals", "colours", "bones", "weights", "triangles"):
        assert np.array_equal(getattr(first.mesh, column), getattr(again.mesh, column))


def test_absent_data_name_the_command(index):
    with pytest.raises(StimulusError, match=r"not been downloaded.*limen fetch people"):
        build("man")


def test_fetching_mends_a_damaged_cache_and_then_does_nothing(people, index, monkeypatch):
    shutil.copy(people, index)
    damaged = index.parent / "cache" / "people" / WHEEL
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(people.read_bytes()[:1000])
    with pytest.raises(StimulusError, match=r"damaged.*limen fetch people"):
        build("man")
    assert fetch_people().stat().st_size == people.stat().st_size
    assert cached(index) == [damaged]
    monkeypatch.delattr(subprocess, "run")
    assert fetch_people() == damaged


def test_a_failing_pip_is_quoted(index):
    with pytest.raises(StimulusError, match=r"(?s)pip could not download.*No matching"):
        fetch_people()
    assert not cached(index)


def test_a_wheel_with_another_hash_is_discarded(index):
    with ZipFile(index / WHEEL, "w") as wheel:
        about = "anny-0.6.2.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: anny\nVersion: 0.6.2\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    with pytest.raises(StimulusError, match="SHA-256"):
        fetch_people()
    assert not cached(index)


def test_a_cache_that_cannot_be_made_names_the_setting(index):
    (index.parent / "cache").write_text("a file, not a folder")
    with pytest.raises(StimulusError, match="LIMEN_CACHE"):
        fetch_people()
