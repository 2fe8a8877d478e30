import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks import plan_checks
from limen.runner import SessionError
from limen.runner.planning.contrasts import find_cells, find_comparison
from limen.runner.planning.observer_pool import simulate
from limen.runner.planning.power import (
    full_analysis_z,
    holm_critical_z,
    participants_needed,
    t_tests,
    z_score,
)

FASTER, SLOWER = "range = [1.0, 2.0]", "range = [1.0, 0.5]"
GROUPS = '[[group]]\nname = "x"\n[[group]]\nname = "y"'


@pytest.mark.slow
def test_false_positives_are_one_in_twenty():
    plan = plan_checks.plan_of("constant levels", differ=False, observers=60, jobs=1)
    rate, error = plan_checks.rate(plan)
    assert abs(rate - 0.05) < error < 0.03
    assert "false positives" in plan.verdict[-1]


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["constant levels", "QUEST+, between groups"])
def test_power_agrees_with_the_formula(scenario):
    plan = plan_checks.plan_of(scenario, differ=True, observers=64, jobs=1)
    for participants in (12, 20):
        power, error = plan_checks.rate(plan, participants)
        assert abs(power - plan_checks.analytic(plan, participants)) < error < 0.12
    low, high = plan.designs.loc[0, ["participants_low", "participants_high"]]
    assert plan_checks.analytic(plan, low - 2) < 0.8 < plan_checks.analytic(plan, high)


@given(st.integers(0, 1000), st.booleans())
def test_t_tests_are_scipys(seed, paired):
    random = np.random.default_rng(seed)
    first, second = random.normal(size=(2, 3, 9)) * [[[1]], [[2]]]
    first[0, 1] = second[1, 7] = np.nan
    found, test = (
        t_tests(first, second, paired, [5, 9]),
        stats.ttest_rel if paired else stats.ttest_ind,
    )
    for column, size in enumerate((5, 9)):
        options = {"axis": 1, "nan_policy": "omit"} | ({} if paired else {"equal_var": False})
        t, p = test(second[:, :size], first[:, :size], **options)
        assert found[:, column] == pytest.approx(np.sign(t) * stats.norm.isf(p / 2))


@pytest.mark.slow
@settings(max_examples=8)  # statsmodels collects the garbage each time
@given(st.lists(st.floats(1.9, 2.7), min_size=1, max_size=5))
def test_holms_bar_decides_as_statsmodels(scores):
    clear = multipletests(2 * stats.norm.sf(scores), method="holm")[0][0]
    others = np.array([*scores[1:], np.nan])[:, None]
    assert (scores[0] > holm_critical_z(others)[0]) == clear


@pytest.mark.slow
@pytest.mark.parametrize(
    ("above", "names", "paired"),
    [("", ("b", "a"), True), (GROUPS, ("a, group = y", "a, group = x"), False)],
)
def test_the_test_is_the_one_that_the_analysis_reports(
    study_of, simulation_of, above, names, paired
):
    simulation = simulation_of(
        study_of(f'procedure.kind = "constant"\n{above}', a=FASTER, b=SLOWER)
    )
    cells = find_cells(simulation)
    pair = find_comparison(cells, names)
    pool = simulate(simulation, [cell.key for cell in cells], True, range(6))
    first, second = (c.place(pool.figures[c.key]["pse"])[None] for c in (pair.first, pair.second))
    assert (pair.paired, len(pair.pairs)) == (paired, 1 if paired else 4)
    quick = t_tests(first, second, paired, [first.size])[0, 0]
    assert quick == pytest.approx(full_analysis_z(names, pool.sessions))


@pytest.mark.slow
def test_a_difference_starts_from_the_level_that_the_test_takes_as_equal(study_of, simulation_of):
    cells = find_cells(simulation_of(study_of(a=FASTER, b=SLOWER, c=FASTER + '\ntask = "2afc"')))
    pair = find_comparison(cells, None)
    assert pair.second_pse(1.25, 0) == pytest.approx(0.8)
    assert pair.second_pse(1.25, 0.1) == pytest.approx(0.7)
    with pytest.raises(SessionError, match="level's unit, which is ratio"):
        pair.second_pse(1.25, 10)
    for names, words in (("aa", "the same"), ("ac", "differ in task"), ("az", "one of: a, b, c")):
        with pytest.raises(SessionError, match=words):
            find_comparison(cells, tuple(names))


def test_participants_needed_fill_even_groups():
    rows = [{"participants": n, "power": p, "power_error": 0.1} for n, p in ((10, 0.5), (30, 0.85))]
    found = participants_needed(rows, 0.8, groups=2)
    assert (found["participants"], found["participants_low"]) == (28, 22)
    assert np.isnan(found["participants_high"])
    assert z_score(0.05) == pytest.approx(1.96, abs=0.001)
