"""Does `limen check` predict how many trials sessions take? All observers are simulated.

It passes if the mean is within 5%, and 95% of sessions fit in the number of trials to book.
"""

import argparse
import sys

import numpy as np

from limen.experiments import Study, check_study
from limen.experiments.scheduling.schedule import Schedule
from limen.experiments.trials.participant_io import ParticipantIO
from limen.runner.displays.headless import NoDisplay
from limen.runner.observer import SimulatedObserver
from limen.runner.recording.journal import MemoryJournal
from limen.runner.session.loop import run_trials

PROCEDURES = {
    "staircase": {"kind": "staircase"},
    "weighted staircase": {"kind": "staircase", "target": 75, "fast_start": True, "reversals": 6},
    "quest+": {"kind": "quest+", "max_trials": 40},
    "quest+ to a precision": {"kind": "quest+", "precision": 0.04},
    "psi to a precision": {"kind": "psi", "precision": 0.04},
    "constant": {"kind": "constant", "repeats": 4},
}
DETECTION = ("yes-no", "2afc", "n-afc", "odd-one-out", "same-different")
OTHERS = ("rating", "paired-comparison", "adjustment")


def study_of(task: str, procedure: dict, conditions: int, **more: object) -> dict:
    throw = {"scene": "throw", "edit": "throw-speed"}
    ranges = ([1, 1.8], [1, 0.5], [1, 1.5], [1, 0.6])[:conditions]
    tables = [throw | {"name": f"c{n}", "range": levels} for n, levels in enumerate(ranges)]
    settings = {"task": task, "procedure": procedure, "session": {"catch_rate": 0.08}}
    return {"name": "lengths", "condition": tables} | settings | more


def trials_in_sessions(study: Study, sessions: int) -> np.ndarray:
    """Run whole seeded sessions through the real trial loop, and count their trials."""
    counts = []
    for seed in range(1, sessions + 1):
        schedule = Schedule(study, seed)
        io = ParticipantIO(NoDisplay(), SimulatedObserver("expected"), study.words, False)
        run_trials(study, schedule, io, MemoryJournal(), lambda _: None)
        counts.append(schedule.done)
    return np.array(counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=600)
    sessions, passed = parser.parse_args().sessions, True
    studies = {"2afc, staircase, 4 conditions": study_of("2afc", PROCEDURES["staircase"], 4)}
    for task in DETECTION:
        studies |= {f"{task}, {name}": study_of(task, own, 1) for name, own in PROCEDURES.items()}
    studies |= {f"{task}, constant": study_of(task, PROCEDURES["constant"], 2) for task in OTHERS}
    practice = {"trials": 8, "criterion": 1, "rounds": 3}
    lapsing = study_of("2afc", PROCEDURES["constant"], 1, practice=practice)
    lapsing["condition"][0]["expected"] = {"lapse": 0.1}
    studies["2afc, constant, practice that is often failed"] = lapsing

    print("| study | predicted | mean | error | to book | fit |\n|---|---|---|---|---|---|")
    for name, table in studies.items():
        check = check_study(table, pictures=False)
        counts = trials_in_sessions(check.study, sessions)
        error, fit = check.trials / counts.mean() - 1, np.mean(counts <= check.trials_to_book)
        row = f"{check.trials} | {counts.mean():.1f} | {error:+.1%} | {check.trials_to_book}"
        print(f"| {name} | {row} | {fit:.1%} |", flush=True)
        passed &= bool(abs(error) <= 0.05 and fit >= 0.95)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
