"""Real trials are never dropped as copies, nor real answers as missing ones."""

import numpy as np
import pandas as pd
import pytest

from limen.analysis.trials.load import read_data

LEVELS = np.arange(11.0)


def kept(data):
    return sum(not trial.left_out for trial in data.trials)


@pytest.mark.parametrize("shuffled", [True, False])
def test_blocks_that_are_alike_by_chance_are_kept(shuffled):
    block = pd.DataFrame({"level": LEVELS, "response": (LEVELS > 5) * 1, "size": LEVELS / 7})
    blocks = [block.sample(frac=1, random_state=k * shuffled) for k in range(10)]
    data = read_data([each.assign(trial=range(11)) if not shuffled else each for each in blocks])
    assert kept(data) == 110
    assert "all were kept" in data.notes[0]


def noisy(seed):
    random, levels = np.random.default_rng(seed), np.tile(LEVELS[:10], 10)
    return pd.DataFrame({"level": levels, "response": (random.random(100) < levels / 9) * 1})


def timed(table):
    return table.assign(rt=np.random.default_rng(0).random(len(table)).round(4))


@pytest.mark.parametrize(
    "twice",
    [
        lambda table: [table, table.copy()],
        lambda table: [table, table.sort_values("level")],
        lambda table: pd.concat([table.assign(trial=range(len(table)))] * 2),
    ],
    ids=["exact", "sorted", "joined to itself"],
)
def test_a_short_copy_counts_once_only_if_measurements_match(twice):
    unsure = read_data(twice(noisy(0)[:30]))
    assert kept(unsure) == 60
    assert "count twice" in unsure.notes[0]
    assert kept(read_data(twice(timed(noisy(0))))) == 100


def test_a_long_sequence_of_answers_in_the_same_order_counts_once():
    table = noisy(0).assign(trial=range(100))
    assert kept(read_data([table, table.copy()])) == kept(read_data(pd.concat([table] * 2))) == 100
    assert kept(read_data([noisy(0), noisy(0).sort_values("level")])) == 200


def test_different_blocks_raise_no_warning():
    assert not read_data([noisy(0), noisy(1), noisy(2)[:20]]).notes


def test_a_copy_is_no_second_participant(tmp_path):
    for name in ("a.csv", "a - Copy.csv"):
        timed(noisy(0)).to_csv(tmp_path / name, index=False)
    assert len(read_data(tmp_path, participant="file").groups) == 1


@pytest.mark.parametrize(
    ("yes", "no"), [("+", "-"), ("right", "none"), ("space", "None"), (None, "0.00E+00")]
)
def test_a_second_answer_may_be_spelt_like_a_missing_one(yes, no):
    table = pd.DataFrame({"level": range(4), "response": [no, no, yes or "1E+00", "NA"]})
    trials = read_data(table, yes=yes).trials
    assert [trial.yes for trial in trials[:3]] == [0, 0, 1]
    assert trials[3].left_out == "with no answer"


def test_none_is_missing_where_any_table_has_a_second_answer():
    said = (["right", "None"], ["left", "right"])
    data = read_data([pd.DataFrame({"level": [1, 2], "response": x}) for x in said], yes="right")
    assert [trial.left_out for trial in data.trials] == ["", "with no answer", "", ""]
