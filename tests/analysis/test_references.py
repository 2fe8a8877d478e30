"""The fits against other people's software, and against a plain integration of the posterior."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from limen.analysis import fit

SIGMAS_A_WIDTH = 3.2897073
CONSTANT_STIMULI = [
    "linares2006_asynchrony",
    "chen2018_ternus",
    "dallmann2015_vibro",
    "sun2008_vernier",
    "yssaad2006_letters_4afc",
    "psignifit_demo_2afc",
]
STAIRCASES = ["mpdir_staircase_3down1up", "white2019_weighted_staircases"]


@pytest.fixture(scope="module")
def published(shared_data):
    """Gives pairs of our fit and the reference, for the first six groups of a data set."""
    folder = shared_data / "responses"
    datasets = json.loads((folder / "reference.json").read_text(encoding="utf-8"))["datasets"]

    def pairs(name, **options):
        dataset = datasets[name]
        columns = dataset["columns"]
        table = pd.read_csv(folder / dataset["file"])
        if dataset["level_transform"] == "log10":
            table[columns["level"]] = np.log10(table[columns["level"]])
        for reference in dataset["groups"][:6]:
            own = (table[columns["by"]] == pd.Series(reference["key"])).all(axis=1)
            (result,) = fit(
                table[own],
                level=columns["level"],
                response=columns.get("response") or columns["n_yes"],
                trials=columns.get("n_total"),
                **({"guess": dataset["guess_rate"] or "free"} | options),
            )
            assert result.n_trials == reference["n_trials"]
            yield result, reference

    return datasets, pairs


@pytest.mark.parametrize("name", CONSTANT_STIMULI + STAIRCASES)
@pytest.mark.parametrize(
    ("curve", "link", "jnd"), [("normal", "probit", 0.6744898), ("logistic", "logit", 1.0986123)]
)
def test_maximum_likelihood_matches_r(published, name, curve, link, jnd):
    datasets, pairs = published
    guess = datasets[name]["guess_rate"]
    for result, reference in pairs(name, method="ml", curve=curve, guess=guess, lapse=0):
        if reference["usable"]:
            location, scale = reference[link]["location"], reference[link]["scale"]
            assert result.pse == pytest.approx(location, abs=1e-3 * scale)
            assert result.jnd == pytest.approx(jnd * scale, rel=1e-3)
        else:
            assert result.jnd is None
            assert "separated" in " ".join(result.warnings)


@pytest.mark.parametrize("name", CONSTANT_STIMULI + STAIRCASES)
def test_default_fit_agrees_with_psignifit(published, name):
    for result, reference in published[1](name):
        if not (peer := reference.get("psignifit")):
            continue
        low, high = peer["ci95_trapezoid"]["threshold"]
        assert low < result.pse < high
        if name in CONSTANT_STIMULI:
            sigma = peer["width"] / SIGMAS_A_WIDTH
            assert result.pse == pytest.approx(peer["threshold"], abs=0.2 * sigma)


def test_bell_shaped_answers_get_no_curve(shared_data):
    path = shared_data / "responses" / "notter2017_simultaneity.csv"
    results = fit(path, level="offset", response="simultaneous", by="subject,category")
    assert [result.pse for result in results] == [None] * 14
    assert all("rise and fall" in result.warnings[0] for result in results)


def test_maximum_likelihood_matches_statsmodels(counts):
    levels, yes = np.arange(7.0), np.array([3, 12, 25, 55, 71, 92, 98])
    probit = sm.families.Binomial(sm.families.links.Probit())
    model = sm.GLM(np.column_stack([yes, 100 - yes]), sm.add_constant(levels), probit).fit()
    intercept, slope = model.params
    gradient = np.array([-1 / slope, intercept / slope**2])
    error = np.sqrt(gradient @ model.cov_params() @ gradient)
    pse = -intercept / slope

    (result,) = fit(counts(levels, yes, 100), trials="n", guess=0, lapse=0, method="ml")
    assert (result.pse, result.jnd) == pytest.approx((pse, stats.norm.ppf(0.75) / slope), rel=1e-5)
    wald = stats.norm.interval(0.95, pse, error)
    assert result.interval["pse"] == pytest.approx(wald, abs=0.3 * error)


def test_posterior_matches_sampling_from_the_documented_priors(counts):
    levels, yes, n = np.linspace(0, 1, 6), np.array([1, 0, 3, 6, 8, 7]), 8
    rng, size = np.random.default_rng(0), 600_000

    def rates(frequent):
        return rng.beta(1, np.where(rng.random(size) < frequent, 5, 40))

    centre, guess, lapse = rng.uniform(-0.5, 1.5, size), rates(0.3), rates(0.05)
    sigma = rng.lognormal(np.log(0.4), 1, size) / SIGMAS_A_WIDTH
    weight = np.cos(np.pi * (centre - centre.clip(0, 1))) ** 2 * (guess < 0.65) * (lapse < 0.3)
    for level, k in zip(levels, yes, strict=True):
        p = guess + (1 - guess - lapse) * stats.norm.cdf(level, centre, sigma)
        weight *= p**k * (1 - p) ** (n - k)
    half = stats.norm.ppf(np.clip((0.5 - guess) / (1 - guess - lapse), 1e-99, 1 - 1e-15))
    samples = {"pse": centre, "jnd": 0.6744898 * sigma, "level_50": centre + sigma * half}

    (result,) = fit(counts(levels, yes, n), trials="n")
    for name, values in samples.items():
        expected = np.quantile(values, [0.025, 0.5, 0.975], weights=weight, method="inverted_cdf")
        low, high = result.interval[name]
        assert [low, getattr(result, name), high] == pytest.approx(expected, abs=0.004)
