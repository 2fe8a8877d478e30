"""Does a session that is killed at random moments give the records of one that never was?

Each run is forked from this process, so that it starts at once. It sends itself SIGKILL at a
randomly chosen call or return after a randomly chosen trial, which unlike a timer cannot miss on a
busy computer. Half of the kills are among the steps of writing a file. The answers are simulated.
"""

import argparse
import json
import logging
import os
import random
import signal
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path

from limen.experiments import Study, load_study
from limen.runner import run_session
from limen.runner.recording import session_files as records
from tests.helpers.journal import events

PROCEDURES = {
    "simple staircase": "procedure = { reversals = 8 }",
    "transformed staircase": 'task = "2afc"\nprocedure = { down = 3, reversals = 6 }',
    "weighted staircase": "procedure = { target = 75, reversals = 8 }",
    "logarithmic staircase": 'procedure = { scale = "log", steps = [1.1], reversals = 8 }',
    "fast-start staircase": "procedure = { down = 2, fast_start = true, reversals = 6 }",
    "constant": 'procedure = { kind = "constant", repeats = 6 }',
    "quest+": 'procedure = { kind = "quest+", max_trials = 30 }',
    "psi": 'task = "2afc"\nprocedure = { kind = "psi", max_trials = 30 }',
}
STUDIES = (*PROCEDURES, "whole-visit", "whole-visit")

_REST = """
session = { catch_rate = 0.15, break_every = 10, most_in_a_row = 3 }
[[condition]]
name = "faster"
scene = "throw"
edit = "throw-speed"
range = [1.0, 2.0]
"""
_FILE_STEPS = {"open", "seek", "write", "truncate", "flush", "fsync", "__exit__", "replace"}
_MOST_FILE_STEPS, _MOST_STEPS = 40, 2000  # about a trial's


@dataclass
class Outcome:
    trials: int
    killed_after: list[int] = field(default_factory=list)  # the trials on disk at each kill
    faults: list[str] = field(default_factory=list)


def _run(
    study: Study, data: Path, seed: int, kill: tuple[int, bool, int] | None
) -> tuple[bool, int]:
    """Whether it was killed, and the trials that it had reported as done."""
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        with os.fdopen(reading) as reports:
            done = max(map(int, reports), default=0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), f"the session failed with status {status}"
        return status != 0, done
    after, at_files, step = kill or (-1, False, 0)
    steps = count(1)

    def watch(_frame: object, event: str, function: object) -> None:
        of_a_file = event.startswith("c_") and getattr(function, "__name__", "") in _FILE_STEPS
        if (of_a_file or not at_files) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def progress(done: int, _total: int) -> None:
        os.write(writing, b"%d\n" % done)
        if kill and done >= after:
            sys.setprofile(watch)

    try:
        sys.setprofile(watch if after == 0 else None)
        run_session(study, "S", data=data, seed=seed, observer="expected", progress=progress)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _records(folder: Path) -> dict[str, object]:
    """All but times, stops and resumptions."""
    lines = map(json.loads, (folder / "journal.jsonl").read_bytes().splitlines())
    return {
        "journal.jsonl": [e | {"time": 0} for e in lines if e["event"] not in ("stop", "resume")],
        "trials.csv": (folder / "trials.csv").read_bytes(),
        "session.json": json.loads((folder / "session.json").read_bytes()) | {"started": 0},
    }


def compare(study: Study, folder: Path, seed: int, kills: int) -> Outcome:
    whole = run_session(study, "S", data=folder / "whole", seed=seed, observer="expected")
    expected, data = _records(whole.folder), folder / "killed"
    session = data / whole.folder.relative_to(folder / "whole")
    trials = [event | {"time": 0} for event in events(whole.folder, "trial")]
    chance, outcome = random.Random(seed), Outcome(whole.trials)
    # The first kill comes before the first trial is done, and the last while the files are closed.
    middle = sorted(chance.randrange(1, whole.trials - kills) for _ in range(kills - 2))
    for after in (0, *middle, whole.trials):
        at_files = after in (0, whole.trials) or chance.random() < 0.5
        step = chance.randint(1, _MOST_FILE_STEPS if at_files else _MOST_STEPS)
        killed, done = _run(study, data, seed, (after, at_files, step))
        if not killed or events(session, "end"):
            break
        kept = [event | {"time": 0} for event in events(session, "trial")]
        if len(kept) < max([done, *outcome.killed_after]):
            outcome.faults.append(f"a trial was lost after {len(kept)}")
        if kept != trials[: len(kept)]:
            outcome.faults.append(f"the first {len(kept)} trials differ")
        outcome.killed_after.append(len(kept))
    else:
        _run(study, data, seed, None)
    found = _records(session)
    outcome.faults += [f"{name} differs" for name in expected if found[name] != expected[name]]
    return outcome


def _study(name: str, folder: Path) -> Study:
    if name not in PROCEDURES:
        return load_study(name)
    (path := folder / "study.toml").write_text(f'name = "kills"\n{PROCEDURES[name]}{_REST}')
    return load_study(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    wanted, kills, within, faults = parser.parse_args().kills, 0, 0, 0
    logging.getLogger("limen").setLevel(logging.ERROR)
    # Each forked run would work out the same tables of its scenes again.
    records.describe_condition = cache(records.describe_condition)
    for seed in count():
        name = STUDIES[seed % len(STUDIES)]
        with tempfile.TemporaryDirectory() as folder:
            found = compare(_study(name, Path(folder)), Path(folder), seed, kills=10)
        verdict = "; ".join(found.faults) or "the same"
        print(f"{name}, {found.trials} trials, killed after {found.killed_after}: {verdict}")
        kills, faults = kills + len(found.killed_after), faults + len(found.faults)
        within += sum(0 < done < found.trials for done in found.killed_after)
        if kills >= wanted:
            break
    print(f"{kills} kills, {within} between the first trial and the last, {faults} faults")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
