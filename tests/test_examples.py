"""The studies in examples/ pass their checks, and give back their simulated observers."""

from pathlib import Path

import numpy as np
import pytest

from limen.analysis import fit
from limen.experiments import check_study, load_study
from limen.runner import run_session

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
CONDITIONS = {"arm-swing": 4, "impostor-throw": 2, "push-bodies": 6}


def test_every_example_is_tested():
    assert {study.parent.name for study in EXAMPLES.glob("*/study.toml")} == set(CONDITIONS)


@pytest.mark.usefixtures("renderer")
@pytest.mark.parametrize("name", CONDITIONS)
def test_an_example_checks_runs_and_recovers_its_thresholds(name, tmp_path):
    check = check_study(EXAMPLES / name / "study.toml")
    assert (len(check.conditions), check.warnings, check.left_out) == (CONDITIONS[name], [], [])

    session = run_session(check.study, "S01", observer="expected", seed=1, data=tmp_path)
    fits = {one.group["condition"]: one for one in fit(session.folder)}
    assert fits.keys() == check.conditions.keys()
    for condition in check.study.conditions:
        # One JND is about 2.5 standard errors of a threshold from so many trials.
        expected = condition.expected
        assert fits[condition.name].pse == pytest.approx(expected.pse, abs=expected.jnd)


@pytest.mark.parametrize(("edited", "other"), [("left", "right"), ("right", "left")])
def test_half_an_arm_swing_halves_that_hands_travel_and_leaves_the_other(edited, other):
    study = load_study(EXAMPLES / "arm-swing" / "study.toml")
    condition = study.condition(f"less, {edited}, front")
    times = np.linspace(0, 2.5, 150)
    still, half, full = (condition.scene(level).tracks(times) for level in (0, 0.5, 1))

    hand = "walker", f"{edited}_hand"
    half_travel, full_travel = (np.ptp((one[hand] - still[hand])[:, 2]) for one in (half, full))
    assert half_travel / full_travel == pytest.approx(0.5, abs=0.02)
    assert half["walker", f"{other}_hand"] == pytest.approx(full["walker", f"{other}_hand"])
