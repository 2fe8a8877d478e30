"""Do the procedures do what their theory and their peer say? All observers are simulated."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import NormalDist

import numpy as np
from questplus import QuestPlus as Peer
from scipy.stats import norm

from limen.analysis import fit
from limen.experiments import load_study
from limen.experiments.procedures.base import SearchSpace
from limen.runner import run_session
from tests.helpers.procedures import track_of

JND_IN_SIGMAS = float(norm.ppf(0.75))
RULES = {
    "1-up 1-down": ({}, 50.0),
    "1-up 2-down": ({"down": 2}, 70.7),
    "1-up 3-down": ({"down": 3}, 79.4),
    "weighted, `target = 75`": ({"target": 75}, 75.0),
}
STUDY = """
name = "recovery"
task = "{task}"
procedure = "{kind}"
[[condition]]
name = "only"
scene = "throw"
edit = "throw-speed"
range = [1.0, {strongest}]
"""


def settling(rule: dict, tracks: int, trials: int, guess: float = 0) -> tuple[float, float, float]:
    """Return the percentage of 1s at the mean level, at the reversals' mean, and in the outcomes.

    The observer has a standard normal curve, which rises from the guess rate.
    """

    def chance(level: float) -> float:
        return guess + (1 - guess) * NormalDist().cdf(level)

    random, levels, turns, outcomes = np.random.default_rng(0), [], [], []
    rule = {"steps": (0.25,), "reversals": 10_000, "max_trials": 10_000} | rule
    for _ in range(tracks):
        track = track_of("staircase", SearchSpace((-4, 4), -4), **rule)
        for number, noise in enumerate(random.normal(size=trials).tolist()):
            level, outcome = track.level, int(NormalDist().cdf(noise) < chance(track.level))
            turned = track.record(outcome)
            if number >= 200:  # by then it has come down from 4 σ
                levels.append(level)
                outcomes.append(outcome)
                turns += [level] * turned
    percentages = chance(np.mean(levels)), chance(np.mean(turns)), np.mean(outcomes)
    return tuple(100 * float(share) for share in percentages)


def beside_the_peer(
    sides: tuple[int, int, int], guesses: tuple, lapses: tuple, trials: int, seed: int = 0
) -> tuple[int, float]:
    """The trials on which `questplus` picks another level, and its time as a multiple of ours."""
    random = np.random.default_rng(seed)
    levels, pses = np.linspace(1, 2, sides[0]), np.linspace(1.05, 1.9, sides[1])
    sds = np.geomspace(0.03, 0.5, sides[2])
    grid = {"candidates": levels, "pses": pses, "jnds": sds * JND_IN_SIGMAS}
    grid = {key: tuple(values.tolist()) for key, values in grid.items()}
    ours = track_of("quest+", SearchSpace((1, 2), 1), guesses=guesses, lapses=lapses, **grid)
    peer = Peer(
        stim_domain={"intensity": levels},
        param_domain={"mean": pses, "sd": sds, "lower_asymptote": guesses, "lapse_rate": lapses},
        outcome_domain={"response": [1, 0]},
        func="norm_cdf",
        stim_scale="linear",
    )
    pse, differences, seconds = random.uniform(1.2, 1.8), 0, np.zeros(2)
    level = ours.level  # the tables are made by now, as the peer's are
    for _ in range(trials):
        outcome = int(
            random.random() < guesses[0] + (0.95 - guesses[0]) * norm.cdf(level, pse, 0.1)
        )
        start = time.process_time()
        differences += peer.next_stim["intensity"] != level
        peer.update(stim={"intensity": level}, outcome={"response": outcome})
        middle = time.process_time()
        ours.record(outcome)
        level = ours.level
        seconds += middle - start, time.process_time() - middle
    return differences, seconds[0] / max(seconds[1], 1e-9)


def recovery(kind: str, task: str, observers: int, folder: Path) -> dict[str, float]:
    """Whole sessions and the default fit; every second observer's range falls."""
    random, errors, ratios, covered = np.random.default_rng(0), [], [], 0
    for strongest in (2.0, 0.5):
        path, span = folder / "study.toml", strongest - 1
        path.write_text(STUDY.format(kind=kind, task=task, strongest=strongest))
        study = load_study(path)
        for number in range(observers // 2):
            pse, jnd = 1 + span * random.uniform(0.3, 0.7), abs(span) * random.uniform(0.05, 0.15)
            observer, data = f"pse={pse},jnd={jnd},lapse=0.01", folder / f"{strongest}-{number}"
            seed = int(random.integers(2**32))
            (found,) = fit(run_session(study, "S", data=data, seed=seed, observer=observer).folder)
            errors += [np.sign(span) * (found.pse - pse) / jnd * JND_IN_SIGMAS] if found.pse else []
            ratios += [found.jnd / jnd] if found.jnd else []
            covered += bool((ends := found.interval["pse"]) and ends[0] <= pse <= ends[1])
    return {
        "bias": float(np.mean(errors)),
        "rms": float(np.sqrt(np.mean(np.square(errors)))),
        "covered": covered / observers,
        "no pse": observers - len(errors),
        "jnd": float(np.median(ratios)),
        "no jnd": observers - len(ratios),
    }


def check_settling() -> bool:
    passed = True
    for name, (rule, theory) in RULES.items():
        levels, turns, met = settling(rule, 20, 5000)
        print(f"| {name} | {theory} | {levels:.1f} | {turns:.1f} | {met:.1f} |", flush=True)
        passed &= abs(levels - theory) <= 2
    return passed


def check_forced_choice() -> bool:
    """Guessing flattens the weak end of the curve, so long steps settle below the theory."""
    for name, (rule, theory) in [*RULES.items()][1:]:
        for alternatives in (2, 3):
            steps = ({"steps": (step,)} for step in (0.25, 0.5, 1.0))
            found = [settling(rule | step, 20, 5000, 1 / alternatives)[1] for step in steps]
            row = " | ".join(f"{percentage:.1f}" for percentage in found)
            print(f"| {name} | {alternatives} | {theory} | {row} |", flush=True)
    return True


def check_peer() -> bool:
    passed = True
    for sides, guesses, lapses, sessions in (
        ((41, 41, 12), (0.01, 0.05, 0.15), (0.005, 0.02, 0.05), 5),
        ((41, 41, 15), (0.5,), (0.0, 0.01, 0.02, 0.03, 0.04), 5),
        ((50, 50, 6), (0.02,), (0.03,), 5),
    ):
        found = [beside_the_peer(sides, guesses, lapses, 100, seed) for seed in range(sessions)]
        differences, ratios = np.transpose(found)
        grid = " × ".join(map(str, (*sides, len(guesses), len(lapses))))
        print(f"| {grid} | {differences.sum():.0f} of {100 * sessions} | {np.median(ratios):.0f} |")
        passed &= not differences.any()
    return passed


def check_recovery() -> bool:
    for kind in ("quest+", "psi"):
        for task in ("yes-no", "2afc"):
            with tempfile.TemporaryDirectory() as folder:
                found = recovery(kind, task, 100, Path(folder))
            row = "{bias:+.2f} σ | {rms:.2f} σ | {covered:.0%} | {no pse} | {jnd:.2f} | {no jnd}"
            print(f"| `{kind}`, {task} | {row.format(**found)} |", flush=True)
    return True


def main() -> int:
    checks = {
        "settling": check_settling,
        "forced-choice": check_forced_choice,
        "peer": check_peer,
        "recovery": check_recovery,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    return int(not checks[parser.parse_args().check]())


if __name__ == "__main__":
    sys.exit(main())
