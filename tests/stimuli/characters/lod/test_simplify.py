import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import mesh_detail
from limen.stimuli.characters.gltf.primitives import flat_shaded
from limen.stimuli.characters.gltf.reader import read_character
from limen.stimuli.characters.lod.simplify import simplified
from limen.stimuli.characters.lod.welding import count_points
from limen.stimuli.characters.loft import ellipsoid
from limen.stimuli.characters.mesh import Mesh
from limen.stimuli.characters.static import rigid
from limen.stimuli.errors import StimulusError
from limen.stimuli.scenes import SCENES
from tests.helpers.mesh_measures import count_positions

GREY = (0.5, 0.5, 0.5)
BALL = rigid(ellipsoid(1, GREY, 40))
MAN = pytest.param("man", marks=pytest.mark.download)


@pytest.fixture(scope="module", params=["mannequin", MAN, "CesiumMan.glb"])
def walk(request):
    model = request.param
    if model == "man":
        request.getfixturevalue("people")
    if "." in model:
        model = request.getfixturevalue("shared_data") / "motion" / "gltf" / model
    return SCENES["walk"](character=model)


def sheet(side):
    """A flat square from 0 to 1, whose texture coordinates are its X and Y."""
    points = np.c_[np.indices((side, side)).reshape(2, -1).T / (side - 1), np.zeros(side**2)]
    index = np.arange(side**2).reshape(side, side)
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    mesh = Mesh.rigid(points, quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3), GREY)
    return replace(mesh, uvs=points[:, :2])


def volume(places, triangles):
    return np.linalg.det(places[triangles]).sum() / 6


def is_closed(places, triangles):
    corners = np.unique(places.round(9), axis=0, return_inverse=True)[1][triangles]
    edges = corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()
    return sorted(edges) == sorted(edge[::-1] for edge in edges)


@pytest.mark.slow
def test_the_share_is_within_a_hundredth_of_the_level(walk):
    assert mesh_detail.share_errors(walk, np.geomspace(0.05, 1, 12))[0] <= 0.01


@pytest.mark.slow
def test_the_picture_differs_ever_more_but_not_in_size_or_brightness(walk, renderer):
    looks = mesh_detail.looks(walk, (240, 320), [0.3])
    differences = [look.difference for look in looks]
    assert differences[0] == 0 and all(np.diff(differences) > 0)
    for look in looks:
        assert look.area == pytest.approx(1, abs=0.04)
        assert look.brightness == pytest.approx(1, abs=0.02)


@pytest.mark.slow
def test_a_building_that_loses_its_white_trim_stays_as_bright(renderer):
    for look in mesh_detail.looks(SCENES["object"](), (320, 320), [0.0])[:-1]:
        assert (look.area, look.brightness) == pytest.approx((1, 1), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.5, 0.1, 0.05])
def test_seams_stay_shut_and_the_volume_stays_in_any_pose(shared_data, share):
    model = shared_data / "motion" / "gltf" / "CesiumMan.glb"
    actor = SCENES["walk"](character=model).build().actors[0]
    full, coarse = actor.character.mesh, simplified(actor.character, share).mesh
    assert len(coarse.vertices) > count_positions(coarse)  # it has seams
    for time in (0.0, 0.25):
        palette = actor.palette(np.array(time))
        assert is_closed(coarse.skinned(palette), coarse.triangles)
        assert volume(coarse.skinned(palette), coarse.triangles) == pytest.approx(
            volume(full.skinned(palette), full.triangles), rel=0.03
        )


def test_parts_keep_their_places_and_colours(people):
    man = SCENES["walk"](character="man").build().actors[0].character
    coarse = simplified(man, 0.1)
    for name, mask in man.parts.items():
        ours, theirs = coarse.parts[name], mask
        for ends in (np.min, np.max):
            height = ends(coarse.mesh.vertices[ours, 1])
            assert height == pytest.approx(ends(man.mesh.vertices[theirs, 1]), abs=0.03)
    shirts = (np.median(c.mesh.colours[c.parts["shirt"]], axis=0) for c in (coarse, man))
    assert next(shirts) == pytest.approx(next(shirts), abs=0.03)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.floats(0.05, 1))
def test_a_ball_stays_a_closed_ball(share):
    mesh, full = simplified(BALL, share).mesh, BALL.mesh
    assert abs(len(mesh.vertices) - share * len(full.vertices)) <= 0.5
    assert is_closed(mesh.vertices, mesh.triangles)
    assert volume(mesh.vertices, mesh.triangles) == pytest.approx(
        volume(full.vertices, full.triangles), rel=0.005
    )
    assert np.sum(mesh.normals * mesh.vertices, axis=1).min() > 0.85
    assert mesh.colours == pytest.approx(0.5, abs=0.01)


def test_a_flat_sheet_keeps_its_outline_and_its_texture():
    mesh = simplified(rigid(sheet(20)), 0.05).mesh
    a, b, c = mesh.vertices[mesh.triangles.T]
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() > 0 and areas.sum() == pytest.approx(1)
    assert mesh.uvs == pytest.approx(mesh.vertices[:, :2])


@pytest.mark.slow
def test_what_was_shaded_flat_still_is():
    faceted = rigid(flat_shaded(BALL.mesh))
    assert count_points(faceted.mesh) == len(BALL.mesh.vertices)
    mesh = simplified(faceted, 0.2).mesh
    a, b, c = mesh.vertices[mesh.triangles.T]
    faces = np.cross(b - a, c - a)
    agreement = np.einsum("tki,ti->tk", mesh.normals[mesh.triangles], faces)
    assert np.median(agreement / np.linalg.norm(faces, axis=1)[:, None]) == pytest.approx(1)


def test_pieces_that_touch_but_follow_other_bones_are_not_joined():
    twins = Mesh.join([BALL.mesh.bound_to([0]), BALL.mesh.bound_to([1])])
    assert count_points(twins) == 2 * len(BALL.mesh.vertices)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 60), st.floats(0.001, 1))
def test_any_heap_of_triangles_gives_a_mesh(seed, count, share):
    random = np.random.default_rng(seed)
    triangles = np.r_[[[0, 1, 2]], random.integers(0, 20, (count, 3))]
    points = np.r_[np.eye(3), random.integers(0, 3, (17, 3))]  # many coincide, or lie in line
    full = Mesh.rigid(points, triangles, GREY)
    mesh = simplified(rigid(full), share).mesh
    assert 0 < len(mesh.triangles) <= len(triangles)
    assert all(np.isfinite(values).all() for values in (mesh.vertices, mesh.normals, mesh.colours))


def test_all_of_it_is_the_character_itself_and_none_is_refused():
    assert simplified(BALL, 1) is BALL
    for share in (0, -1, 1.5, float("nan")):
        with pytest.raises(StimulusError, match="fraction of vertices"):
            simplified(BALL, share)


def test_a_huge_mesh_is_refused():
    huge = replace(BALL.mesh, triangles=np.tile([0, 1, 2], (500_001, 1)))
    with pytest.raises(StimulusError, match="500,001 triangles"):
        simplified(replace(BALL, mesh=huge), 0.5)


@pytest.mark.slow
def test_only_a_few_levels_are_kept():
    levels = [weakref.ref(simplified(BALL, share)) for share in np.linspace(0.1, 0.9, 60)]
    gc.collect()
    assert sum(level() is not None for level in levels) <= 16


def test_equal_meshes_share_their_order(shared_data, monkeypatch):
    fox = read_character(shared_data / "motion" / "gltf" / "Fox.glb")
    first = simplified(fox, 0.5).mesh
    monkeypatch.delattr("limen.stimuli.characters.lod.simplify.collapses")
    again = simplified(replace(fox, mesh=replace(fox.mesh)), 0.5).mesh
    assert again is not first and np.array_equal(again.vertices, first.vertices)
