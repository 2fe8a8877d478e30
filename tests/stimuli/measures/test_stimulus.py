"""The measures of what a trial shows."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from limen.stimuli import Scene
from limen.stimuli.characters.mesh import Mesh
from limen.stimuli.characters.static import STILL, rigid
from limen.stimuli.measures.comparison import COMPARISONS
from limen.stimuli.measures.stimulus import measure_stimulus
from limen.stimuli.motion.route import Route
from limen.stimuli.scene import Actor, Camera
from limen.stimuli.scenes.walk import Walk
from tests.helpers.builders import condition_of

SIZE = (160, 120)


def values(scene, reference, **options):
    return {m.name: m.value for m in measure_stimulus(scene, reference, **options)}


def walk(path="across"):
    return replace(Walk(path=path, speed=1.2).build(), key_time=1.0, duration=2.0)


def with_route(scene, **changes):
    actor = scene.actors[0]
    return scene.with_actor(replace(actor, route=replace(actor.route, **changes)))


def test_a_route_counts():
    found = values(with_route(walk(), speed=1.5), walk())
    assert [found["path-deviation"], found["marker-distance"]] == approx([0.15, 0.15], rel=0.01)
    assert found["foot-skating"] == approx(0.3, rel=0.1)
    assert found["joint-angle-error"] == 0


def test_held_poses_count():
    actor = walk().actors[0]
    found = values(walk().with_actor(replace(actor, playback=actor.playback.in_poses(8))), walk())
    assert found["joint-angle-error"] > 1
    assert found["jerk"] > 5 * values(walk(), walk())["jerk"]


@pytest.mark.parametrize("path", ["in-place", "turning"])
def test_a_walker_on_the_spot_is_judged_as_one_who_travels(path):
    found = values(walk(path), walk(path))
    assert found == approx(values(walk(), walk()), abs=1e-5)
    assert found["foot-skating"] < 0.02


def test_actors_that_show_are_averaged():
    one = walk().actors[0]
    pair = replace(walk(), actors=(one, replace(one, name="other")))
    moved = with_route(pair, place=(0.0, 1.0))
    assert values(moved, pair)["marker-distance"] == approx(0.5)
    hidden = moved.with_actor(replace(pair.actor("other"), hidden=True))
    assert values(hidden, pair)["marker-distance"] == approx(1)


def test_the_ball_has_its_own_distance():
    condition = condition_of('"throw"', '"ball-horizontal"', (1, 1.5))
    scene, reference = condition.scene(1.2), condition.reference()
    found = {m.name: m for m in measure_stimulus(scene, reference)}
    ball, velocity = found["prop-distance"], reference.props[0].path.velocity
    later = np.interp(scene.key_time + np.array([-0.1, 0.2]), ball.times, ball.series)
    assert later == approx([0, 0.2 * 0.2 * np.hypot(*velocity[::2])], rel=1e-3)
    assert found["marker-distance"].value == 0


@pytest.mark.slow
def test_every_scene_gives_the_same_names(renderer, tmp_path):
    for level, grey in ((0, 100), (1, 130)):
        Image.new("L", (80, 60), grey).save(tmp_path / f"{level}.png")
    media = f'{{ kind = "media", file = "{tmp_path.as_posix()}/{{level}}.png" }}'
    found = []
    for scene, edit, levels in (
        (media, '"media"', (0, 1)),
        ('{ kind = "crowd", count = 4, seconds = 1 }', '"lod"', (1, 0.5)),
        ('{ kind = "walk", character = "point-light", seconds = 1 }', '"inversion"', (0, 180)),
    ):
        condition = condition_of(scene, edit, levels)
        pair = condition.scene(levels[1], size=SIZE), condition.reference(size=SIZE)
        measures = measure_stimulus(*pair, pictures=True)
        assert all(m.note if m.value is None else np.isfinite(m.value) for m in measures)
        found.append({m.name: m.value for m in measures})
    images, crowd, lights = found
    assert list(images) == list(crowd) == list(lights)
    # A quarter of the picture differs by 30 levels.
    assert {k: v for k, v in images.items() if v is not None} == {"image-difference": approx(15)}
    assert crowd["image-difference"] > 0 == crowd["marker-distance"]
    assert lights["marker-distance"] > 0.5


def test_the_overlap_of_a_square_moved_by_half_its_side(renderer):
    corners = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, 1.5, 0], [-0.5, 1.5, 0]])
    square = rigid(Mesh.rigid(corners, np.array([[0, 1, 2], [0, 2, 3]]), (1, 0, 0)))
    actor = Actor("square", square, STILL, route=Route())
    scene = Scene((actor,), camera=Camera((0, 1, 4), (0, 1, 0)), size=SIZE)
    found = values(with_route(scene, place=(0.5, 0.0)), scene, pictures=True)
    assert found["silhouette-overlap"] == approx(1 / 3, abs=0.015)
    assert found["marker-distance"] == 0.5
    same = values(scene, scene, pictures=True)
    assert (same["image-difference"], same["silhouette-overlap"]) == (0, 1)


def test_a_trial_that_is_too_long_has_no_figures():
    endless = replace(walk(), duration=601.0)
    found = measure_stimulus(endless, endless)
    assert all(m.value is None and "600 s" in m.note for m in found if m.name in COMPARISONS)


@pytest.mark.slow
def test_no_rate_of_poses_falls_in_step_with_the_moments_that_are_measured(renderer):
    smooth = replace(walk(), duration=3.0, key_time=1.5, size=SIZE)
    for rate in (4, 30):
        playback = replace(smooth.actors[0].playback, updates=rate)
        held = smooth.with_actor(replace(smooth.actors[0], playback=playback))
        found = values(held, smooth, pictures=rate == 4)
        assert found["point-cloud-distance"] > 0.5 * found["marker-distance"] > 0
        assert rate == 30 or found["image-difference"] > 1


def test_a_longer_idle_round_the_action_changes_no_measure():
    condition = condition_of('"throw"', '"throw-speed"', (1, 1.5))
    pair = condition.scene(1.3), condition.reference()
    pair = [replace(s, key_time=s.key_time + 1, duration=s.duration + 2) for s in pair]
    padded = [replace(s, key_time=s.key_time + 1, duration=s.duration + 3) for s in pair]
    assert values(*padded) | {"prop-distance": 0} == approx(values(*pair) | {"prop-distance": 0})
