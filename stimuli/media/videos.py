"""Read a video through ffmpeg: every frame once, with the time at which it is due."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import StimulusError

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif")

# No playlists or sequences, which would open other files.
_ONLY_THIS_FILE = ("-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,avi,gif")
_FILTERS = "scale=flags=accurate_rnd+full_chroma_int,format=rgba,showinfo=checksum=0"
_FRAME = re.compile(
    r"^\[Parsed_showinfo.* pts_time:(-?[\d.e+-]+) .* sar:(\d+)/(\d+) s:(\d+)x(\d+) ", re.MULTILINE
)
_LAST = re.compile(r"^\[Parsed_showinfo.* duration_time:([\d.e+-]+)", re.MULTILINE)
_LENGTH = re.compile(r"^\[info\]   Duration: (\d+):(\d+):([\d.]+)", re.MULTILINE)
_RATE = re.compile(r"^\[info\]   Stream .* Video: .*, ([\d.]+) fps", re.MULTILINE)
_ERROR = re.compile(r"^(?:\[[^]]*\] )*\[(?:error|fatal)\] ", re.MULTILINE)


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # upright
    frames: int = 1  # an estimate
    square: bool = True  # whether its pixels are square


def video_header(path: Path) -> Header:
    command = _command(path, "-frames:v", "1", "-f", "null", "-")
    done = subprocess.run(command, capture_output=True, check=False)
    log = _checked(path, done.returncode, done.stderr)
    _, wide, high, width, height = _FRAME.findall(log)[0]
    length, rate = _LENGTH.search(log), _RATE.search(log)
    seconds = np.dot([*map(float, length.groups())], (3600, 60, 1)) if length else 0
    frames = round(seconds * float(rate[1])) if rate else 1
    return Header((int(width), int(height)), frames, wide in ("0", high))


def read_video(
    path: Path, size: tuple[int, int], take: Callable[[Image.Image], None]
) -> np.ndarray:
    """Pass each frame to `take` as RGBA. Return their start times and the end, in seconds."""
    command, count = _command(path, "-f", "rawvideo", "pipe:1"), 0
    with (
        tempfile.TemporaryFile() as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr) as ffmpeg,
    ):
        assert ffmpeg.stdout
        while len(pixels := ffmpeg.stdout.read(4 * size[0] * size[1])) == 4 * size[0] * size[1]:
            take(Image.frombytes("RGBA", size, pixels))
            count += 1
        status = ffmpeg.wait()
        stderr.seek(0)
        log = _checked(path, status, stderr.read())
    times = np.array([float(frame[0]) for frame in _FRAME.findall(log)])
    if len(times) != count or (np.diff(times) < 0).any():
        raise _unreadable(path)
    last = float([0, *_LAST.findall(log)][-1]) or np.diff(times, prepend=times[0])[-1]
    return np.append(times, times[-1] + last) - times[0]


def _command(path: Path, *output: str) -> list[str]:
    """Build the ffmpeg command. `file:` stops a name from passing for an option or protocol."""
    import imageio_ffmpeg

    return [
        *(imageio_ffmpeg.get_ffmpeg_exe(), "-hide_banner", "-nostdin", "-nostats"),
        *("-loglevel", "repeat+level+info", *_ONLY_THIS_FILE, "-i", f"file:{path.absolute()}"),
        *("-map", "0:V:0", "-vf", _FILTERS, "-fps_mode", "passthrough"),
        *("-enc_time_base", "1/90000", *output),
    ]


def _checked(path: Path, status: int, stderr: bytes) -> str:
    """Return ffmpeg's log, or raise if it has any error: ffmpeg conceals damage and goes on."""
    log = stderr.decode(errors="replace")
    if status or _ERROR.search(log) or not _FRAME.search(log):
        raise _unreadable(path)
    return log


def _unreadable(path: Path) -> StimulusError:
    return StimulusError(
        f"{path} is damaged or cut short, or holds no video. Copy it again, or export it as MP4."
    )
