import pandas as pd
import pytest

from limen.analysis import fit
from limen.experiments import load_study, new_study
from limen.runner import run_session

pytestmark = pytest.mark.slow

PRESETS = ["impostor-discrimination", "impostor-pop", "impostor-buildings", "lod-discrimination"]


@pytest.mark.parametrize("preset", [*PRESETS, "crowd-impostors"])
def test_a_simulated_observer_is_recovered(tmp_path, preset):
    session = run_session(preset, "S01", data=tmp_path, seed=1, observer="expected")
    conditions = {condition.name: condition for condition in load_study(preset).conditions}
    fits = fit(session.folder)
    assert len(fits) == len(conditions)
    for result in fits:
        truth = conditions[result.group["condition"]].expected
        assert result.pse == pytest.approx(truth.pse, abs=1.5 * truth.jnd)


def test_representations_are_side_by_side_and_catch_trials_have_no_level(tmp_path):
    assert load_study("lod-discrimination").task.panels == 2
    session = run_session("impostor-pop", "S01", data=tmp_path, seed=1, observer="expected")
    trials = pd.read_csv(session.folder / "trials.csv")
    assert (trials.level.isna() == (trials.kind == "catch")).all()
    assert trials.level.isna().any()


@pytest.mark.usefixtures("renderer")
def test_each_trial_records_its_distance_and_height(tmp_path):
    path = new_study(tmp_path / "study.toml", "lod-discrimination")
    text = path.read_text("utf-8").replace("reversals = 10", "max_trials = 1")
    path.write_text(f"{text}\n[display]\nsize = [320, 180]\n", "utf-8")
    session = run_session(path, "S01", data=tmp_path, observer="expected", display="offscreen")
    trials = pd.read_csv(session.folder / "trials.csv")
    assert trials.distance_m.tolist() == pytest.approx(trials.distance.tolist(), rel=0.005)
    # At 8 m the walker fills 60% of the height.
    heights = 0.6 * 180 * 8 / trials.distance
    assert trials.height_px.tolist() == pytest.approx(heights.tolist(), rel=0.04)
