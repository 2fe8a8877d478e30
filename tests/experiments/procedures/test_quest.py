import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from questplus import QuestPlus as Peer
from scipy.stats import norm

from benchmarks import procedure_checks
from limen.experiments.procedures.base import SearchSpace
from limen.experiments.procedures.quest import _tables
from tests.helpers.procedures import track_of

RISING = SearchSpace((1, 2), 1)


def track(search=RISING, kind="quest+", **settings):
    return track_of(kind, search, **settings)


def walk(quest, outcomes):
    levels = []
    for outcome in outcomes:
        levels.append(quest.level)
        quest.record(outcome)
    return levels


def follow(quest, peer, outcomes, as_theirs=lambda level: level):
    for outcome in outcomes:
        stimulus = peer.next_stim
        assert as_theirs(quest.level) == pytest.approx(stimulus["intensity"], abs=1e-5)
        peer.update(stim=stimulus, outcome={"response": outcome})
        quest.record(outcome)


ANSWERS = (np.random.default_rng(3).random(25) < 0.7).astype(int).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("guesses", "lapses"), [((0.5,), (0.0, 0.02, 0.04)), ((0.01, 0.1), (0.02,)), ((0.03,), (0.02,))]
)
def test_it_picks_the_levels_that_questplus_picks(guesses, lapses):
    assert procedure_checks.beside_the_peer((21, 25, 5), guesses, lapses, 30)[0] == 0


def test_a_gumbel_on_the_log_scale_is_the_weibull_of_questplus():
    slope, thresholds = 3.5, np.linspace(-1.9, -0.1, 25)

    def at(share):
        return np.log10(-np.log(1 - share)) / slope

    settings = {"pses": tuple(10 ** (thresholds + at(0.5))), "lapses": (0.01, 0.04)}
    settings["jnds"] = (10 ** ((at(0.75) - at(0.25)) / 2),)
    quest = track(SearchSpace((0.01, 1), 0, 0.5), scale="log", curve="gumbel", **settings)
    rates = {"lower_asymptote": 0.5, "lapse_rate": [0.01, 0.04]}
    peer = Peer(
        stim_domain={"intensity": np.linspace(-2, 0, 41)},
        param_domain={"threshold": thresholds, "slope": slope, **rates},
        outcome_domain={"response": [1, 0]},
        func="weibull",
        stim_scale="log10",
    )
    follow(quest, peer, ANSWERS, np.log10)


def test_the_prior_and_the_precision_are_as_documented():
    pses, jnds = np.linspace(1, 2, 41), np.geomspace(0.02, 0.4, 12)
    sds = jnds / norm.ppf(0.75)
    peer = Peer(
        stim_domain={"intensity": pses},
        param_domain={"mean": pses, "sd": sds, "lower_asymptote": 0.02, "lapse_rate": 0.02},
        prior={
            "mean": norm.pdf(pses, 1.3, 0.25),
            "sd": norm.pdf(np.log(jnds), np.log(0.05), np.log(2.5)),
        },
        outcome_domain={"response": [1, 0]},
        func="norm_cdf",
        stim_scale="linear",
    )
    quest = track(SearchSpace((1, 2), 1, expected=(1.3, 0.05)), "psi", precision=0.04, min_trials=1)
    random, sd = np.random.default_rng(1), 1
    while sd > 0.04:
        assert not quest.ended
        follow(quest, peer, [int(quest.level > random.normal(1.4, 0.1))])
        sd = np.sqrt(np.cov(pses, aweights=peer.marginal_posterior["mean"], ddof=0))
    assert (quest.ended, quest.remaining) == ("precision", 0) and quest.trials > 5


def test_the_first_level_follows_the_prior_unless_that_is_flat():
    low, high = (SearchSpace((1, 2), 1, expected=(pse, 0.05)) for pse in (1.2, 1.8))
    assert track(low).level < 1.4 and track(high).level > 1.6
    assert track(low, prior="flat").level == track().level
    falling = SearchSpace((1, 0.01), 1, expected=(0.03, 0.005))
    assert 0.02 < track(falling, scale="log").level < 0.08


def test_precision_waits_for_the_fewest_trials():
    quest = track(precision=10, min_trials=7)
    walk(quest, ANSWERS[:6])
    assert not quest.ended
    quest.record(1)
    assert quest.ended == "precision"


@given(st.lists(st.integers(0, 1), max_size=30))
def test_a_falling_range_is_the_mirror_of_a_rising_one(outcomes):
    falling = walk(track(SearchSpace((1, 0), 1)), outcomes)
    assert np.subtract(2, falling) == pytest.approx(walk(track(), outcomes))


@pytest.mark.parametrize("levels", [(1, 2), (1, 0)])
def test_of_two_levels_that_tell_as_much_the_weaker_is_shown(levels):
    assert abs(track(SearchSpace(levels, 1), "psi", candidates=4).level - 1) == pytest.approx(1 / 3)


@pytest.mark.parametrize("trials", [200, 3000])
def test_answers_against_the_posterior_underflow_nothing(trials):
    rates = {"guesses": (0.0,), "lapses": (0.0,)}
    quest = track(candidates=50, pses=50, jnds=6, max_trials=trials, **rates)
    levels = []
    with np.errstate(all="raise"):
        while not quest.ended:
            levels.append(quest.level)
            quest.record(int(quest.level > 1.6) ^ (quest.trials % 20 == 19))
    assert np.median(levels[-100:]) == pytest.approx(1.6, abs=0.15) and not quest.at_limit


def test_tracks_share_one_table_whatever_their_ranges():
    _tables.cache_clear()
    for levels in ((1, 2), (1, 0.3), (1, 1.7)):
        walk(track(SearchSpace(levels, 1)), [0, 1])
    assert _tables.cache_info().misses == 1


@pytest.mark.slow
@pytest.mark.parametrize(("task", "most"), [("yes-no", 0.5), ("2afc", 0.7)])
def test_its_defaults_recover_simulated_observers(task, most, tmp_path):
    found = procedure_checks.recovery("quest+", task, 4, tmp_path)
    assert found["rms"] < most and found["no pse"] == 0
