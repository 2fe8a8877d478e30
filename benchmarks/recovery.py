"""Do the default staircases and the default fit give back a simulated observer's PSE?"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import norm

from limen.analysis import fit
from limen.experiments import load_study
from limen.runner import run_session

STUDY = """
name = "recovery"
task = "{task}"
[[condition]]
name = "only"
scene = "throw"
edit = "throw-speed"
range = [1.0, {strongest}]
"""


@dataclass(frozen=True)
class Population:
    """PSEs and JNDs are shares of the range, drawn evenly between two ends."""

    pse: tuple[float, float] = (0.3, 0.7)
    jnd: tuple[float, float] = (0.05, 0.15)
    lapse: float = 0.0
    strongest: float = 2.0
    task: str = "yes-no"


# The targets hold for yes-no. The forced choice is measured beside it.
POPULATIONS = {
    "all as `expected`": Population(pse=(0.5, 0.5), jnd=(0.1, 0.1)),
    "varied": Population(),
    "varied, falling": Population(strongest=0.5),
    "varied, 3% lapses": Population(lapse=0.03),
    "varied, 2AFC": Population(task="2afc"),
}


@dataclass(frozen=True)
class Recovery:
    trials: float
    no_pse: int
    bias: float  # in σ
    rms: float
    coverage: float  # an observer without an interval counts as not covered
    no_jnd: int
    jnd_ratio: float  # the median
    jnd_coverage: float

    @property
    def on_target(self) -> bool:
        return abs(self.bias) <= 0.1 and self.rms <= 0.35 and self.coverage >= 0.9


def recover(population: Population, observers: int, folder: Path, seed: int = 0) -> Recovery:
    (path := folder / "study.toml").write_text(STUDY.format(**vars(population)))
    study, span = load_study(path), population.strongest - 1
    random = np.random.default_rng(seed)
    trials, errors, ratios, covered = [], [], [], {"pse": 0, "jnd": 0}
    for number in range(observers):
        pse = 1 + span * random.uniform(*population.pse)
        jnd = abs(span) * random.uniform(*population.jnd)
        session = run_session(
            study,
            f"S{number}",
            data=folder,
            seed=int(random.integers(2**32)),
            observer=f"pse={pse},jnd={jnd},lapse={population.lapse}",
        )
        (found,) = fit(session.folder)
        trials.append(found.n_trials)
        errors += [(found.pse - pse) / (jnd / norm.ppf(0.75))] if found.pse else []
        ratios += [found.jnd / jnd] if found.jnd else []
        for name, truth in (("pse", pse), ("jnd", jnd)):
            ends = found.interval[name]
            covered[name] += bool(ends and ends[0] <= truth <= ends[1])
    return Recovery(
        trials=float(np.mean(trials)),
        no_pse=observers - len(errors),
        bias=float(np.mean(errors)),
        rms=float(np.sqrt(np.mean(np.square(errors)))),
        coverage=covered["pse"] / observers,
        no_jnd=observers - len(ratios),
        jnd_ratio=float(np.median(ratios)),
        jnd_coverage=covered["jnd"] / len(ratios),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observers", type=int, default=200)
    observers = parser.parse_args().observers
    print("| simulated observers | trials | PSE bias | RMS error | covered | no PSE ", end="")
    print("| JND / truth | JND covered | no JND |", "|---" * 9 + "|", sep="\n")
    missed = []
    for seed, (name, population) in enumerate(POPULATIONS.items()):
        with tempfile.TemporaryDirectory() as folder:
            found = recover(population, observers, Path(folder), seed)
        print(
            f"| {name} | {found.trials:.0f} | {found.bias:+.3f} σ | {found.rms:.3f} σ | "
            f"{found.coverage:.1%} | {found.no_pse} | {found.jnd_ratio:.2f} | "
            f"{found.jnd_coverage:.1%} | {found.no_jnd} |",
            flush=True,
        )
        missed += [name] if population.task == "yes-no" and not found.on_target else []
    sys.exit(f"Off target: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
