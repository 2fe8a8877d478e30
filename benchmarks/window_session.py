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

from desk import LIMEN, Desk, events, virtual_desk

from limen.experiments import load_study
from limen.experiments.schedule import Schedule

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


def take_part(desk: Desk, path: Path, seed: int = 1) -> tuple[Path, list[tuple[float, int]]]:
    """Gives the session's folder, and each level with the outcome that was meant for it."""
    study, chance, meant = load_study(path), random.Random(seed), []
    # The script has no eyes, so it works out each trial from the seed.
    schedule, folder = Schedule(study, seed), path.parent / study.name / "scripted" / "session-1"
    run = desk.start(
        "run", path, "--participant", "scripted", "--seed", seed, "--data", path.parent
    )
    desk.wait_for("text")
    while trial := schedule.trial:
        noticed = chance.random() < NormalDist(PSE, SIGMA).cdf(trial.stimulus.level)
        outcome = int(noticed or chance.random() < (study.task.chance or 0))
        right_answer = trial.place if study.task.chance else 1
        key = ("Left", "Right")[right_answer if outcome else 1 - right_answer]
        desk.wait_for("stimulus", key=None if meant else "space")
        desk.wait_for("text")
        time.sleep(0.3)
        desk.keyboard("key", key)
        desk.wait(lambda: len(events(folder, "trial")) > len(meant))
        meant.append((trial.stimulus.level, outcome))
        schedule.record(outcome)
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 0, errors
    return folder, meant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pitch", type=Path, required=True, help="a BVH file of a throw")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--task", choices=TASKS, action="append")
    parser.add_argument("--character", default="mannequin", help="a name, or a file's full path")
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    for task in given.task or TASKS:
        with virtual_desk() as desk:
            folder, meant = take_part(
                desk, write_study(given.out, given.pitch, task, character=given.character)
            )
        recorded = [(trial["level"], trial["outcome"]) for trial in events(folder, "trial")]
        if recorded != meant or not events(folder, "end"):
            sys.exit(f"{task}: the journal differs from the keys that were pressed")
        print(f"{task}: {len(meant)} key presses, all recorded; scripted PSE {PSE}", flush=True)
        subprocess.run([*LIMEN, "fit", folder], check=True)
        subprocess.run([*LIMEN, "report", folder, "--out", folder / "report.html"], check=True)


if __name__ == "__main__":
    main()
