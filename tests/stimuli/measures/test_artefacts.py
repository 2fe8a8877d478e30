"""Foot skating and jerk, on cases with a known answer."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from limen.stimuli import StimulusError, measure_clip
from limen.stimuli.measures import kinematics
from limen.stimuli.measures.artefacts import foot_skating, jerk
from limen.stimuli.measures.kinematics import kinematics_of
from tests.helpers.builders import walker

X, Y, Z = np.eye(3)


@pytest.mark.parametrize(("hertz", "rate"), [(1, 120), (3, 120), (2, 240), (1, 60)])
def test_the_jerk_of_a_sinusoid(puppet, hertz, rate):
    clip = puppet(2.4, rate, shift=lambda t: 0.1 * X * np.sin(2 * np.pi * hertz * t))
    expected = 0.1 * (2 * np.pi * hertz) ** 3 / np.sqrt(2)
    assert jerk(kinematics_of(clip)).value == approx(expected, rel=0.01)


def test_a_steady_acceleration_has_no_jerk(puppet):
    assert jerk(kinematics_of(puppet(shift=lambda t: t**2 * Z))).value < 0.1  # a walk's is 150


def test_a_gliding_body_skates_at_its_speed_but_not_in_the_air(puppet):
    glide = puppet(shift=lambda t: t * (0.3, 0, 0.4) + (np.abs(t - 1) < 0.25) * 0.2 * Y)
    found = foot_skating(kinematics_of(glide))
    assert found.value == approx(0.5, rel=0.01)
    assert np.isnan(found.series).mean() == approx(0.25, abs=0.01)
    assert foot_skating(kinematics_of(glide.moved(shift=Y))).value is None


def test_a_walk_skates_by_what_its_travel_lacks():
    actor, times = walker(speed=1.2), np.arange(361) / 120

    def carried(speed):
        return replace(actor, route=replace(actor.route, speed=speed)).recorded(times, 1 / 120)

    assert foot_skating(kinematics_of(carried(1.2))).value < 0.03
    assert foot_skating(kinematics_of(carried(0.9))).value == approx(0.3, rel=0.1)
    assert not measure_clip(carried(0.9)).notes
    assert "treadmill" in measure_clip(carried(0)).notes[0]


def test_blocks_join_without_a_seam(monkeypatch):
    clip = walker().recorded(np.arange(130) / 120, 1 / 120)
    whole = kinematics_of(clip)
    monkeypatch.setattr(kinematics, "_BLOCK", 43)
    for name in ("points", "angles", "soles", "slips"):
        assert getattr(kinematics_of(clip), name) == approx(getattr(whole, name), abs=1e-12)


@pytest.mark.parametrize("frames", [1, 2, 5, 52])
def test_the_shortest_clips_give_what_is_defined(puppet, frames):
    clip = puppet((frames - 1) / 120)
    found = measure_clip(clip.moved(shift=X), clip)
    assert found["marker-distance"].value == approx(1)
    assert found["jerk"].value == (0 if frames == 52 else None)
    assert all(one.note if one.value is None else np.isfinite(one.value) for one in found.values())


def test_a_long_clip_is_refused(puppet):
    with pytest.raises(StimulusError, match="lasts 601 s, and at most 600 s"):
        measure_clip(puppet(601, rate=1))
