from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.blends import lights
from limen.experiments import StudyError, check_study, load_study
from limen.stimuli.motion.processing.scrambling import scrambling_shifts
from tests.helpers.builders import edit, scene

WALK = {"kind": "walk", "character": "point-light", "angle": 70}
STRONGEST = {"inversion": 180, "spatial-scramble": 1, "phase-scramble": 1}
TIMES = np.linspace(0, 3, 61)


def study(edit, shown=WALK, folder=None):
    keys = {"kind": edit} if isinstance(edit, str) else edit
    condition = {"name": "c", "scene": shown, "edit": keys, "range": [0, STRONGEST[keys["kind"]]]}
    return load_study({"name": "s", "condition": [condition]}, folder=folder)


def condition(*arguments):
    return study(*arguments).conditions[0]


def places(shown, times=TIMES):
    """(times, lights, 3)"""
    actor = shown.actors[0]
    return actor.pose(times - shown.key_time).positions[:, actor.character.joints]


def pictured(shown):
    """As x + iy."""
    return shown.camera.project(places(shown), 1.0) @ (1, 1j)


@pytest.mark.parametrize("path", ["in-place", "across"])
@pytest.mark.parametrize("kind", STRONGEST)
def test_neutral_is_the_unedited_walker_and_just_off_it_is_close(renderer, kind, path):
    shown = WALK | {"path": path}
    own = condition(kind, shown)
    plain = load_study({"name": "s", "condition": [{"name": "c", "scene": shown}]}).conditions[0]
    scenes = plain.reference(), own.scene(0), own.scene(STRONGEST[kind])
    unedited, neutral, strongest = (renderer.image(s, 1.1, (320, 180)).astype(int) for s in scenes)
    assert np.abs(places(scenes[0]) - places(scenes[1])).max() < 1e-3
    assert np.abs(unedited - neutral).sum() < 0.05 * unedited.sum()  # their facets no longer turn
    assert np.abs(unedited - strongest).sum() > 0.5 * unedited.sum()
    assert strongest.sum() == pytest.approx(unedited.sum(), rel=0.2)
    assert vars(replace(scenes[1], actors=())) == vars(replace(scenes[2], actors=()))
    assert np.abs(places(own.scene(STRONGEST[kind] / 1000)) - places(scenes[1])).max() < 0.01


@pytest.mark.parametrize("degrees", [30, 90, 180])
def test_inversion_turns_the_picture_clockwise(degrees):
    own = condition("inversion")
    new, old = (z - z.mean() for z in map(pictured, (own.scene(degrees), own.reference())))
    assert np.abs(new - old * np.exp(-1j * np.radians(degrees))).max() < 1e-3 * np.abs(old).max()


def test_about_the_horizontal_it_keeps_left_and_right():
    own = condition({"kind": "inversion", "axis": "horizontal"}, WALK | {"path": "across"})
    new, old = (z.ravel() for z in map(pictured, (own.scene(180), own.reference())))
    assert np.corrcoef(new.real, old.real)[0, 1] > 0.99
    assert np.corrcoef(new.imag, old.imag)[0, 1] < -0.99


@pytest.mark.parametrize("where", ["random", "swapped"])
def test_a_light_that_is_moved_keeps_its_motion(where):
    own = condition({"kind": "spatial-scramble", "places": where})
    shifts = np.array([places(own.scene(x)) - places(own.reference()) for x in (0.1, 0.4, 0.7, 1)])
    assert np.ptp(shifts, axis=1).max() < 1e-9
    metres = np.sqrt((shifts**2).sum(axis=3).mean(axis=(1, 2)))
    assert (np.diff(metres) > 0.05).all()
    (found,) = own.edit.read_back(own.scene(1), own.reference()).values()
    assert found == pytest.approx(metres[-1])
    other = condition({"kind": "spatial-scramble", "places": where, "seed": 1})
    assert np.abs(places(other.scene(1)) - places(own.scene(1))).max() > 0.3


@given(st.integers(0, 10**6), st.floats(0.01, 1), st.booleans())
def test_scrambled_lights_fill_the_box_that_they_filled(seed, share, swap):
    rng = np.random.default_rng(seed)
    moving = rng.normal(size=(13, 3)) + rng.normal(0, 0.1, (20, 13, 3))
    scrambled = moving + scrambling_shifts(moving, share, seed, swap)
    for edge in (np.min, np.max):
        assert edge(scrambled, 1).mean(0) == pytest.approx(edge(moving, 1).mean(0), abs=1e-6)


def test_swapped_lights_each_take_anothers_place():
    still = np.random.default_rng(0).normal(size=(1, 13, 3))
    swapped = (still + scrambling_shifts(still, 1, 0, swap=True))[0]
    gaps = np.linalg.norm(swapped[:, None] - still[0], axis=2)
    assert gaps.min(axis=0).max() < 1e-6
    assert gaps.diagonal().min() > 0.1


@pytest.mark.parametrize("level", [0.25, 1])
def test_delays_are_spread_evenly_over_their_share_of_a_cycle(level):
    """They are found by cross-correlation."""
    own = condition("phase-scramble")
    period = own.reference().actors[0].playback.period
    cycle = np.linspace(0, period, 520, endpoint=False)
    new, old = (
        np.fft.rfft(places(s, cycle), axis=0)[1:] for s in (own.scene(level), own.reference())
    )
    assert np.abs(new) == pytest.approx(np.abs(old), abs=0.05)  # each keeps its path
    matches = np.fft.irfft(np.pad((new * old.conj()).sum(axis=2), ((1, 0), (0, 0))), axis=0)
    delays = (matches.argmax(axis=0) / len(cycle) + 0.5) % 1 - 0.5
    assert np.sort(delays) == pytest.approx(level * np.linspace(-6, 6, 13) / 13, abs=0.003)


def test_delays_do_not_string_a_travelling_figure_out(shared_data):
    shown = {"kind": "clip", "character": "point-light", "clip": "cmu/08_01.bvh"}
    own = condition("phase-scramble", shown, shared_data / "motion")
    scenes = own.reference(), own.scene(1)
    assert scenes[1].duration == pytest.approx(276 / 120 - 1, abs=0.02)  # less the delays' span
    times = np.linspace(0, scenes[1].duration, 60)
    usual, scrambled = (np.ptp(places(one, times)[..., 2], axis=1).mean() for one in scenes)
    assert scrambled < usual + 0.15  # its 1.6 m/s would add 1.5 m


@pytest.mark.slow
@pytest.mark.parametrize("kind", STRONGEST)
def test_markers_keep_their_size_and_place_in_the_picture(shared_data, kind):
    shown = scene("clip", clip=shared_data / "motion" / "c3d" / "vicon_movement.c3d")
    error, *changes = lights(shown, edit(kind, in_place=True), STRONGEST[kind])
    assert not error > 0.01
    assert max(changes) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "doubt"),
    [
        ({"path": "across"}, "its direction shows the level"),
        ({"ground": "grey"}, "Remove `ground`"),
    ],
)
def test_other_cues_are_told_of(keys, doubt):
    for shown, told in ((WALK | keys, True), (WALK, False)):
        warnings = check_study(study("inversion", shown), pictures=False).warnings
        assert any(doubt in warning for warning in warnings) == told


@pytest.mark.parametrize(
    ("kind", "shown", "message"),
    [
        ("inversion", "walk", 'set character = "point-light"'),
        ("spatial-scramble", {"clip": "gltf/RiggedSimple.glb"}, "needs 3 lights or more"),
        ("phase-scramble", {"clip": "dialects/xsens_yxz.bvh"}, "lasts 0.50 s.* Lower its `cycle`"),
    ],
)
def test_what_has_too_few_lights_or_seconds_is_refused(shared_data, kind, shown, message):
    shown = shown if shown == "walk" else {"kind": "clip", "character": "point-light", **shown}
    with pytest.raises(StudyError, match=message):
        check_study(study(kind, shown, shared_data / "motion"), pictures=False)
