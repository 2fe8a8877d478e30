"""The camera, light, ground and background that every scene has."""

import re
from dataclasses import replace

import numpy as np
import pytest

from limen.experiments import StudyError, load_study
from limen.stimuli.edits import EDITS
from limen.stimuli.scenes import SCENES, SceneSettings
from tests.helpers.builders import apply_edit

SIZE = (320, 180)


class Plain(SceneSettings):
    """As a plugin would write it, with no stage of its own."""

    def build(self):
        return replace(SCENES["walk"](path="across").build(), key_time=0.5, duration=1.0)

    def describe(self):
        return []


def staged(kind, variants=(), **keys):
    scene = (SCENES[kind] if isinstance(kind, str) else kind)(**keys)
    stage = scene.stage([scene.build(), *variants], 16 / 9)
    return replace(stage.set(scene.build()), size=SIZE), stage.warnings


def seen_from(scene, actor):
    """Degrees clockwise from the actor's front, going by its hips."""
    joints = scene.tracks(scene.key_time - 0.3)
    right = (joints[actor, "right_hip"] - joints[actor, "left_hip"]) * (1, 0, 1)
    eye = scene.camera.position - joints[actor, "hips"]
    return np.degrees(np.arctan2(eye @ right, eye @ np.cross((0, 1, 0), right)))


def furthest_out(scene):
    points = np.array([*scene.tracks(np.linspace(0, scene.duration, 97)).values()])
    return np.abs(scene.camera.project(points, 16 / 9)).max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "actor", "keys", "angle"),
    [
        ("walk", "walker", {}, 90),
        ("push", "target", {"direction": 90}, -150),
        (Plain, "walker", {}, 60),
    ],
)
def test_an_angle_is_from_the_main_actors_front(kind, actor, keys, angle):
    scene, warnings = staged(kind, camera={"angle": angle}, **keys)
    assert seen_from(scene, actor) == pytest.approx(angle, abs=10)
    assert furthest_out(scene) < 1 and not warnings


def test_so_it_is_for_a_turned_clip_and_for_a_crowd(pitch):
    clip = {"file": pitch, "end": 0.3, "facing": 10, "turn": 70}
    camera = staged("clip", clip=clip, camera={"angle": 90})[0].camera
    x, _, z = -camera.axes[2]
    assert np.degrees(np.arctan2(x, z)) == pytest.approx(10 + 70 - 90, abs=2)
    crowd, _ = staged("crowd", count=20, camera={"angle": 90})
    assert {*np.degrees(crowd.actors[0].copies.headings).round()} == {90, -90}


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "elevation"), [(0, 0), (-120, 70)])  # in the ball's way; above
def test_from_anywhere_every_level_stays_in_view(angle, elevation):
    fast = apply_edit(EDITS["throw-speed"](), SCENES["throw"](), 1.5)
    scene, _ = staged("throw", [fast], camera={"angle": angle, "elevation": elevation})
    assert furthest_out(scene) < 1
    assert furthest_out(replace(scene, actors=fast.actors, props=fast.props)) < 1


@pytest.mark.slow
def test_a_fixed_camera_is_kept_and_the_fix_that_it_names_works():
    camera = {"angle": 180, "distance": 4, "fov": 15}
    scene, warnings = staged("throw", camera=camera)
    joints = scene.tracks(scene.key_time + np.array([0, 0.1]))
    flight = np.diff(joints["ball", "ball"], axis=0)[0, ::2]
    behind = (joints["thrower", "hips"][0] - scene.camera.position)[::2]
    assert behind @ flight / np.linalg.norm(flight) == pytest.approx(4, abs=0.5)
    assert scene.camera.fov == 15
    assert [warning.split()[1] for warning in warnings] == ["thrower", "ball"]
    for key in ("fov", "distance"):
        value = float(re.search(rf"`{key}` to ([\d.]+)", warnings[0])[1])
        scene, left = staged("throw", camera=camera | {key: value})
        assert furthest_out(scene) < 1 and not left


def test_a_walks_own_keys_are_short_for_the_cameras():
    keys = {"angle": 120, "distance": 12, "fov": 20}
    (short, _), (long, _) = staged("walk", **keys), staged("walk", camera=keys)
    assert (short.camera, short.actors[0].route) == (long.camera, long.actors[0].route)


def test_colours_are_those_given_and_lights_stay_unlit(renderer):
    look = {"light": {"sun": 0.2, "ambient": 0.1, "colour": "red"}, "background": "#204060"}
    scene, warnings = staged("walk", character="point-light", **look)
    picture = renderer.image(scene, 1.0, SIZE)
    assert (picture[[0, -1]] == (0x20, 0x40, 0x60)).all() and not warnings
    assert picture.reshape(-1, 3).max(axis=0).tolist() == [255, 255, 255]
    assert (picture >= (0x20, 0x40, 0x60)).all()  # no shadow
    assert "nearly the colour" in staged("walk", character="point-light", background="white")[1][0]


def shadow(renderer, scene):
    """How much darker the white ground is, where the red walker is not."""
    picture = renderer.image(scene, scene.key_time, SIZE).astype(float)
    return (255 - picture[..., 1]) * (picture[..., 0] <= picture[..., 2])


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "elevation"), [(90, 15), (-90, 45), (180, 85)])
def test_an_impostors_shadow_is_the_meshs_under_any_sun(renderer, angle, elevation):
    scene, _ = staged(
        "walk",
        seconds=0.1,
        character={"model": "mannequin", "colours": {"all": "red"}},
        camera={"elevation": 50, "distance": 20},
        light={"angle": angle, "elevation": elevation, "ambient": 0.3},
        ground="white",
        background="white",
    )
    edit = EDITS["impostor"]()
    flat = edit.change_staged(edit.change_scene(scene, 0.5), 0.5, (0.5, 1))
    mesh, card = shadow(renderer, edit.reference(flat, scene)), shadow(renderer, flat)
    assert card.sum() == pytest.approx(mesh.sum(), rel=0.15)
    assert np.corrcoef(mesh.ravel(), card.ravel())[0, 1] > 0.9
    if abs(angle) == 90:  # the head's shadow lies height / tan(elevation) to the other side
        columns = np.flatnonzero((mesh > 30).any(axis=0)) - SIZE[0] / 2
        metres = (
            -np.sign(angle) * columns / scene.camera.pixels_per_metre(np.array([0, 0, 0]), SIZE)
        )
        assert metres.max() == pytest.approx(1.72 / np.tan(np.radians(elevation)), rel=0.1)


@pytest.mark.parametrize("look", [{"light": {"shadows": False}}, {"light": {"sun": 0}}, {}])
def test_no_shadow_without_sun_or_ground(renderer, look):
    red = {"colours": {"all": "red"}}
    ground = "white" if look else "none"
    scene, _ = staged("walk", character=red, ground=ground, background="white", **look)
    assert not shadow(renderer, scene).any()


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ('"throw", light = { elevation = 5 }', "too low.*from 15 to 85"),
        ('"throw", light = { sun = 0, ambient = 0 }', "no light"),
        ('"throw", camera = { angel = 5 }', "Did you mean 'angle'"),
        ('"throw", ground = "gras"', "not a colour"),
        ('"walk", distance = 5, camera = { distance = 6 }', "Remove one"),
        ('"crowd", camera = { fov = 1 }', "from 10 to 75"),
    ],
)
def test_mistakes_name_their_fix(study_file, keys, fix):
    with pytest.raises(StudyError, match=fix):
        load_study(study_file(scene=f"{{ kind = {keys} }}"))
