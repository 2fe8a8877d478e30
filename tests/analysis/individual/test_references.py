"""The fits against other people's software, and against a plain integration of the posterior."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks import fit_coverage, fit_references
from limen.analysis import fit

pytestmark = pytest.mark.slow

SIGMAS_A_WIDTH = 3.2897073


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "responses"


@pytest.fixture(scope="module")
def having(folder):
    """Gives the published groups that have a kind of reference result."""
    every = list(fit_references.cases(folder))
    return lambda key: [case for case in every if key in case.reference]


@pytest.mark.parametrize(("link", "stride"), [("probit", 2), ("logit", 7)])
def test_maximum_likelihood_matches_r(having, link, stride):
    assert max(fit_references.glm_error(case, link) for case in having(link)[::stride]) < 0.001


def test_groups_that_r_cannot_fit_get_a_warning_and_no_jnd(having):
    assert len(having("reason")) == 15
    for case in having("reason"):
        words = "separated" if "separated" in case.reference["reason"] else "--two-sided"
        for method in ("bayes", "ml"):
            result = case.fit(method=method, guess=0, lapse=0)
            assert result.jnd is None
            assert words in " ".join(result.warnings)


def test_windows_match_the_references(having):
    cases = having("two_sided")[::2]
    assert max(map(fit_references.two_criteria_error, cases)) < 0.001
    assert max(map(fit_references.bell_error, cases)) < 0.001


def test_psignifits_priors_give_psignifits_figures(having):
    assert max(map(fit_references.psignifit_error, having("psignifit"))) < 0.06


def test_default_threshold_lies_in_psignifits_interval(having):
    for case in having("psignifit"):
        low, high = case.reference["psignifit"]["ci95_trapezoid"]["threshold"]
        assert low < case.fit(guess=case.guess or "free").pse < high


def test_published_group_means_are_reproduced(folder):
    assert fit_references.chen_error(folder) < 0.5


def test_reversals_are_found_in_a_published_staircase(folder, having):
    path = folder / "mpdir_staircase_3down1up.csv"
    for scale, key in (("linear", "mean_last6"), ("log", "geometric_mean_last6")):
        results = fit(path, level="Contrast", by="StairCase", guess=0.5, scale=scale)
        expected = [case.reference["reversals"][key] for case in having("reversals")]
        assert [result.reversal_mean for result in results] == pytest.approx(expected, rel=1e-6)


def test_maximum_likelihood_matches_statsmodels(counts):
    levels, yes = np.arange(7.0), np.array([9, 12, 35, 45, 76, 85, 90])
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
    assert result.deviance == pytest.approx(model.deviance, rel=1e-5)
    assert result.deviance_p == pytest.approx(stats.chi2.sf(model.deviance, 5), abs=0.02)


@pytest.mark.parametrize("two_sided", [False, True])
def test_posterior_matches_sampling_from_the_documented_priors(counts, two_sided):
    yes, n = np.array([7, 5, 1, 0, 2, 6, 8] if two_sided else [1, 0, 3, 6, 8, 7]), 8
    levels, rng, size = np.linspace(0, 1, len(yes)), np.random.default_rng(0), 800_000

    def rates(frequent):
        return rng.beta(1, np.where(rng.random(size) < frequent, 5, 40))

    centres = np.sort(rng.uniform(-0.5, 1.5, (1 + two_sided, size)), axis=0)
    sigmas = rng.lognormal(np.log(0.4 / len(centres)), 1, centres.shape) / SIGMAS_A_WIDTH
    guess, lapse, precision = rates(0.3), rates(0.05), 1 / rng.beta(1, 10, size) ** 2 - 1
    weight = np.prod(np.cos(np.pi * (centres - centres.clip(0, 1))) ** 2, axis=0)
    weight *= (guess < 0.65) * (lapse < 0.3)
    for level, k in zip(levels, yes, strict=True):
        edges = stats.norm.cdf(level, centres, sigmas)
        share = 1 - np.maximum(edges[0] - edges[1], 0) if two_sided else edges[0]
        p = guess + (1 - guess - lapse) * share
        for j in range(n):  # the beta-binomial, as draws from an urn
            weight *= (p * precision + j if j < k else (1 - p) * precision + j - k) / (
                precision + j
            )
    half = stats.norm.ppf(np.clip((0.5 - guess) / (1 - guess - lapse), 1e-99, 1 - 1e-15))
    samples = {"pse": centres[0], "jnd": 0.6744898 * sigmas[0]}
    samples["level_50"] = centres[0] + sigmas[0] * half
    if two_sided:
        samples = {"low": centres[0], "high": centres[1], "size": centres[1] - centres[0]}

    (result,) = fit(counts(levels, yes, n), trials="n", two_sided=two_sided)
    for name, values in samples.items():
        expected = np.quantile(values, [0.025, 0.5, 0.975], weights=weight, method="inverted_cdf")
        low, high = result.interval[name]
        found = [low, getattr(result.window or result, name), high]
        assert found == pytest.approx(expected, abs=(0.06 if two_sided else 0.03) * (high - low))


@pytest.mark.parametrize("task", fit_coverage.TARGETS)
def test_intervals_cover_simulated_observers(tmp_path, task):
    sessions = list(fit_coverage.simulate(task, 10, tmp_path))
    assert {session.found.n_trials for session in sessions} == {100}
    assert min(fit_coverage.covered(sessions, name) for name in ("pse", "jnd")) >= 0.8
    assert fit_coverage.rms_error(sessions) < 1.5 * fit_coverage.TARGETS[task][0]
