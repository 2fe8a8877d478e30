"""Are a plan's false positives 5%, is its power right, and is its simulation error honest?

python -m benchmarks.plan_checks [formula] [seeds] [whole] [cores]
"""

import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
from statsmodels.stats.power import TTestIndPower, TTestPower

from limen.analysis import analyse
from limen.experiments import load_study
from limen.runner import Plan, plan_study
from limen.runner.planning.population import Population, TypicalObserver
from limen.runner.planning.simulated_session import Simulation

PARTICIPANTS, PSE, JND = 12, 0.15, 0.03
_CONDITION = """
[[condition]]
name = "{name}"
scene = "push"
edit = "reaction-delay"
range = [0.0, {end}]
expected = {{ pse = {pse!r}, jnd = {jnd!r} }}
"""
_GROUPS = '[[group]]\nname = "a"\n[[group]]\nname = "b"\n'
# What stands above the conditions, the end of their range, and a difference to find.
SCENARIOS = {
    "staircases": ("", 0.3, 0.025),
    "QUEST+, between groups": ('procedure = { kind = "quest+" }\n' + _GROUPS, 0.3, 0.05),
    "constant levels": ('procedure = { kind = "constant" }', 0.3, 0.025),
    "a range that ends early": ("", 0.2, 0.025),
    "2AFC staircases": ('task = { kind = "2afc" }', 0.3, 0.025),
}


WHOLE_STUDIES = {"a range that ends early": 300, "2AFC staircases": 200}


def write_study(folder: Path, scenario: str, difference: float = 0) -> Path:
    text, end, _ = SCENARIOS[scenario]
    text = f'name = "check"\n{text}\n'
    for name, pse in (("a", PSE), ("b", PSE + difference)):
        text += _CONDITION.format(name=name, end=end, pse=pse, jnd=JND)
        text += f'groups = ["{name}"]\n' * ("[[group]]" in text)
    (path := folder / "check.toml").write_text(text, "utf-8")
    return path


def plan_of(scenario: str, differ: bool, **options: int) -> Plan:
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(Path(folder), scenario)
        difference = SCENARIOS[scenario][2] * differ
        return plan_study(
            study, participants=PARTICIPANTS, difference=difference, trials=(), **options
        )


def rate(plan: Plan, participants: int = PARTICIPANTS) -> tuple[float, float]:
    row = plan.power.set_index("participants").loc[participants]
    return row["power"], row["power_error"]


def analytic(plan: Plan, participants: int = PARTICIPANTS) -> float:
    """From the variance among people that was assumed, and that of the fits' errors."""
    errors, difference = (plan.thresholds["sd"] ** 2).sum(), plan.comparison["difference"]
    if plan.comparison["test"] == "paired t":
        sd = np.sqrt(2 * (1 - plan.options["correlation"]) * JND**2 + errors)
        return TTestPower().power(difference / sd, participants, 0.05)
    return TTestIndPower().power(difference / np.sqrt(JND**2 + errors / 2), participants / 2, 0.05)


def whole_study(scenario: str, seed: int) -> bool:
    """Fresh people and `analyse`: nobody is used twice, and no test stands in."""
    with tempfile.TemporaryDirectory() as folder:
        study = load_study(write_study(Path(folder), scenario, SCENARIOS[scenario][2]))
    people = Population(({c.name: TypicalObserver.of(c) for c in study.conditions},), 0.5, 0.2)
    sessions = Simulation(study, study.as_table(), people, 1000 + seed).sessions(
        range(PARTICIPANTS)
    )
    row = analyse([session.source for session in sessions]).comparisons.iloc[0]
    return bool(row.get("p_holm", 1) < 0.05)


def _text(figures: tuple[float, float]) -> str:
    return "{:.1%} ± {:.1%}".format(*figures)


def against_formula() -> None:
    for scenario in list(SCENARIOS)[:3]:
        alike, unlike = plan_of(scenario, False), plan_of(scenario, True)
        for count in (12, 20):
            print(
                f"{scenario}, n = {count}: false positives {_text(rate(alike, count))}, power "
                f"{_text(rate(unlike, count))}, by the formula {analytic(unlike, count):.1%}",
                flush=True,
            )


def across_seeds(seeds: int = 20, observers: int = 100) -> None:
    plans = (plan_of("staircases", True, seed=seed, observers=observers) for seed in range(seeds))
    powers, errors = np.array([*map(rate, plans)]).T
    covered = (abs(powers - powers.mean()) <= errors).sum()
    print(
        f"{seeds} seeds: power {powers.mean():.1%}, 1.96 SD {1.96 * powers.std(ddof=1):.1%}, "
        f"stated error {errors.mean():.1%}; {covered} cover the mean"
    )


def against_whole_studies(counts: dict[str, int] = WHOLE_STUDIES) -> None:
    for scenario, studies in counts.items():
        plan = plan_of(scenario, True)
        modelled = plan.power.set_index("participants")["mixed_model"][PARTICIPANTS]
        print(f"{scenario}: plan {_text(rate(plan))}, {modelled:.0%} by the model", flush=True)
        jobs = (joblib.delayed(whole_study)(scenario, seed) for seed in range(studies))
        share = np.mean(joblib.Parallel(-1)(jobs))
        print(
            f"  whole {_text((share, 1.96 * np.sqrt(share * (1 - share) / studies)))}", flush=True
        )


def on_many_cores() -> None:
    one, two = (plan_of("2AFC staircases", True, observers=40, jobs=jobs) for jobs in (1, 2))
    print("The same on one core and on two:", one.to_dict() == two.to_dict())


if __name__ == "__main__":
    checks = {"formula": against_formula, "seeds": across_seeds, "whole": against_whole_studies}
    checks["cores"] = on_many_cores
    for check in sys.argv[1:] or checks:
        checks[check]()
