"""Two-sided data: a window with a threshold on each side."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from limen.analysis import fit
from limen.analysis.individual.text import summary_rows

LEVELS = np.linspace(-0.3, 0.3, 13)
METHODS = ["bayes", "ml"]


def window_fit(counts, shares, n, **options):
    (result,) = fit(counts(LEVELS, np.round(n * shares), n), trials="n", two_sided=True, **options)
    return result


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("inside", "guess"), [(1, 0.05), (0, 0.05), (0, 0.5)])
def test_many_trials_give_back_both_edges(counts, method, inside, guess):
    between = stats.norm.cdf(LEVELS, -0.12, 0.04) - stats.norm.cdf(LEVELS, 0.15, 0.06)
    shares = guess + (0.97 - guess) * (between if inside else 1 - between)
    result = window_fit(counts, shares, 5000, method=method, guess=0.5 if guess > 0.1 else None)
    assert (result.window.inside, result.pse, result.warnings) == (inside, None, [])
    truth = {"low": -0.12, "high": 0.15, "centre": 0.015, "size": 0.27}
    for name, value in (truth | {"jnd_low": 0.02698, "jnd_high": 0.04047}).items():
        low, high = result.interval[name]
        assert low < value < high
        assert getattr(result.window, name) == pytest.approx(value, abs=0.001)
    assert result.predict(LEVELS) == pytest.approx(shares, abs=0.005)


@pytest.mark.parametrize("method", METHODS)
def test_a_side_that_went_unnoticed_lies_beyond_the_levels(counts, method):
    shares = stats.norm.sf(LEVELS, -0.42, 0.1) + stats.norm.cdf(LEVELS, 0.1, 0.05)
    result = window_fit(counts, shares, 200, method=method, guess=0, lapse=0)
    window = result.window
    assert (window.low, window.centre, window.size, window.low_beyond) == (None, None, None, True)
    assert (window.high, window.high_beyond) == (pytest.approx(0.1, abs=0.005), False)
    assert summary_rows([result])[1][0][2] == "< -0.3"


@pytest.mark.parametrize("method", METHODS)
def test_a_separated_side_has_no_jnd(counts, method):
    shares = np.where(LEVELS < 0, LEVELS < -0.17, stats.norm.cdf(LEVELS, 0.15, 0.05))
    window = window_fit(counts, shares, 30, method=method, guess=0, lapse=0).window
    assert (window.jnd_low, window.jnd_high) == (None, pytest.approx(0.0337, rel=0.2))


@pytest.mark.parametrize("method", METHODS)
def test_flat_answers_give_no_window(counts, method):
    result = window_fit(counts, np.full(13, 0.1), 20, method=method)
    assert (result.window, result.noticed) == (None, "never")


@pytest.mark.slow
@settings(max_examples=15)
@given(yes=st.lists(st.integers(0, 6), min_size=13, max_size=13))
def test_any_answers_give_a_sound_window_or_a_reason(counts, yes):
    result = window_fit(counts, np.array(yes) / 6, 6)
    window = json.loads(json.dumps(result.to_dict(), allow_nan=False))["window"]
    assert result.warnings or None not in window.values()
    assert not window or window["size"] is None or window["low"] < window["centre"] < window["high"]
