"""The physical measures of real takes, and of a real jump under each of its edits.

python -m benchmarks.physics [FOLDER OF MOTION DATA]
"""

import sys
import time
from pathlib import Path

from limen.stimuli import Clip, load_clip
from limen.stimuli.edits.jump import Gravity, TakeOffVelocity
from limen.stimuli.edits.motion import motion_of
from limen.stimuli.measures.physical import UNITS, physical_measures
from limen.stimuli.scenes.clip import AnyClip
from tests.helpers.builders import apply_edit
from tests.helpers.jump_measures import artefacts

EDITS = {
    "gravity": (Gravity(), (0.5, 0.7, 0.9, 0.95, 1, 1.05, 1.1, 1.5, 2, 3)),
    "vertical": (TakeOffVelocity(), (-1, -0.5, 0.5, 1)),
    "horizontal": (TakeOffVelocity(direction="horizontal"), (-1, -0.5, 0.5, 1)),
}


def row(*cells: object) -> None:
    words = (f"{c:.4f}" if isinstance(c, float) else "-" if c is None else str(c) for c in cells)
    print(*words, sep="\t")


def values(clip: Clip) -> list[float | None]:
    return [measure.value for measure in physical_measures(clip)]


def takes(folder: Path) -> None:
    row("take", *UNITS, "CPU ms a second of it")
    for path in sorted([*folder.glob("cmu/*.bvh"), *folder.glob("dialects/*.bvh")]):
        clip, started = load_clip(path), time.process_time()
        found = values(clip)
        spent = (time.process_time() - started) / max(clip.end - clip.start, 1)
        row(path.stem, *found, round(1000 * spent))


def edits(path: Path) -> None:
    settings = AnyClip.model_validate({"clip": path})
    row(path.stem, "level", "read back", *UNITS, "slide", "lowest sole", "acceleration", "CPU ms")
    for name, (edit, levels) in EDITS.items():
        reference = apply_edit(edit, settings, edit.origin)
        for level in levels:
            started = time.process_time()
            scene = apply_edit(edit, settings, level)
            spent, motion = time.process_time() - started, motion_of(scene.actors[0])
            read = edit.read_back(scene, reference).values()
            row(
                name,
                f"{level:g}",
                *read,
                *values(motion.clip),
                *artefacts(motion),
                round(1000 * spent),
            )


if __name__ == "__main__":
    data = Path(sys.argv[1] if sys.argv[1:] else "../shared/data/motion")
    takes(data)
    edits(data / "cmu" / "02_04.bvh")
