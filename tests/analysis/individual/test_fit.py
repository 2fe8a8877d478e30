import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from limen.analysis import DataError, fit
from limen.analysis.individual.text import summary_rows

LEVELS = np.arange(1.0, 8.0)
RISING = [0, 1, 5, 10, 16, 19, 20]  # of 20
METHODS = ["bayes", "ml"]


def one(table, **options):
    (result,) = fit(table, trials="n" if "n" in table else None, **options)
    return result


def said(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("curve", "truth"),
    [
        ("normal", stats.norm(4, 0.8)),
        ("logistic", stats.logistic(3.5, 0.45)),
        ("gumbel", stats.gumbel_l(4.5, 0.7)),
        ("weibull", stats.weibull_min(3.5, scale=4)),
    ],
)
def test_many_trials_give_back_the_curve(counts, method, curve, truth):
    levels = np.linspace(0.5, 8, 12)
    yes = np.round(1e5 * (0.1 + 0.86 * truth.cdf(levels)))
    result = one(counts(levels, yes, 10**5), curve=curve, method=method)
    assert result.rising
    assert result.pse == pytest.approx(truth.median(), rel=1e-3)
    assert result.level_50 == pytest.approx(truth.ppf(0.4 / 0.86), rel=1e-3)
    assert result.jnd == pytest.approx(np.ptp(truth.interval(0.5)) / 2, rel=3e-3)
    assert result.width == pytest.approx(np.ptp(truth.interval(0.9)), rel=3e-3)
    assert (result.guess, result.lapse) == pytest.approx((0.1, 0.04), abs=1e-3)
    assert result.warnings == []


@pytest.mark.parametrize("method", METHODS)
def test_forced_choice_that_falls_has_its_threshold_at_75_percent(counts, method):
    levels = np.linspace(0.1, 1, 10)
    correct = np.round(2000 * (0.5 + 0.5 * stats.norm.sf(levels, 0.4, 0.1)))
    result = one(counts(levels, correct, 2000).assign(chance=0.5), method=method)
    assert (result.rising, result.guess, result.level_50) == (False, 0.5, None)
    assert result.pse == pytest.approx(0.4, abs=0.003)
    assert result.jnd == pytest.approx(0.06745, rel=0.03)


def test_forced_choice_without_a_guess_rate_is_pointed_out(counts):
    table = counts(LEVELS, [20, 21, 24, 30, 36, 39, 40], 40)
    assert said(one(table), "--guess 0.5")
    assert not one(table, guess=0.5).warnings
    assert not one(counts(LEVELS, RISING, 20)).warnings


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("yes", [[0, 0, 1, 3, 8, 17, 30], [0, 0, 0, 0, 0, 0, 20]])
def test_threshold_beyond_the_levels_is_said_and_not_given(counts, method, yes):
    result = one(counts(LEVELS, yes, 100), guess=0, lapse=0, method=method)
    assert (result.pse, result.jnd, result.interval["pse"]) == (None, None, None)
    assert said(result, "outside the levels tested (1 to 7), above")
    assert (result.beyond, result.noticed) == ("above", None)  # a fifth of the strongest were seen


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rising", [True, False])
@pytest.mark.parametrize(
    ("yes", "guess", "noticed"),
    [
        ([0] * 7, None, "never"),
        ([2, 1, 3, 2, 1, 2, 2], None, "never"),
        ([10, 11, 9, 10, 12, 9, 10], 0.5, "never"),
        ([20] * 7, None, "always"),
        ([19, 20, 19, 20, 18, 20, 19], 0.5, "always"),
        ([10, 11, 9, 10, 12, 9, 10], None, None),
    ],
)
def test_flat_answers_lie_beyond_the_end_that_others_point_to(
    counts, method, rising, yes, guess, noticed
):
    other = counts(LEVELS, RISING if rising else RISING[::-1], 20).assign(participant="other")
    table = pd.concat([counts(LEVELS, yes, 20).assign(participant="flat"), other])
    flat = fit(table, trials="n", guess=guess, method=method)[0]
    strong, weak = ("above", "below") if rising else ("below", "above")
    assert (flat.pse, flat.noticed) == (None, noticed)
    assert flat.beyond == {"never": strong, "always": weak, None: None}[noticed]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rising", [True, False])
@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ({"scale": "log"}, stats.lognorm(0.3, scale=3)),
        ({"scale": "log", "curve": "logistic"}, stats.fisk(5, scale=3)),
        ({"curve": "weibull"}, stats.weibull_min(3, scale=4)),
        ({"curve": "gumbel"}, stats.gumbel_l(4.5, 0.7)),
    ],
)
def test_levels_at_percentages_on_either_scale(counts, method, rising, options, truth):
    levels = np.linspace(0, 9, 13)
    share, level_at = (truth.cdf, truth.ppf) if rising else (truth.sf, truth.isf)
    table = counts(levels, np.round(1e5 * (0.06 + 0.88 * share(levels))), 10**5)
    result = one(table, guess="equal", at=[20, "70.7%", 99], method=method, **options)
    assert result.guess == result.lapse == pytest.approx(0.06, abs=1e-3)
    assert result.jnd == pytest.approx(np.ptp(truth.interval(0.5)) / 2, rel=5e-3)
    for name, p in (("level_20", 0.2), ("level_70.7", 0.707)):
        low, high = result.interval[name]
        assert low < level_at((p - 0.06) / 0.88) < high < low + 0.1
        assert result.at[name] == pytest.approx(level_at((p - 0.06) / 0.88), rel=2e-3)
    assert result.at["level_99"] is result.interval["level_99"] is None
    assert said(result, "does not cross 99%")
    assert result.predict(levels) == pytest.approx(table.response / 10**5, abs=2e-3)


@pytest.mark.slow
def test_overdispersion_is_estimated_and_keeps_the_interval_honest(counts):
    rng, levels, eta = np.random.default_rng(4), np.linspace(-2, 2, 12), 0.2
    p, precision = stats.norm.cdf(levels), 1 / eta**2 - 1
    tables = [
        counts(levels, rng.binomial(200, rng.beta(p * precision, (1 - p) * precision)), 200)
        for _ in range(40)
    ]

    def covered(results):
        return np.mean([r.interval["pse"][0] < 0 < r.interval["pse"][1] for r in results])

    results = [one(table, guess=0, lapse=0) for table in tables]
    assert np.median([r.overdispersion for r in results]) == pytest.approx(eta, abs=0.03)
    assert covered(results) >= 0.85
    assert covered([one(t, guess=0, lapse=0, overdispersion=False) for t in tables]) < 0.7


def test_a_jnd_that_rests_on_the_prior_is_pointed_out(counts):
    few = one(counts([1, 2, 3, 4], [5, 6, 11, 12], 12), guess=0.5)
    assert said(few, "The prior says more about the JND")
    assert not said(one(counts([1, 2, 3, 4], [100, 120, 180, 198], 200), guess=0.5), "prior")


def test_a_step_through_a_level_has_its_pse_there(counts):
    result = one(counts(LEVELS, [0, 1, 0, 17, 23, 24, 24], 24), method="ml")
    assert (result.pse, result.level_50, result.jnd, result.interval["pse"]) == (4, 4, None, None)
    assert said(result, "vertical step")


def test_a_step_between_two_levels_is_no_curve(counts):
    # The two levels beside the step lie beyond the floor and the ceiling that the others imply.
    result = one(counts(LEVELS, [0, 2, 2, 1, 10, 9, 9], 10), method="ml")
    assert (result.pse, result.jnd, result.interval["pse"]) == (None, None, None)
    assert said(result, "vertical step")


def test_fits_make_a_frame_of_numbers(counts):
    good, flat = (counts(LEVELS, yes, 20) for yes in (RISING, [0] * 7))
    table = pd.concat([good.assign(method="007"), flat.assign(method="=1+1")])
    results = fit(table, trials="n", by="method", at=75)
    frame = results.to_frame().set_index("method (group)")
    first = frame.loc["007"]
    assert (first.pse, first.level_75) == (results[0].pse, results[0].at["level_75"])
    assert (first.jnd_lower, first.jnd_upper) == results[0].interval["jnd"]
    assert frame.pse.isna().tolist() == [False, True]
    assert frame.pse.dtype == frame.d_prime.dtype == float


def test_failed_bootstrap_refits_are_counted(counts):
    # Most samples of so few trials are separated, and have no slope.
    result = one(counts(LEVELS, [0, 0, 1, 1, 3, 3, 3], 3), guess=0, lapse=0, method="ml")
    failed = re.search(r"(\d+) of 1000 bootstrap refits failed", " ".join(result.warnings))
    assert int(failed[1]) > 50
    assert result.interval["jnd"] is None


@pytest.mark.parametrize("method", METHODS)
def test_separated_answers_bracket_the_pse_and_give_no_jnd(counts, method):
    result = one(counts(LEVELS, [0, 0, 0, 10, 10, 10, 10], 10), method=method)
    assert (result.jnd, result.width, result.interval["jnd"]) == (None, None, None)
    assert said(result, "between 3 and 4")
    assert result.pse == (pytest.approx(3.5, abs=0.1) if method == "bayes" else None)


def test_one_lapse_at_the_strongest_level_hardly_moves_the_jnd(counts):
    clean, lapsed = (one(counts([*LEVELS, 10], [*RISING, last], 20)) for last in (20, 19))
    assert lapsed.jnd == pytest.approx(clean.jnd, rel=0.07)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("levels", "yes", "n", "reason"),
    [
        (LEVELS, [0] * 7, 10, "answers are the same (0)"),
        (LEVELS, [10] * 7, 10, "answers are the same (1)"),
        (LEVELS, [10, 11, 9, 10, 12, 9, 10], 20, "do not clearly change"),
        (LEVELS, [1, 5, 15, 19, 14, 6, 1], 20, "both rise and fall"),
        ([1, 2], [2, 18], 20, "Too few levels"),
        ([1, 2, 3], [0, 1, 2], 2, "Too few trials"),
    ],
)
def test_data_without_a_curve_get_a_warning_not_a_number(counts, method, levels, yes, n, reason):
    result = one(counts(levels, yes, n), method=method)
    assert (result.pse, result.level_50, result.jnd, result.width, result.rising) == (None,) * 5
    assert said(result, reason)


def test_answers_that_stray_from_the_curve_are_pointed_out(counts):
    assert said(one(counts(LEVELS, [0, 60, 45, 150, 130, 195, 200], 200)), "stray")


@pytest.mark.slow
def test_random_answers_to_a_staircase_seldom_get_a_figure(staircases):
    rng = np.random.default_rng(1)
    rows = (staircases(rng, 1.5, 0.15, guess=0.5, lapse=0.5, reversals=12) for _ in range(30))
    results = [one(pd.DataFrame(each)) for each in rows]
    assert sum(result.pse is not None for result in results) <= 2
    assert all(result.warnings for result in results)


@pytest.mark.slow
def test_staircases_recover_the_observer(staircases):
    rng = np.random.default_rng(2)
    observer = {"guess": 0.02, "lapse": 0.02, "reversals": 12, "catch": 8}
    results = [one(pd.DataFrame(staircases(rng, 1.4, 0.15, **observer))) for _ in range(50)]
    errors = (np.array([result.pse for result in results]) - 1.4) / 0.15
    assert abs(errors.mean()) < 0.1
    assert np.sqrt(np.mean(errors**2)) < 0.35
    assert np.mean([r.interval["pse"][0] < 1.4 < r.interval["pse"][1] for r in results]) >= 0.9
    assert np.median([r.jnd for r in results if r.jnd]) == pytest.approx(0.6745 * 0.15, rel=0.2)


@settings(max_examples=8)
@given(
    scale=st.sampled_from([1e-6, 1e-3, 1000, -1]),
    shift=st.sampled_from([0, 1000, -3]),
    method=st.sampled_from(METHODS),
)
def test_another_unit_or_origin_gives_the_same_fit(counts, scale, shift, method):
    def moved(level):
        return (np.asarray(level) + shift) * scale

    yes = [2, 4, 11, 20, 31, 37, 39]
    first = one(counts(LEVELS, yes, 40), method=method)
    second = one(counts(moved(LEVELS), yes, 40), method=method)
    assert second.rising == (scale > 0)
    assert second.pse == pytest.approx(moved(first.pse), abs=1e-4 * abs(scale))
    assert second.jnd == pytest.approx(first.jnd * abs(scale), rel=1e-4)
    # Mirrored levels draw the bootstrap's samples in another order.
    slack = 0.15 if method == "ml" and scale < 0 else 1e-3
    ends = sorted(moved(first.interval["pse"]))
    assert second.interval["pse"] == pytest.approx(ends, abs=slack * abs(scale))


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), method=st.sampled_from(METHODS))
def test_order_and_pooling_do_not_matter(staircases, seed, method):
    table = pd.DataFrame(staircases(np.random.default_rng(seed), 1.5, 0.15))[["level", "outcome"]]
    pooled = table.groupby("level").outcome.agg(outcome="sum", n="size").reset_index()
    shuffled = table.sample(frac=1, random_state=seed)
    # Only the order of the trials shows a staircase's reversals.
    first, second, third = (
        replace(one(each, method=method), reversal_mean=None, n_reversals=0)
        for each in (table, shuffled, pooled)
    )
    assert first == second == third


@given(yes=st.lists(st.integers(0, 6), min_size=7, max_size=7), forced=st.booleans())
def test_any_answers_give_sound_figures_or_a_reason(counts, yes, forced):
    result = one(counts(LEVELS, yes, 6), guess=0.5 if forced else None)
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["warnings"] or None not in (printed["pse"], printed["jnd"])
    for name, ends in printed["interval"].items():
        assert ends is None or ends[0] < printed[name] < ends[1]


@settings(max_examples=8)
@given(pse=st.floats(3, 5), sigma=st.floats(0.5, 1), guess=st.floats(0.01, 0.25))
def test_narrow_posteriors_are_found(counts, pse, sigma, guess):
    levels = np.linspace(0, 8, 12)
    yes = np.round(1e6 * (guess + (0.96 - guess) * stats.norm.cdf(levels, pse, sigma)))
    result = one(counts(levels, yes, 10**6), guess="free")
    assert (result.pse, result.jnd) == pytest.approx((pse, 0.67449 * sigma), abs=1e-3)
    assert result.warnings == []


def test_thousands_of_distinct_levels_are_fitted():
    rng = np.random.default_rng(3)
    levels = rng.uniform(0, 10, 5000)
    result = one(pd.DataFrame({"level": levels, "response": rng.normal(4, 1, 5000) < levels}))
    assert (result.pse, result.jnd) == pytest.approx((4, 0.6745), abs=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curve": "probit"}, "--curve is 'probit'; choose from normal"),
        ({"method": "mle"}, "--method is 'mle'"),
        ({"guess": 50}, "--guess is 50"),
        ({"lapse": "nan"}, "--lapse is 'nan'"),
        ({"guess": 0.6, "lapse": 0.4}, "no room"),
        ({"curve": "weibull"}, "no negative levels"),
        ({"scale": "log"}, "no negative levels"),
        ({"curve": "weibull", "scale": "linear"}, "is --curve gumbel"),
        ({"priors": "flat"}, "--priors is 'flat'"),
        ({"priors": "psignifit", "method": "ml"}, "no --priors"),
        ({"at": 0.75}, "--at is 0.75; give a percentage"),
        ({"at": "25,75"}, "--at once for each"),
        ({"guess": "1/0"}, "--guess is '1/0'"),
    ],
)
def test_unusable_options_are_named(counts, options, message):
    with pytest.raises(DataError, match=message):
        one(counts(LEVELS - 4, RISING, 20), **options)


def test_summary_shows_the_figures_and_fits_a_terminal(counts):
    good = counts(LEVELS, RISING, 20).assign(condition="a-long-name " * 8, unit="seconds")
    flat = counts(LEVELS, [10] * 7, 20).assign(condition="flat", unit="seconds")
    results = fit(pd.concat([good, flat]), trials="n")
    header, rows = summary_rows(results)
    assert header == ["condition", "n", "PSE [95%]", "JND [95%]"]
    shown = [float(text) for text in re.findall(r"[\d.]+", rows[0][2])]
    assert shown == pytest.approx([results[0].pse, *results[0].interval["pse"]], abs=0.05)
    assert rows[1] == ["flat", "140", "–", "–"]
    never = fit(counts(LEVELS, [0] * 7, 20).assign(unit="seconds"), trials="n")
    assert summary_rows(never)[1] == [["all", "140", "> 7 s", "–"]]
    columns = zip(header, *rows, strict=True)
    assert sum(max(map(len, "\n".join(column).split("\n"))) for column in columns) + 13 <= 80


@pytest.mark.parametrize("highest", [0.9, 0.45, 0.2, 0.1])
def test_a_staircase_that_starts_far_away_keeps_a_narrow_interval(shared_cases, highest):
    """All 30 answers at 0.02 are right, and none at 0."""
    path = shared_cases / "staircase_wide_start.csv"
    (result,) = fit(path, guess=0.5, where=f"level<={highest}")
    assert 0 < result.interval["pse"][0] < result.pse < result.interval["pse"][1] < 0.02


@pytest.mark.parametrize("priors", ["limen", "psignifit"])
def test_no_figure_lies_outside_its_interval(shared_cases, priors):
    (result,) = fit(shared_cases / "staircase_wide_start.csv", guess=0.5, priors=priors, at=75)
    known = {name: ends for name, ends in result.interval.items() if ends}
    assert "pse" in known
    for name, (low, high) in known.items():
        assert low <= (result.to_dict() | result.at)[name] <= high


def test_a_threshold_far_from_a_heap_of_catch_trials_is_found(counts):
    levels, n = np.arange(31.0), np.array([900] + [8] * 30)
    shares = 0.15 + 0.85 * stats.norm.cdf(levels, 22, 3)
    (result,) = fit(counts(levels, np.round(n * shares), n), trials="n")
    assert result.pse == pytest.approx(22, abs=1)
