"""Runs a study in a PsychoPy window on a virtual screen, with real key presses, and reports it.

The presses are a script's, from a known curve. limen cannot tell, so it records them as a
person's: the participant's code, `scripted`, is their only label.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import NormalDist

import numpy as np
from desk import LIMEN, Desk, events, virtual_desk

from limen.experiments import Study, load_study, new_study
from limen.experiments.schedule import Schedule
from limen.experiments.trial import Trial

PSE, SIGMA = 1.25, 0.07
TASKS = {
    "yes-no": 'kind = "yes-no"',
    "sequential": 'kind = "2afc"',
    "side-by-side": 'kind = "2afc"\nlayout = "side-by-side"',
}
STUDY = """
name = "{name}"
[task]
{task}
[procedure]
{procedure}
[session]
catch_rate = 0.15
[[condition]]
name = "faster"
scene = {{ kind = "throw", clip = {{ file = {clip}{trim} }}, character = {character} }}
edit = "throw-speed"
range = [1.0, 1.5]
"""


def write_study(
    folder: Path,
    pitch: Path,
    task: str,
    procedure: str = "",
    trim: str = "",
    character: str = "mannequin",
) -> Path:
    clip = json.dumps(str(pitch.absolute()))
    text = STUDY.format(
        name=task,
        task=TASKS[task],
        procedure=procedure,
        clip=clip,
        trim=trim,
        character=json.dumps(character),
    )
    (path := folder / f"{task}.toml").write_text(text)
    return path


def choose(study: Study, trial: Trial, chance: random.Random) -> int:
    """Which answer: for the pitch from this script's own curve, else as a simulated observer."""
    task, shown = study.task, trial.stimulus
    if study.name not in TASKS:
        seeded = np.random.default_rng(chance.getrandbits(32))
        return task.simulate(trial, shown.condition.expected, seeded)
    noticed = chance.random() < NormalDist(PSE, SIGMA).cdf(shown.level)
    right_answer = trial.place if task.chance else 1
    return right_answer if noticed or chance.random() < (task.chance or 0) else 1 - right_answer


def take_part(
    desk: Desk, path: Path, seed: int = 1, most: int | None = None
) -> tuple[Path, list[tuple[float, str]]]:
    """Gives the session's folder, and each level with the answer that was pressed for it.

    After `most` trials it presses Escape.
    """
    study, chance, meant, block = load_study(path), random.Random(seed), [], None
    # The script has no eyes, so it works out each trial from the seed.
    schedule, folder = Schedule(study, seed), path.parent / study.name / "scripted" / "session-1"
    run = desk.start(
        "run", path, "--participant", "scripted", "--seed", seed, "--data", path.parent
    )
    desk.wait_for("text")
    while (trial := schedule.trial) and len(meant) != most:
        chosen = choose(study, trial, chance)
        desk.wait_for("stimulus", key=None if trial.block == block else "space")
        desk.wait_for("text")
        time.sleep(0.3)
        desk.keyboard("key", study.task.keys[chosen].capitalize())
        desk.wait(lambda: len(events(folder, "trial")) > len(meant))
        meant.append((trial.stimulus.level, study.task.labels[chosen]))
        schedule.record(int(chosen == (trial.place if study.task.chance else 1)))
        block = trial.block
    if schedule.trial:
        desk.keyboard("key", "Escape")
    _, errors = run.communicate(timeout=300)
    assert run.returncode == 0, errors
    return folder, meant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--pitch", type=Path, help="a BVH file of a throw")
    which.add_argument("--preset", action="append", help="in place of the pitch")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--task", choices=TASKS, action="append", help="for the pitch")
    parser.add_argument("--character", default="mannequin", help="a name, or a file's full path")
    parser.add_argument("--trials", type=int, help="after which to press Escape")
    parser.add_argument("--size", default="640x360", help="of the screen")
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    paths = [new_study(given.out / f"{preset}.toml", preset) for preset in given.preset or ()]
    for task in given.task or TASKS if given.pitch else ():
        paths.append(write_study(given.out, given.pitch, task, character=given.character))
    for path in paths:
        with virtual_desk(given.size) as desk:
            folder, meant = take_part(desk, path, most=given.trials)
        recorded = [(trial["level"], trial["response"]) for trial in events(folder, "trial")]
        if recorded != meant or not (given.trials or events(folder, "end")):
            sys.exit(f"{path.stem}: the journal differs from the keys that were pressed")
        print(f"{path.stem}: {len(meant)} key presses, all recorded", flush=True)
        if load_study(path).task.has_outcome:
            subprocess.run([*LIMEN, "fit", folder], check=True)
        subprocess.run([*LIMEN, "report", folder, "--out", folder / "report.html"], check=True)


if __name__ == "__main__":
    main()
