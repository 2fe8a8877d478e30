"""Runs a study in a PsychoPy window on a virtual screen, with real key presses, and reports it.

The presses are a script's, from a known curve. limen cannot tell, so it records them as a
person's: the participant's code, `scripted`, is their only label.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from limen.experiments import load_study, new_study
from tests.helpers.desk import LIMEN, Desk, virtual_desk
from tests.helpers.journal import events
from tests.helpers.scripted_participant import ScriptedParticipant

CURVE = "pse=1.25,jnd=0.047"  # σ = 0.07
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


def take_part(desk: Desk, path: Path, max_trials: int | None = None) -> tuple[Path, list[str]]:
    """Return the session's folder and the answers pressed. Escape is pressed after `max_trials`."""
    study = load_study(path)
    script = ScriptedParticipant(
        desk, path, CURVE if study.name in TASKS else "expected", max_trials=max_trials
    )
    folder, _ = script.take_part()
    questions = {task.question for task in study.tasks}
    return folder, [label for asked, label, _ in script.pressed if asked in questions]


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
            folder, meant = take_part(desk, path, max_trials=given.trials)
        recorded = [trial["response"] for trial in events(folder, "trial")]
        if recorded != meant or not (given.trials or events(folder, "end")):
            sys.exit(f"{path.stem}: the journal differs from the keys that were pressed")
        print(f"{path.stem}: {len(meant)} key presses, all recorded", flush=True)
        if load_study(path).task.has_outcome:
            subprocess.run([*LIMEN, "fit", folder], check=True)
        subprocess.run([*LIMEN, "report", folder, "--out", folder / "report.html"], check=True)


if __name__ == "__main__":
    main()
