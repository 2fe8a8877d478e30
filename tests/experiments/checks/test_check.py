"""What `limen check` says of a session's length and of the exclusion rules."""

import pytest

from benchmarks.session_lengths import PROCEDURES, study_of, trials_in_sessions
from limen.experiments import check_study, load_study
from limen.experiments.checks.exclusion_rules import exclusion_warnings

CATCH_RULE = {"catch_accuracy_below": 0.8}


@pytest.mark.slow
def test_the_length_of_forced_choice_staircases_is_that_of_real_sessions():
    check = check_study(study_of("2afc", PROCEDURES["staircase"], 4), pictures=False)
    counts = trials_in_sessions(check.study, 20)
    assert check.trials == pytest.approx(counts.mean(), rel=0.05)
    assert (counts > check.trials_to_book).sum() <= 1
    assert check.trials_to_book < 1.2 * counts.mean()
    assert check.minutes_to_book / check.minutes == pytest.approx(
        check.trials_to_book / check.trials, rel=0.02
    )


def test_a_fixed_length_is_exact():
    check = check_study(study_of("paired-comparison", PROCEDURES["constant"], 2), pictures=False)
    assert (check.trials, check.trials_to_book) == (5 * 5 * 4, 5 * 5 * 4)


@pytest.mark.slow
def test_check_and_run_say_that_nobody_can_be_screened(limen, study_file):
    path = study_file('task = "rating"\nprocedure.repeats = 1\nexclude.catch_accuracy_below = 0.8')
    for command in (["check"], ["run", "--participant", "S01", "--observer", "expected"]):
        assert limen(*command, path).stderr.count("`catch_accuracy_below` cannot apply") == 1


@pytest.mark.parametrize(
    ("task", "rules", "warning"),
    [
        ("rating", CATCH_RULE, "no answer is right or wrong"),
        ("paired-comparison", CATCH_RULE, "no answer is right or wrong"),
        ("adjustment", CATCH_RULE, "no answer is right or wrong"),
        ({"kind": "2afc", "catch_rate": 0}, CATCH_RULE, "Set `catch_rate`"),
        ("2afc", CATCH_RULE, None),
        ({"deadline": 2}, {"slower_than": 3}, "`slower_than` cannot apply"),
        ({"deadline": 4}, {"slower_than": 3, "faster_than": 0.2}, None),
        ("yes-no", {"slower_than": 3, "faster_than": 150}, "leaves out every trial"),
    ],
)
def test_a_rule_that_cannot_apply_is_named(task, rules, warning):
    study = load_study(study_of(task, PROCEDURES["constant"], 2, exclude=rules))
    assert [warning in found for found in exclusion_warnings(study)] == ([True] if warning else [])


def test_a_group_without_scored_catch_trials_is_named():
    groups = [{"name": "detect"}, {"name": "rate"}]
    table = study_of("yes-no", PROCEDURES["constant"], 2, exclude=CATCH_RULE, group=groups)
    table["condition"][0] |= {"groups": ["detect"]}
    table["condition"][1] |= {"groups": ["rate"], "task": "rating"}
    (warning,) = exclusion_warnings(load_study(table))
    assert "cannot apply to the group 'rate'" in warning
