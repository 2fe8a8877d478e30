import math
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from limen.experiments import StudyError, load_study
from limen.experiments.study.display_settings import DisplaySettings
from limen.runner import SessionError
from limen.runner.window.monitor import Monitor, row_corners, warn_of_other_pixels, with_profile
from limen.runner.window.window import measure_window

# 40 pixels a centimetre, from so far away that a centimetre is a degree.
DESK = {"width_cm": 48, "distance_cm": 57.29}
SCREEN = (1920, 1080)


def corners_of(monitor, count):
    return row_corners(count, monitor.panel(count), monitor.window)


def test_degrees_follow_the_screens_width_also_in_a_small_window():
    monitor = Monitor(DisplaySettings(**DESK, stimulus_deg=(10, 2)), SCREEN, (800, 600))
    assert monitor.degrees(40) == pytest.approx(1, abs=1e-3)
    assert monitor.panel(1) == (401, 80)  # 2 × 57.29 cm × tan 5° is 10.02 cm
    assert corners_of(monitor, 1) == [(199, 260)]
    assert Monitor(DisplaySettings(), SCREEN, SCREEN).degrees(40) is None


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_a_hidpi_screen_has_more_pixels_for_the_same_angle(scale):
    handle = SimpleNamespace(clientSize=(1440, 900), frameBufferSize=(1440 * scale, 900 * scale))
    filled = measure_window(handle, DisplaySettings(width_cm=30, distance_cm=15), (1440, 900))
    assert (filled.panel(1), corners_of(filled, 1)) == (handle.frameBufferSize, [(0, 0)])
    assert filled.describe()["size_deg"][0] == 90
    sized = DisplaySettings(width_cm=30, distance_cm=15, stimulus_deg=(53.13, 53.13))  # 15 cm
    assert measure_window(handle, sized, (1440, 900)).panel(1) == (720 * scale, 720 * scale)


@given(st.integers(1, 6), st.none() | st.tuples(st.floats(1, 20), st.floats(1, 25)))
def test_panels_are_centred_and_apart_and_have_their_angle(count, degrees):
    assume(degrees is None or degrees[0] * count < 44)
    monitor = Monitor(DisplaySettings(**DESK, stimulus_deg=degrees), SCREEN, SCREEN)
    (width, height), corners = monitor.panel(count), corners_of(monitor, count)
    assert all(right[0] - left[0] > width for left, right in pairwise(corners))
    assert 0 <= corners[0][0] == pytest.approx(1920 - corners[-1][0] - width, abs=1)
    assert corners[0][1] == pytest.approx((1080 - height) / 2, abs=0.5)
    if degrees:
        angles = [math.degrees(2 * math.atan2(side / 80, 57.29)) for side in (width, height)]
        assert angles == pytest.approx(degrees, abs=0.013)


def test_a_size_that_does_not_fit_is_refused_with_one_that_does():
    monitor = Monitor(DisplaySettings(**DESK, stimulus_deg=(30, 20)), SCREEN, SCREEN)
    with pytest.raises(SessionError, match=r"each of 2 stimuli.*\[23.5, 26.5\]"):
        monitor.panel(2)
    assert Monitor(DisplaySettings(**DESK, stimulus_deg=(23.5, 26.5)), SCREEN, SCREEN).panel(2)


def test_without_a_screen_degrees_give_the_shape():
    assert DisplaySettings(**DESK, stimulus_deg=(20, 20)).panel(1, (640, 360)) == (360, 360)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("stimulus_deg = [20, 10]", "degrees need `width_cm` and `distance_cm`"),
        ("width_cm = 50", "degrees need `distance_cm`"),
        ("width_cm = 0.53\ndistance_cm = 57", "width_cm.*0.53"),
        ("gamma = 0.45", "gamma.*0.45"),
        ("gamma = [2, 2]", "one number, such as 2.2, or three"),
        ("gamma = true", "gamma"),
        ("photodiode = true", "top-left"),
        ('keyboard = "iohub"', "ptb"),
    ],
)
def test_bad_settings_are_named(study_file, lines, message):
    with pytest.raises(StudyError, match=message):
        load_study(study_file(f"[display]\n{lines}"))


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Saves a profile called lab, as PsychoPy's Monitor Center does."""
    monkeypatch.setenv("PSYCHOPYNOPACKAGES", "1")
    from psychopy import logging, monitors

    logging.console.setLevel(logging.ERROR)
    monkeypatch.setattr(monitors.calibTools, "monitorFolder", str(tmp_path))

    def save(gammas=None, **given):
        monitor = monitors.Monitor("lab", **given)
        monitor.setSizePix([2560, 1440])
        if gammas:
            monitor.setGammaGrid([[0, 100, gamma] for gamma in (2, *gammas)])
        monitor.save()

    return save


def test_a_profile_fills_in_what_the_study_leaves(profile, caplog):
    profile(width=53, distance=60, gammas=(2.0, 2.25, 2.5))
    filled, pixels = with_profile(DisplaySettings(monitor="lab", distance_cm=80))
    assert (filled.width_cm, filled.distance_cm, filled.gamma) == (53, 80, (2.0, 2.25, 2.5))
    warn_of_other_pixels("lab", pixels, (2560, 1440))
    assert not caplog.text


def test_a_profile_that_was_never_calibrated_corrects_no_gamma(profile):
    profile(width=53, distance=60, gamma=1.0)
    assert with_profile(DisplaySettings(monitor="lab"))[0].gamma is None


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("lba", {"width": 53, "distance": 60}, "no PsychoPy monitor profile 'lba'.*lab"),
        ("../lab", {"width": 53, "distance": 60}, "no PsychoPy monitor profile"),
        ("lab", {"width": 53}, "has no distance"),
        ("lab", {"width": 0.53, "distance": 60}, "0.53 for `width_cm`"),
        ("lab", None, "cannot be read"),
    ],
)
def test_a_mistyped_or_unfinished_profile_is_refused(profile, tmp_path, name, saved, message):
    if saved:
        profile(**saved)
    else:
        (tmp_path / "lab.json").write_text('{"2026": {"wid')
    with pytest.raises(SessionError, match=message):
        with_profile(DisplaySettings(monitor=name))
