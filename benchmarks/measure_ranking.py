"""Does the ranking find the one measure that a simulated observer responds to?

Each run is a real session of three edits of a synthetic walk, measured and analysed as a
person's would be. The observer says "modified" by a normal curve over one measure's change.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import optimize, stats

from limen.analysis import analyse
from limen.experiments import Condition, Study, load_study
from limen.runner import measure_trials, run_session
from limen.stimuli.measures.stimulus import measure_stimulus

TARGET = 0.9
FIRST_SEED = 1000  # the ranking's method was chosen on lower ones
SCENE = {"kind": "walk", "path": "across", "seconds": 2}
# From neutral to a plain change.
EDITS = {
    "noise": ({"kind": "noise"}, 0, 8),
    "arms": ({"kind": "limb-amplitude", "part": "arms"}, 1, 2.5),
    "slide": ({"kind": "foot-slide"}, 0, 0.25),
}
THRESHOLD = 0.5  # of the smallest of the edits' plain changes in the measure
SPREAD, LAPSE = 0.25, 0.02  # the curve's σ as a share of its threshold; slips either way
PLACES = (0.4, 0.5, 0.6)  # of the threshold in each range, as a pilot might leave it


def study_of(ends: dict[str, float], reversals: int = 8) -> Study:
    conditions = [
        {"name": name, "scene": SCENE, "edit": edit, "range": [neutral, ends[name]]}
        for name, (edit, neutral, _) in EDITS.items()
    ]
    procedure = {"kind": "staircase", "reversals": reversals}
    return load_study({"name": "ranking", "procedure": procedure, "condition": conditions})


def changes_in(study: Study) -> Callable[[str, float], dict[str, float]]:
    """By condition and level: how far each measure is from the reference's."""

    @cache
    def values(name: str, level: float) -> dict[str, float | None]:
        condition = study.condition(name)
        found = measure_stimulus(condition.scene(level), condition.reference())
        return {one.name: one.value for one in found}

    def changes(name: str, level: float) -> dict[str, float]:
        own, usual = values(name, level), values(name, EDITS[name][1])
        return {key: abs(x - usual[key]) for key, x in own.items() if None not in (x, usual[key])}

    return changes


def piloted(measure: str, changes: Callable[[str, float], dict]) -> tuple[float, dict[str, float]]:
    """The observer's threshold, and range ends that lie round it."""
    threshold = THRESHOLD * min(changes(name, EDITS[name][2])[measure] for name in EDITS)
    ends = {}
    for (name, (_, neutral, plain)), place in zip(EDITS.items(), PLACES, strict=True):
        level = optimize.brentq(
            lambda level, name=name: changes(name, level)[measure] - threshold,
            neutral,
            plain,
            xtol=1e-6,  # an edit may need very little for a measure that another hardly moves
        )
        ends[name] = neutral + float(f"{(level - neutral) / place:.2g}")
    return threshold, ends


def run_observers(
    study: Study, measure: str, threshold: float, count: int, data: Path
) -> list[Path]:
    changes = changes_in(study)

    def outcome_probability(
        condition: Condition, curve: object, level: float, chance: None
    ) -> float:
        change = changes(condition.name, level)[measure]
        return LAPSE + (1 - 2 * LAPSE) * stats.norm.cdf(change, threshold, SPREAD * threshold)

    with mock.patch.object(Condition, "outcome_probability", outcome_probability):
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            run_session(study, f"S{seed}", data=data, observer="expected", seed=seed)
    return [table.parent for table in measure_trials(data, study)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help="by default all that each edit changes")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--reversals", type=int, default=8)
    parser.add_argument("--speed", action="store_true", help="edit the speed, not the slide")
    options = parser.parse_args()
    if options.speed:
        del EDITS["slide"]
        EDITS["speed"] = ({"kind": "speed"}, 1, 1.3)
    changes = changes_in(study_of({name: EDITS[name][2] for name in EDITS}))
    plain = [changes(name, EDITS[name][2]) for name in EDITS]
    every = [key for key in plain[0] if all(own.get(key, 0) > 1e-6 for own in plain)]
    print("| measure | trials | first | not clearly behind | else first | threshold / truth |")
    print("|---|---|---|---|---|---|")
    missed = False
    for measure in options.measures or every:
        threshold, ends = piloted(measure, changes)
        study = study_of(ends, options.reversals)
        with tempfile.TemporaryDirectory() as data:
            results = [
                *map(analyse, run_observers(study, measure, threshold, options.runs, Path(data)))
            ]
        rankings = [result.measure_ranking.set_index("measure") for result in results]
        winners = Counter(ranking.index[0] for ranking in rankings)
        first = np.mean([(r["rank"] == 1).sum() == r["rank"][measure] == 1 for r in rankings])
        near = np.mean([ranking.behind_low[measure] <= 1e-4 for ranking in rankings])
        found = [
            x.measure_thresholds.query("measure == @measure", local_dict={"measure": measure})
            for x in results
        ]
        ratio = np.median([x for own in found for x in abs(own.value - own.reference) / threshold])
        others = ", ".join(f"{name} {n}" for name, n in winners.most_common() if name != measure)
        trials = np.mean([ranking.trials.iloc[0] for ranking in rankings])
        print(
            f"| `{measure}` | {trials:.0f} | {first:.0%} | {near:.0%} | {others} | {ratio:.2f} |",
            flush=True,
        )
        missed |= first < TARGET
    sys.exit(f"Missed: a measure came first in under {TARGET:.0%} of runs." if missed else None)


if __name__ == "__main__":
    main()
