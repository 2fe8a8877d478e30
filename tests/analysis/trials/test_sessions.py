"""Fitting the folders that limen records."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from limen.analysis import DataError, fit
from limen.analysis.files import trials_text


def rewrite(folder, change):
    path = folder / "trials.csv"
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)


@pytest.mark.parametrize("name", ["007", "NA", "1e3", "=1+1", "'=x", "-5", 'a,"b"', "señal"])
def test_names_come_back_as_they_were_typed(tmp_path, record, name):
    record(tmp_path, name, [(name, 2.0)])
    assert fit(tmp_path, guess=0, lapse=0)[0].group == {"participant": name, "condition": name}


def test_spreadsheets_are_not_handed_a_formula():
    text = trials_text([{"condition": "=1+1", "level": -0.5}], header=False)
    assert [cell for cell in text.strip().split(",") if cell] == ["'=1+1", "-0.5"]


def test_catch_trials_enter_the_fit_but_practice_and_uncounted_ones_do_not(tmp_path, record):
    folder = record(tmp_path)
    (before,) = fit(tmp_path)
    assert before.n_trials == len(pd.read_csv(folder / "trials.csv"))
    rewrite(
        folder, lambda t: pd.concat([t[:3].assign(kind="practice"), t[:2].assign(counted=0), t])
    )
    (after,) = fit(tmp_path)
    assert (after.n_trials, after.pse) == (before.n_trials, before.pse)
    assert after.warnings == ["Left out 3 rows from practice.", "Left out 2 rows not counted."]


def test_sessions_of_one_person_pool_but_a_backup_counts_once(tmp_path, record):
    first, second = record(tmp_path), record(tmp_path, session=2, seed=1)
    total = sum(len(pd.read_csv(folder / "trials.csv")) for folder in (first, second))
    rewrite(shutil.copytree(first, tmp_path / "backup"), lambda table: table[:20])
    (result,) = fit([tmp_path, second])
    assert result.n_trials == total
    assert "count once" in " ".join(result.warnings)


def test_two_people_under_one_code_are_not_merged(tmp_path, record):
    record(tmp_path, seed=0)
    record(tmp_path, seed=1)
    with pytest.raises(DataError, match="both session 1 of 'P01'"):
        fit(tmp_path)


@pytest.mark.parametrize("other", [{"simulated": True}, {"task": "2afc"}, {"study": "pilot"}])
def test_unlike_sessions_are_fitted_apart(tmp_path, record, other):
    record(tmp_path)
    record(tmp_path, session=2, seed=1, **other)
    results = fit(tmp_path)
    assert len({result.group[next(iter(other))] for result in results}) == len(results) == 2


def test_unfinished_session_and_track_at_a_limit_are_pointed_out(tmp_path, record):
    path = record(tmp_path, finished=False) / "session.json"
    session = json.loads(path.read_text(encoding="utf-8"))
    session["tracks"][0]["at_limit"] = True
    path.write_text(json.dumps(session), encoding="utf-8")
    assert fit(tmp_path)[0].warnings == [
        "Unfinished: session 1 was stopped before its end.",
        "The ascending track of session 1 sat at a limit of its range.",
    ]


def test_swapped_keys_are_suspected_unless_the_other_answer_was_asked_for(tmp_path, record):
    folder = record(tmp_path)
    assert fit(tmp_path, yes=0, response="outcome")[0].warnings == []
    rewrite(folder, lambda table: table.assign(outcome=1 - table.outcome.astype(int)))
    assert "swapped" in fit(tmp_path)[0].warnings[0]


def test_another_column_of_levels_does_not_take_the_edits_unit(tmp_path, record):
    rewrite(record(tmp_path), lambda table: table.assign(slowness=1 / table.level.astype(float)))
    (result,) = fit(tmp_path, level="slowness")
    assert (result.unit, result.rising, result.warnings) == (None, False, [])


def test_damaged_session_file_is_named_and_can_be_done_without(tmp_path, record):
    path = record(tmp_path) / "session.json"
    whole = fit(tmp_path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(DataError, match=r"session\.json.*move it away"):
        fit(tmp_path)
    path.unlink()
    assert fit(tmp_path) == whole


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, limen.analysis; print({'scipy', 'matplotlib', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def restate(folder, change):
    path = folder / "session.json"
    session = json.loads(path.read_text(encoding="utf-8"))
    change(session)
    path.write_text(json.dumps(session), encoding="utf-8")


WITHOUT_CURVES = {
    "paired comparisons": {"task": "pairs", "versus": "other"},
    "ratings": {"task": "rating", "outcome": "", "value": "3"},
    "settings by adjustment": {"task": "adjustment", "outcome": "", "value": "1.3"},
    "answers to a condition with no level": {"level": "", "kind": "main"},
}


@pytest.mark.parametrize("words", WITHOUT_CURVES)
def test_rows_without_a_curve_are_named_and_passed_over(tmp_path, record, words):
    (alone,) = fit(record(tmp_path))
    other = record(tmp_path, session=2, seed=1)
    rewrite(other, lambda table: table[:12].assign(**WITHOUT_CURVES[words]))
    (result,) = fit(tmp_path)
    assert (result.pse, result.n_trials) == (alone.pse, alone.n_trials)
    assert result.warnings == [f"Not fitted: 12 {words}. `limen report` sums them up."]
    with pytest.raises(DataError, match=f"only 12 {words}.*limen report"):
        fit(other)


def test_rules_of_the_study_leave_out_trials_and_people_whatever_where_says(tmp_path, record):
    rules = {"faster_than": 0.2, "catch_accuracy_below": 0.7}
    good, careless = record(tmp_path), record(tmp_path, "P02", seed=1)
    rewrite(good, lambda table: table.assign(rt=[0.1] * 3 + [0.6] * (len(table) - 3)))
    rewrite(careless, lambda t: t.assign(outcome=t.outcome.mask(t.kind == "catch", "1")))
    before = fit(tmp_path)
    for folder in (good, careless):
        restate(folder, lambda session: session["study"].update(exclude=rules))
    (result,) = fit(tmp_path)
    assert result.n_trials == before[0].n_trials - 3
    assert result.warnings[0] == "Left out 3 rows answered in under 0.2 s."
    assert result.warnings[1].startswith(f"Excluded P02: left out {before[1].n_trials} rows")
    assert len(fit(tmp_path, where="kind=main")) == 1
    restate(good, lambda session: session["study"].update(exclude={"faster_than": "soon"}))
    with pytest.raises(DataError, match=r"session\.json, study, exclude, faster_than"):
        fit(tmp_path)


def test_reversal_mean_takes_the_last_six_of_each_track(tmp_path, record):
    table = pd.read_csv(record(tmp_path) / "trials.csv")
    last = table[table.reversal == 1].groupby("track")["level"].apply(lambda x: x[-6:].mean())
    (marked,) = fit(tmp_path)
    (unmarked,) = fit(table[table.kind == "main"][["track", "level", "outcome"]])
    assert (marked.reversal_mean, marked.n_reversals) == (pytest.approx(last.mean()), 12)
    # Without marks the last reversal is unseen, as no level follows it.
    assert unmarked.reversal_mean == pytest.approx(last.mean(), abs=0.03)


@pytest.mark.parametrize("has_neutral", [True, False])
def test_d_prime_and_criterion_come_from_the_unedited_trials(tmp_path, record, has_neutral):
    folder = record(tmp_path)
    if not has_neutral:
        rewrite(folder, lambda t: t.assign(level=t.level.mask(t.kind == "catch", "")))
        restate(folder, lambda session: session["conditions"][0].update(neutral=None))
    table = pd.read_csv(folder / "trials.csv")
    unedited = table.level == 1 if has_neutral else table.kind == "catch"
    hit, alarm = (
        stats.norm.ppf((part.sum() + 0.5) / (len(part) + 1))
        for part in (table.outcome[~unedited], table.outcome[unedited])
    )
    (result,) = fit(tmp_path)
    assert (result.d_prime, result.criterion) == pytest.approx((hit - alarm, -(hit + alarm) / 2))
    assert (result.n_trials, result.warnings) == (table.level.count(), [])
    level, d_prime = result.d_prime_by_level[0]
    own = table.outcome[(table.level == level) & ~unedited]
    assert d_prime == pytest.approx(stats.norm.ppf((own.sum() + 0.5) / (len(own) + 1)) - alarm)


def test_a_forced_choice_has_no_false_alarms(tmp_path, record):
    assert fit(record(tmp_path, task="2afc"))[0].d_prime is None


@pytest.mark.parametrize(("strongest", "side"), [(2.0, "above"), (0.5, "below")])
def test_someone_who_never_noticed_lies_past_the_strongest_edit(tmp_path, record, strongest, side):
    folder = record(tmp_path, conditions=[("c", strongest)])
    rewrite(folder, lambda table: table.assign(outcome=0))
    assert fit(tmp_path)[0].beyond == side
    # Early false alarms alone would suggest a curve that runs the wrong way.
    rewrite(folder, lambda t: t.assign(outcome=((t.level == "1.0") & (t.index % 3 == 0)) * 1))
    (result,) = fit(tmp_path)
    assert (result.noticed, result.beyond, result.reversal_mean) == ("never", side, None)


def test_a_condition_across_neutral_gets_a_window_by_itself(tmp_path, record):
    folder = record(tmp_path)
    levels = np.repeat(np.linspace(0.6, 1.4, 9), 20)
    noticed = stats.norm.sf(levels, 0.8, 0.08) + stats.norm.cdf(levels, 1.25, 0.08)
    columns = {"trial": range(180), "level": levels, "track": "", "reversal": 0}
    columns["outcome"] = (np.tile(np.arange(20) + 0.5, 9) < 20 * noticed).astype(int)
    rewrite(folder, lambda table: table.iloc[[0] * 180].assign(**columns))
    restate(folder, lambda session: session["conditions"][0].update(range=[0.6, 1.4]))
    (result,) = fit(tmp_path)
    assert (result.window.low, result.window.high) == pytest.approx((0.8, 1.25), abs=0.01)
    assert "rise and fall" in fit(tmp_path, two_sided=False)[0].warnings[0]
    (slower,) = fit(tmp_path, where="level<=1")
    assert (slower.pse, slower.rising) == (pytest.approx(0.8, abs=0.015), False)
    assert "swapped" not in " ".join(slower.warnings)


@pytest.mark.slow
def test_the_command_prints_figures_as_text_and_as_json(tmp_path, record, limen):
    record(tmp_path, "[b]\x1b[31m")
    options = ["--at", "75", "--guess", "equal", "--where", "kind=main", "--no-overdispersion"]
    (printed,) = json.loads(limen("fit", tmp_path, *options, "--json").stdout)
    (result,) = fit(tmp_path, at=75, guess="equal", where="kind=main", overdispersion=False)
    assert printed == result.to_dict()
    done = limen("fit", tmp_path, *options)
    assert all(text in done.stdout for text in ("[b]", "at 75%", "reversals", f"{result.pse:.2f}"))
    assert "\x1b" not in done.stdout + done.stderr


def test_no_hits_and_no_false_alarms_give_no_d_prime(tmp_path, record):
    folder = record(tmp_path)
    rewrite(folder, lambda t: t.assign(outcome=0, level=t.level.where(t.index >= 8, "1.0")))
    (result,) = fit(tmp_path)
    assert (result.d_prime, result.criterion, result.d_prime_by_level) == (None, None, [])
    assert "no d′" in " ".join(result.warnings)
