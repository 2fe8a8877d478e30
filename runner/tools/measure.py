"""Measure a motion file or a data folder, and refuse the options that suit only the other."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...stimuli import Measures, StimulusError, measure_clip
from ...stimuli.measures.series import require_format
from ..displays.protocols import Progress
from .measure_trials import measure_trials


def measure_path(
    path: str,
    *,
    against: str | None = None,
    natural: Sequence[str] = (),
    model: str = "gmm",
    out: Path | None = None,
    study: str | None = None,
    inputs: Path | None = None,
    pictures: bool | None = None,
    progress: Progress | None = None,
) -> Measures | list[Path]:
    """Call `measure_trials` for a data folder or `measure_clip` for a clip, and return its result.

    A clip's measures over time are also written to `out`.
    """
    if model != "gmm" and not natural:
        raise StimulusError("--model needs --natural, the clips to train it on.")
    if study or os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on an overlong name
        if against or out:
            raise StimulusError("--against and --out go with a clip, not a data folder.")
        return measure_trials(
            path,
            study,
            natural=natural,
            model=model,
            pictures=pictures,
            inputs=inputs,
            progress=progress,
        )
    if Path(path).suffix.lower() in (".toml", ".csv", ".json", ".jsonl"):
        raise StimulusError(
            f"{path} is not a motion file. For a study's stimuli, give the folder of its sessions: "
            "limen measure DIR --study STUDY"
        )
    if inputs or pictures is not None:
        raise StimulusError("--inputs and --pictures go with a data folder, not a clip.")
    if out:
        require_format(out)  # before the training, which is slow
    measures = measure_clip(path, against, natural=natural, model=model)
    if out:
        measures.write(out)
    return measures
