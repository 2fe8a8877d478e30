import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from benchmarks import group_references
from limen.analysis import DataError, analyse

JOD = 1.4826022


def counted(*rows, **options):
    table = pd.DataFrame(rows, columns=["a", "b", "response", "n"])
    return analyse(table, pair="a,b", trials="n", **options)


@pytest.mark.usefixtures("shared_data")
def test_scales_are_those_of_r():
    assert max(group_references.against_glm_scales()) < 1e-5


@pytest.mark.slow
@given(st.integers(1, 39), st.integers(1, 39))
def test_a_chain_adds_up_its_probits(first, second):
    found = counted(("b", "a", first, 40), ("b", "c", second, 40)).scales.jod
    one, two = JOD * ndtri([first / 40, second / 40])
    assert found.tolist() == pytest.approx([0, one, one - two], abs=1e-6)


def test_a_unanimous_winner_has_no_value():
    result = counted(("a", "b", 5, 20), ("c", "b", 20, 20), ("d", "e", 15, 20))
    scales = result.scales.set_index("condition")
    assert scales.jod.tolist() == pytest.approx([0, 1, np.nan, 0, -1], nan_ok=True)
    assert scales.anchor.dropna().tolist() == list("aadd")
    assert "not determined" in result.warnings[0]
    assert "no place for c (chosen in 20 of 20)" in result.answers[-1]


def test_people_who_disagree_widen_the_interval():
    wins = np.array([38, 36, 35, 10, 12, 19])
    table = pd.DataFrame(
        {"observer": list("PQRSTU"), "a": "b", "b": "a", "response": wins, "n": 40}
    )
    row = analyse(table, pair="a,b", trials="n").scales.iloc[1]
    without = JOD * ndtri((wins.sum() - wins) / 200)
    assert row.high - row.jod == pytest.approx(2.571 * np.sqrt(5 * without.var()), rel=0.03)
    assert row.high - row.jod > 3 * row.se


def test_the_answer_may_be_a_label_or_the_one_chosen(tmp_path):
    lines = ["Left;Right;Chosen;Side", *["señal;NA;señal;l"] * 3, "NA;señal;NA;l", "NA;señal;;"]
    (path := tmp_path / "pairs.csv").write_text("\n".join(lines), "cp1252")
    by_name = analyse(path, pair="left,right", response="chosen")
    by_side = analyse(path, pair="left,right", response="side", yes="l")
    for result in (by_name, by_side):
        assert result.scales.condition.tolist() == ["NA", "señal"]
        assert result.scales.jod.tolist() == pytest.approx([0, 1])
        assert "Left out 1 row with no answer" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pair": "a"}, "name two columns"),
        ({"pair": "a,z"}, "no column 'z'.*--pair"),
        ({"pair": "a,b", "level": "n"}, "--level has no use"),
        ({"pair": "a,b", "trials": "n"}, "row 0.*7 is not a count out of 5"),
    ],
)
def test_bad_tables_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        analyse(pd.DataFrame({"a": ["x"], "b": ["y"], "response": [7], "n": [5]}), **options)


def test_limens_own_pairs_are_scaled_by_condition_and_level(tmp_path, session):
    pair = {"task": "paired-comparison", "condition": "slow", "versus": "fast", "versus_level": 1.5}
    rows = [pair | {"level": 0.9, "outcome": int(n < 15)} for n in range(20)]
    rows += [pair | {"level": 0.6, "outcome": int(n < 5)} for n in range(20)]
    rows += [pair | {"level": 0.6, "outcome": 1, "kind": "practice"}]
    session(tmp_path, "P1", rows, {"fast": (1, 2), "slow": (1, 0.5)})
    found = analyse(tmp_path).scales
    assert found.condition.tolist() == ["fast", "slow at 0.9", "slow at 0.6"]
    assert found.jod.tolist() == pytest.approx([0, 1, -1])


def test_a_table_of_pairs_follows_the_rules_for_rows():
    chosen = np.random.default_rng(0).permutation([1] * 60 + [0] * 20)
    table = pd.DataFrame({"observer": np.repeat(["P", "Q"], 40), "a": "b", "b": "a"})
    table = table.assign(response=chosen, kind="main", counted=1, rt=np.linspace(0.5, 2, 80))
    others = [table[:9].assign(kind="practice"), table[:7].assign(counted=0)]
    result = analyse([pd.concat([table, *others]), table[:40], table[40:]], pair="a,b")
    assert result.scales.trials.tolist() == [80, 80]
    assert result.scales.jod.tolist() == pytest.approx([0, 1])
    reasons = result.left_out.groupby("reason").rows.sum().to_dict()
    assert reasons == {"from practice": 9, "not counted": 7, "given twice": 80}


@pytest.mark.slow
def test_equal_conditions_are_seldom_ranked():
    random, pairs = np.random.default_rng(0), list(itertools.combinations("ABCD", 2))
    said = [
        counted(*((a, b, random.binomial(48, 0.5), 48) for a, b in pairs)).answers[0]
        for _ in range(60)
    ]
    unranked = [text for text in said if text.startswith("Not clearly different: A, B, C and D.")]
    assert len(unranked) >= 54


def test_a_ranking_names_its_steps_that_could_be_chance():
    (answer,) = counted(("a", "b", 22, 40), ("a", "c", 36, 40), ("b", "c", 35, 40)).answers
    assert answer.startswith("From most to least chosen, a (0.00), b")
    assert answer.endswith("Not clearly different: a and b.")
