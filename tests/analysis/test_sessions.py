"""Fitting the folders that limen records."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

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
