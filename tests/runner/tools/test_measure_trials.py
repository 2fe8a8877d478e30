import json

import pandas as pd
import pytest

from benchmarks.measure_ranking import EDITS, changes_in, piloted, run_observers, study_of
from limen.analysis import analyse
from limen.experiments import load_study
from limen.runner import SessionError, measure_trials, run_session

pytestmark = pytest.mark.slow

LIFT = """
from dataclasses import replace
from limen.stimuli import Clip, edit

@edit("lift", unit="metres", neutral=0, limits=(0, 1))
def lift(clip: Clip, level: float) -> Clip:
    return clip.moved(shift=(0, level, 0))
"""
STUDY = """
name = "lifted"
plugins = ["lift.py"]
task = {task}
session = {{ catch_rate = 0.2 }}
procedure = {{ kind = "constant", repeats = 3 }}
[[condition]]
name = "=lift"
scene = {{ kind = "walk", seconds = 0.5 }}
edit = "lift"
levels = [0.1, 0.3]
"""


@pytest.fixture
def lifted(tmp_path):
    """A walker who is raised by the level, so that every marker is that far from its place."""

    def run(task='"yes-no"'):
        (tmp_path / "lift.py").write_text(LIFT, "utf-8")
        (path := tmp_path / "study.toml").write_text(STUDY.format(task=task), "utf-8")
        data = tmp_path / "data"
        return path, run_session(path, "S1", data=data, observer="expected", seed=1).folder

    return run


@pytest.mark.parametrize("task", ['"yes-no"', '"2afc"', '"same-different"'])
def test_each_trial_gets_the_measures_of_its_own_stimulus(lifted, task):
    study, folder = lifted(task)
    (table,) = measure_trials(folder.parents[2], study)
    measures, trials = pd.read_csv(table), pd.read_csv(folder / "trials.csv")
    columns = ["trial", "condition", "exemplar", "level"]
    assert measures[columns].equals(trials[columns])
    assert measures["marker-distance"].tolist() == pytest.approx(trials.level.tolist())
    raised = measures["mass-height"] - measures["reference-mass-height"]
    assert raised.tolist() == pytest.approx(trials.level.tolist(), abs=1e-5)
    assert (measures["point-cloud-distance"] > 0).tolist() == (trials.level > 0).tolist()
    assert json.loads(table.with_suffix(".json").read_text("utf-8"))["units"]["jerk"] == "m/s³"


def test_an_adjustment_is_measured_at_the_level_that_was_set(tmp_path):
    condition = {"name": "a", "scene": "throw", "edit": "ball-horizontal", "range": [1, 2]}
    study = {"name": "set", "task": "adjustment", "condition": [condition | {"repeats": 2}]}
    folder = run_session(load_study(study), "S1", data=tmp_path, observer="expected", seed=1).folder
    measures = pd.read_csv(measure_trials(folder)[0]).sort_values("level")
    assert measures.level.tolist() == sorted(pd.read_csv(folder / "trials.csv").value)
    assert measures["prop-distance"].is_monotonic_increasing
    assert (measures["marker-distance"] == 0).all()


def test_the_record_counts_and_not_the_study_as_it_is_now(lifted, limen):
    study, folder = lifted()
    study.write_text(study.read_text("utf-8").replace("[0.1, 0.3]", "[0.5, 0.6]"), "utf-8")
    assert "measures.csv" in limen("measure", "data", "--study", study).stdout
    assert pd.read_csv(folder / "measures.csv")["marker-distance"].max() == pytest.approx(0.3)


def test_no_plugin_runs_on_the_word_of_the_data(lifted, tmp_path):
    study, folder = lifted()
    with pytest.raises(SessionError, match=r"plugin lift\.py\. Give --study"):
        measure_trials(folder)
    with pytest.raises(SessionError, match="holds sessions of 'lifted', but --study is 'demo'"):
        measure_trials(folder, "demo")
    (tmp_path / "lift.py").write_text(LIFT.replace("level, 0)", "2 * level, 0)"), "utf-8")
    with pytest.raises(SessionError, match="as it was then"):
        measure_trials(folder, study)
    assert not (folder / "measures.csv").exists()


def test_only_limens_own_table_is_replaced(lifted):
    study, folder = lifted()
    (table := folder / "measures.csv").write_text("trial,heart_rate\n1,70\n", "utf-8")
    with pytest.raises(SessionError, match="not one that limen wrote"):
        measure_trials(folder, study)
    assert "heart_rate" in table.read_text("utf-8")
    table.write_text('"trial";"condition";"exemplar";"level";"jerk"\n', "utf-16")
    assert "marker-distance" in pd.read_csv(measure_trials(folder, study)[0])


def test_naturalness_is_not_trained_on_the_stimuluss_own_capture(shared_data, tmp_path, caplog):
    takes = [shared_data / f"motion/cmu/{take}_01.bvh" for take in ("08", "07", "02", "35")]
    condition = {"name": "a", "scene": {"kind": "clip", "clip": takes[0]}, "edit": "speed"}
    condition |= {"levels": [1, 1.2], "repeats": 1}
    study = load_study({"name": "own", "procedure": "constant", "condition": [condition]})
    folder = run_session(study, "S1", data=tmp_path, observer="expected", seed=1).folder
    (table,) = measure_trials(folder, study, natural=takes)
    assert "made of them: 08_01.bvh" in caplog.text
    assert len(json.loads(table.with_suffix(".json").read_bytes())["naturalness"]["clips"]) == 3
    measure_trials(folder, study)
    assert "loses its naturalness score" in caplog.text


def test_a_folder_without_sessions_is_refused(limen):
    assert "DIR" in limen("measure", "study.toml", status=2).stderr
    assert "no journal.jsonl" in limen("measure", ".", status=2).stderr


@pytest.mark.usefixtures("renderer")
def test_a_representation_is_measured_by_its_pictures(tmp_path):
    scene = {"kind": "walk", "seconds": 0.5}
    condition = {"name": "a", "scene": scene, "edit": "impostor", "levels": [1, 6], "repeats": 1}
    study = {"name": "flat", "procedure": "constant", "display": {"size": [320, 240]}}
    study = load_study(study | {"condition": [condition]})
    folder = run_session(study, "S1", data=tmp_path, observer="expected", seed=1).folder
    fine, coarse = (row for _, row in pd.read_csv(measure_trials(folder)[0]).groupby("level"))
    assert coarse["image-difference"].item() > fine["image-difference"].item() > 0
    assert coarse["reference-image-difference"].item() == 0


def test_the_ranking_finds_the_measure_that_a_simulated_observer_responds_to(tmp_path):
    changes = changes_in(study_of({name: EDITS[name][2] for name in EDITS}))
    threshold, ends = piloted("marker-distance", changes)
    (folder,) = run_observers(study_of(ends), "marker-distance", threshold, 1, tmp_path)
    result = analyse(folder)
    assert result.measure_ranking.measure[0] == "marker-distance"
    found = result.measure_thresholds.query("measure == 'marker-distance'").value
    assert found.tolist() == pytest.approx([threshold] * 3, rel=0.25)
