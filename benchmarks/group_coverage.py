"""Does every group interval cover the truth, and do the tests keep to their error rate?

Each study has 20 simulated observers, who take two conditions with the same population under one
of limen's procedures at its defaults. The results are those that `analyse` gives by default.

python -m benchmarks.group_coverage [--studies N] [--jobs N] [DESIGN ...]
"""

import argparse
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

from limen.analysis import analyse
from limen.experiments.procedures.base import Procedure, SearchSpace
from limen.experiments.procedures.constant import Constant
from limen.experiments.procedures.quest import QuestPlus
from limen.experiments.procedures.staircase import Staircase

PEOPLE, RANGE, CONDITIONS = 20, (0.0, 1.0), ("a", "b")
QUARTILE = special.ndtri(0.75)
# A quarter of the observers with unlike rates guess and lapse this often. The rest err on 1%.
CARELESS_SHARE, CARELESS_RATES = 0.25, (0.3, 0.1)
COVERAGE, MAX_JND_BIAS, MAX_FALSE_POSITIVES = (0.90, 0.99), 0.1, 0.08


@dataclass(frozen=True)
class Design:
    procedure: Procedure
    chance: float | None = None
    unlike_rates: bool = False
    errors: float = 0.01
    pse: float = 0.5
    pse_sd: float = 0.08
    sigma: float = 0.125
    log_sigma_sd: float = 0.2
    second_guess: float | None = None  # everybody's rate of false alarms in the second condition

    def rates(self, careless: bool) -> tuple[float, float]:
        guess, lapse = CARELESS_RATES if careless else (self.errors, self.errors)
        return self.chance or guess, lapse

    def truth(self) -> dict[tuple[str, str], float]:
        """By table and measure: `means` has the mean observer's, `population` the typical one's."""
        share = CARELESS_SHARE if self.unlike_rates else 0
        weights, rates = [1 - share, share], np.array([self.rates(False), self.rates(True)])
        truth = {("population", "jnd"): QUARTILE * self.sigma}
        truth["means", "pse"] = truth["population", "pse"] = self.pse
        mean_sigma = self.sigma * np.exp(self.log_sigma_sd**2 / 2)
        truth["means", "jnd"] = QUARTILE * mean_sigma
        if not self.chance and self.second_guess is None:
            each = [_half_way(*own) for own in rates]
            truth["means", "level_50"] = self.pse + mean_sigma * np.dot(weights, each)
            truth["population", "level_50"] = self.pse + self.sigma * _half_way(*weights @ rates)
        return truth


def _half_way(guess: float, lapse: float) -> float:
    return special.ndtri((0.5 - guess) / (1 - guess - lapse))


PROCEDURES = {"constant": Constant(), "staircase": Staircase(), "quest": QuestPlus()}
DESIGNS = {
    f"{name}{task}{rates}": Design(procedure, chance, unlike)
    for task, chance in (("", None), ("-2afc", 0.5))
    for name, procedure in PROCEDURES.items()
    for rates, unlike in (("", False), ("-unlike", True))
}
DESIGNS["staircase-beyond"] = replace(DESIGNS["staircase-unlike"], pse=0.85, pse_sd=0.15)
DESIGNS["staircase-alarms"] = replace(DESIGNS["staircase"], second_guess=0.2)
DESIGNS["constant-alarms"] = replace(DESIGNS["constant"], second_guess=0.2)
DESIGNS["staircase-steep"] = replace(DESIGNS["staircase-unlike"], pse=0.35, sigma=0.06)
DESIGNS["constant-shallow"] = replace(DESIGNS["constant-unlike"], sigma=0.3)
DESIGNS["constant-long"] = replace(DESIGNS["constant-unlike"], procedure=Constant(repeats=100))
DESIGNS["quest-clones"] = replace(DESIGNS["quest"], errors=0, pse_sd=0, log_sigma_sd=0)


def simulate(seed: int, design: Design) -> pd.DataFrame:
    """An observer's PSEs in the two conditions correlate by 0.5, and so do their JNDs."""
    random, rows = np.random.default_rng(seed), []
    procedure = design.procedure.suited_to(SearchSpace(RANGE, 0, design.chance))
    for person in range(PEOPLE):
        guess, lapse = design.rates(design.unlike_rates and random.random() < CARELESS_SHARE)
        shared = random.normal(size=2)
        for condition in CONDITIONS:
            if condition == CONDITIONS[1] and design.second_guess is not None:
                guess = design.second_guess
            place, width = (shared + random.normal(size=2)) / np.sqrt(2)
            pse = design.pse + design.pse_sd * place
            sigma = design.sigma * np.exp(design.log_sigma_sd * width)
            for track in procedure.tracks(RANGE):
                while not track.ended:
                    share = guess + (1 - guess - lapse) * special.ndtr((track.level - pse) / sigma)
                    outcome = int(random.random() < share)
                    rows.append((f"S{person}", condition, track.level, outcome))
                    track.record(outcome)
    return pd.DataFrame(rows, columns=["participant", "condition", "level", "outcome"])


def one_study(seed: int, design: Design) -> list[tuple[str, float]]:
    """Each figure's name, and its value in this study. An interval that is withheld gives none."""
    table, truth = simulate(seed, design), design.truth()
    result = analyse(table, guess=design.chance)
    found = [("trials each", len(table) / PEOPLE / len(CONDITIONS))]
    for name in ("means", "population"):
        for row in getattr(result, name).dropna(subset="low").itertuples():
            if (true := truth.get((name, row.measure))) is not None:
                found.append((f"{name} {row.measure} covers", row.low <= true <= row.high))
    for row in result.population.query("measure == 'jnd'").dropna(subset="estimate").itertuples():
        found.append(("JND / truth", row.estimate / truth["population", "jnd"]))
    for row in result.comparisons.dropna(subset="p").itertuples():
        if ("population", row.measure) in truth:
            found.append((f"difference {row.measure} covers", row.low <= 0 <= row.high))
            found.append((f"{row.measure} false positives", row.p < 0.05))
    return found


def calibrate(studies: int, design: Design, jobs: int = 1) -> pd.DataFrame:
    """Each figure's `mean`, and the `count` of values that it is taken over."""
    found = Parallel(jobs)(delayed(one_study)(seed, design) for seed in range(studies))
    rows = pd.DataFrame([row for own in found for row in own], columns=["figure", "value"])
    return rows.astype({"value": float}).groupby("figure")["value"].agg(["mean", "count"])


def misses(figures: pd.Series) -> list[str]:
    def is_met(name: str, value: float) -> bool:
        if name.endswith("covers"):
            return COVERAGE[0] <= value <= COVERAGE[1]
        if name.endswith("false positives"):
            return value <= MAX_FALSE_POSITIVES
        return name != "JND / truth" or abs(value - 1) <= MAX_JND_BIAS

    return [name for name, value in figures.items() if not is_met(name, value)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=", ".join(DESIGNS))
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=-1)
    options, missed = parser.parse_args(), []
    for name in options.designs or DESIGNS:
        figures = calibrate(options.studies, DESIGNS[name], options.jobs)
        print(f"\n{name}", figures.round(3).to_string(index_names=False), sep="\n", flush=True)
        missed += [f"{name}: {figure}" for figure in misses(figures["mean"])]
    sys.exit(f"Off target: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
