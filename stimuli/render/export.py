"""Writes a scene or a trial to a file: a frame, a contact sheet, a film, positions, or motion."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from ..errors import StimulusError
from ..files import drafted
from ..motion.formats.bvh_writer import write_bvh
from ..scene import Scene
from .trial_film import Interval, TrialFilm

MOST_GIF_PIXELS = 10**9  # over all its frames, which are held in memory together

_SIGNATURE = "limen preview"
_HEADER, _PLACES = "time,actor,joint,x,y,z", ",interval,panel"
_SHEET_COLUMNS, _SHEET_WIDTH = 3, 1920
_MOST_ON_A_SHEET = 50  # intervals
# Shares of the time before and after the key event: close together where most happens.
_SHEET_BEFORE, _SHEET_AFTER = (1, 0.55, 0.3, 0.14, 0.05), (0.04, 0.12, 0.27, 0.48, 0.72, 1)


@dataclass(frozen=True)
class _Job:
    reel: TrialFilm
    title: str
    time: float | None
    fps: float | None

    @property
    def comment(self) -> str:
        return f"{_SIGNATURE}: {self.title}"

    def times(self, fps: float) -> np.ndarray:
        if self.time is not None:
            return np.array([self.time])
        return np.arange(math.floor(self.reel.duration * fps + 1e-9) + 1) / fps


def write_scene(
    scene: Scene,
    out: Path,
    *,
    title: str,
    size: tuple[int, int],
    time: float | None = None,
    fps: float | None = None,
) -> None:
    """The extension says what to write. Only an earlier preview is overwritten."""
    reel = TrialFilm([Interval([scene], size, [(0, 0)], scene.duration)], size)
    _write(_Job(reel, title, time, fps), out, _WRITERS | {".bvh": _write_motion})


def write_trial(
    reel: TrialFilm, out: Path, *, title: str, time: float | None = None, fps: float | None = None
) -> None:
    """Likewise. A table also says in which interval and panel each position is."""
    _write(
        _Job(reel, title, time, fps),
        out,
        _WRITERS | {".csv": partial(_write_positions, places=True)},
    )


def _write(job: _Job, out: Path, writers: Mapping[str, Callable[[_Job, Path], None]]) -> None:
    time, duration = job.time, job.reel.duration
    if (writer := writers.get(out.suffix.lower())) is None:
        raise StimulusError(f"{out}: give the file one of the extensions {', '.join(writers)}.")
    if time is not None and not 0 <= time <= duration:
        raise StimulusError(f"--time is {time:g}; the stimulus runs from 0 to {duration:g} s.")
    if time is not None and writer in (_write_film, _write_gif):
        raise StimulusError(f"{out}: --time picks one frame. Drop it, or write a .png.")
    headers = (f"{_HEADER}\n", f"{_HEADER}{_PLACES}\n")
    with drafted(out, "a preview", _SIGNATURE, headers) as draft:
        writer(job, draft)


def _write_positions(job: _Job, path: Path, places: bool = False) -> None:
    every = job.times(job.fps or 120)
    if all(scene.flat for interval in job.reel.intervals for scene in interval.scenes):
        raise StimulusError("Images and videos have no positions. Write a .png or an .mp4.")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{_HEADER}{_PLACES * places}\n")
        for start, interval in zip(job.reel.starts, job.reel.intervals, strict=True):
            times = every[(start <= every) & (every <= start + interval.length + 1e-9)]
            moments = [interval.meant(time - start) for time in times]
            tracks = [
                (f"{actor},{_cell(joint)}", track, f",{interval.number},{panel}" * places)
                for panel, scene in enumerate(interval.scenes if moments else (), 1)
                for (actor, joint), track in scene.tracks(moments).items()
            ]
            for row, time in enumerate(times):
                for name, positions, where in tracks:
                    x, y, z = positions[row]
                    place = ",," if math.isnan(x) else f"{x:z.9f},{y:z.9f},{z:z.9f}"
                    file.write(f"{time:.9f},{name},{place}{where}\n")


def _cell(name: str) -> str:
    """A file's own name for a joint stays one cell of text, also in a spreadsheet."""
    name = "'" * name.lstrip().startswith(tuple("=+-@")) + name
    return '"{}"'.format(name.replace('"', '""')) if set(name) & set(',"\r\n') else name


def _write_motion(job: _Job, path: Path) -> None:
    (scene,) = job.reel.intervals[0].scenes
    fps, actor = job.fps or 120, next((a for a in scene.actors if not a.hidden), None)
    if actor is None:
        raise StimulusError("This scene has no actor to write as BVH. Write a .png or an .mp4.")
    if actor.playback.clip.seen is not None:
        raise StimulusError("Markers have no skeleton to write as BVH. Write a .csv.")
    write_bvh(actor.recorded(job.times(fps) - scene.key_time, 1 / fps), path)


def _write_picture(job: _Job, path: Path) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", job.comment)
    picture = _contact_sheet(job) if job.time is None else job.reel.frame(job.time)
    picture.save(path, pnginfo=notes)


def _contact_sheet(job: _Job) -> Image.Image:
    reel = job.reel
    if len(reel.intervals) > _MOST_ON_A_SHEET:
        raise StimulusError("That is too many intervals for one sheet. Pick one with --interval.")
    rows = max(4 // len(reel.intervals), 1)  # for each interval
    shrink = min(1, _SHEET_WIDTH / _SHEET_COLUMNS / max(reel.size))
    width, height = (max(round(side * shrink), 1) for side in reel.size)
    gap, top, heading = 6, 48, 32 * bool(reel.intervals[0].label)
    band, whole = heading + rows * (height + gap), gap + _SHEET_COLUMNS * (width + gap)
    sheet = Image.new("RGB", (whole, top + len(reel.intervals) * band), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((gap, top / 2), job.title, "black", _font(min(24, whole / 45)), anchor="lm")
    for number, (start, interval) in enumerate(zip(reel.starts, reel.intervals, strict=True)):
        above = top + number * band + heading
        font = _font(min(18, whole / max(60, 0.6 * len(interval.label))))
        pen.text((gap, above - heading / 2), interval.label, "black", font, anchor="lm")
        times, key = _sheet_times(interval, rows * _SHEET_COLUMNS)
        for index, time in enumerate(times):
            row, column = divmod(index, _SHEET_COLUMNS)
            x, y = gap + column * (width + gap), above + row * (height + gap)
            picture = reel.picture(interval, time)
            sheet.paste(picture.resize((width, height), Image.Resampling.LANCZOS), (x, y))
            label = f"{start + time:.2f} s" + " (key event)" * (time == key)
            pen.text((x + 10, y + 8), label, "white", _font(max(10, width / 34)))
    return sheet


def _sheet_times(interval: Interval, count: int) -> tuple[list[float], float | None]:
    """So many of them, and which is that of the key event."""
    key = interval.scenes[0].key_time
    if not 0 < key < interval.length or interval.meant(key) != key:  # it has no event within it
        return np.linspace(0, interval.length, count).tolist(), None
    rest = interval.length - key
    times = [*(key - key * s for s in _SHEET_BEFORE), key, *(key + rest * s for s in _SHEET_AFTER)]
    step = len(times) // count
    return times[len(_SHEET_BEFORE) % step :: step], key


def _font(size: float) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path  # its font has most alphabets, and Pillow's own has not

    return ImageFont.truetype(Path(get_data_path()) / "fonts/ttf/DejaVuSans.ttf", max(size, 6))


def _write_film(job: _Job, path: Path) -> None:
    import imageio_ffmpeg

    fps = job.fps or 60
    size = (job.reel.size[0] // 2 * 2, job.reel.size[1] // 2 * 2)  # H.264 takes even sides
    settings = ["-crf", "16", "-metadata", f"comment={job.comment}"]
    write_frames: Any = imageio_ffmpeg.write_frames  # its annotations are narrower than it is
    film = write_frames(
        path, size, fps=fps, quality=None, macro_block_size=1, output_params=settings
    )
    film.send(None)
    for time in job.times(fps):
        film.send(job.reel.frame(time).crop((0, 0, *size)).tobytes())
    film.close()


def _write_gif(job: _Job, path: Path) -> None:
    # A GIF counts in hundredths of a second, and browsers slow down frames shorter than two.
    hundredths = max(2, round(100 / (job.fps or 25)))
    times = job.times(100 / hundredths)
    if len(times) * math.prod(job.reel.size) > MOST_GIF_PIXELS:
        raise StimulusError(
            "That GIF would be too large. Lower --fps or the size, or write an .mp4."
        )
    # One palette, or the background would flicker. This method keeps the small, bright ball.
    reel = job.reel
    samples = [reel.picture(one, one.scenes[0].key_time) for one in reel.intervals[:4]]
    samples += [Image.new("RGB", reel.size, reel.background)] * (len(samples) > 1)
    sample = np.vstack([np.asarray(one) for one in samples])
    palette = Image.fromarray(sample).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    frames = map(reel.frame, times)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in frames)
    first.save(
        path, save_all=True, append_images=rest, duration=10 * hundredths, loop=0,
        comment=job.comment.encode(),
    )  # fmt: skip


_WRITERS = {
    ".png": _write_picture,
    ".mp4": _write_film,
    ".gif": _write_gif,
    ".csv": _write_positions,
}
