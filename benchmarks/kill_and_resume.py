"""Does a session that is killed at random moments give the trials of one that never was?"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from desk import LIMEN, events


def _command(study: str, data: Path, seed: int) -> list[str]:
    options = ["--participant", "S", "--observer", "expected", "--seed", str(seed)]
    return [*LIMEN, "run", study, *options, "--data", str(data)]


def _folder(data: Path, study: str) -> Path:
    return data / study / "S" / "session-1"


def compare(study: str, folder: Path, seed: int, kills: int) -> tuple[bool, list[int]]:
    """Whether the two `trials.csv` are the same bytes, and the trials on disk at each kill."""
    whole, broken = folder / "whole", folder / "broken"
    subprocess.run(_command(study, whole, seed), check=True, capture_output=True)
    total = len(events(_folder(whole, study), "trial"))
    session, command = _folder(broken, study), _command(study, broken, seed)
    chance, killed_at = random.Random(seed), []
    for target in sorted(chance.randrange(total + 1) for _ in range(kills)):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            # Start-up takes most of the time, so a kill timed from the launch would seldom hit
            # a trial. The pause spreads the kills over the steps of writing one.
            while run.poll() is None and _lines(session) <= target:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.005))
            run.kill()
        if events(session, "end"):
            break
        killed_at.append(len(events(session, "trial")))
    else:
        subprocess.run(command, check=True, capture_output=True)
    first, second = ((_folder(d, study) / "trials.csv").read_bytes() for d in (whole, broken))
    return first == second, killed_at


def _lines(session: Path) -> int:
    journal = session / "journal.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10)
    failed = False
    for seed in range(parser.parse_args().sessions):
        study = ("throw-speed", "throw-ballistic")[seed % 2]
        with tempfile.TemporaryDirectory() as folder:
            same, killed_at = compare(study, Path(folder), seed, kills=5)
        print(f"{study}, seed {seed}, killed after {killed_at}: {'same' if same else 'DIFFERENT'}")
        failed |= not same
    sys.exit(failed)


if __name__ == "__main__":
    main()
