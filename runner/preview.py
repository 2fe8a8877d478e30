"""`preview`: one stimulus as a participant would see it, in a window or in a file."""

import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ..experiments import Study, StudyError, load_study
from ..experiments.trial import Stimulus
from ..stimuli.render.export import write_scene
from .errors import Stopped
from .window import open_window

_log = logging.getLogger("limen")
_USUAL_SIZE = (1280, 720)


def preview(
    study: Study | str | PathLike[str],
    condition: str,
    level: float,
    *,
    time: float | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    out: str | PathLike[str] | None = None,
) -> None:
    """Plays a condition's first exemplar at a level, or writes it to `out`.

    Args:
        time: Seconds into the trial, for that one frame.
        fps: Frames a second of a film or a table.
        size: Width and height in pixels, which also shape the camera's view. By default it has
            the shape that the study gives it: half the window, if stimuli are side by side.
        out: A .png (a contact sheet, or with `time` one frame), .mp4, .gif, or .csv of positions.
            It may replace an earlier preview, but no other file.
    """
    study = study if isinstance(study, Study) else load_study(study)
    chosen = study.condition(condition)
    edit = chosen.edit
    if not edit.limits[0] <= level <= edit.limits[1]:
        raise StudyError(
            f"--level is {level:g}, but {edit.kind} takes levels from {edit.limits[0]:g} to "
            f"{edit.limits[1]:g} ({edit.unit})."
        )
    if not min(levels := chosen.levels(2)) <= level <= max(levels):
        _log.warning(
            f"Level {level:g} lies outside the range of {chosen.name!r}, to which the camera and "
            "the length are fitted, so some of the action may not show."
        )
    if size and not 16 <= min(size) <= max(size) <= 8192:
        raise StudyError("--size takes 16 to 8192 pixels a side, such as 1280x720.")
    width, height = study.display.size or _USUAL_SIZE
    size = size or (width // study.task.panels, height)
    scene = chosen.scene(level, aspect=size[0] / size[1])
    title = f"{chosen.name}: {edit.kind} at {level:g} ({edit.unit})"
    title += ", synthetic motion" * scene.synthetic
    _log.info(f"{title}. It lasts {scene.duration:g} s, its key event at {scene.key_time:g} s.")
    if out is not None:
        write_scene(scene, Path(out), title=title, size=size, time=time, fps=fps)
        return
    if time is not None:
        raise StudyError("--time picks one frame to write, so it needs --out, such as frame.png.")
    display = study.display.model_copy(update={"size": size})
    with open_window(display, study.session.fixation) as window, suppress(Stopped):
        window.present([Stimulus(chosen, 1, level)], title)
