"""Do long captures load in linear time? Generates files, and reads each in a fresh process."""

import argparse
import io
import math
import multiprocessing
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from limen.stimuli.motion.formats.amc import read_amc
from limen.stimuli.motion.formats.bvh import read_bvh
from limen.stimuli.motion.formats.c3d import read_c3d
from limen.stimuli.motion.formats.recording import Recording

RATE, JOINTS, MARKERS = 120, 31, 41
MAX_SLOWING = 2.0  # of the time per frame, at ten times the frames


def one_second(channels: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-90, 90, (RATE, channels))


def make_bvh(path: Path, seconds: int) -> None:
    turns = "Zrotation Yrotation Xrotation"
    head = f"HIERARCHY\nROOT J0 {{ OFFSET 0 0 0 CHANNELS 6 Xposition Yposition Zposition {turns}\n"
    head += "".join(f"JOINT J{n} {{ OFFSET 0 1 0 CHANNELS 3 {turns}\n" for n in range(1, JOINTS))
    head += "}\n" * JOINTS + f"MOTION\nFrames: {seconds * RATE}\nFrame Time: {1 / RATE}\n"
    rows = io.StringIO()
    np.savetxt(rows, one_second(3 + 3 * JOINTS), fmt="%.4f")
    with path.open("w") as file:
        file.writelines([head, *[rows.getvalue()] * seconds])


def make_amc(path: Path, seconds: int) -> None:
    names = ["root", *(f"bone{n}" for n in range(1, JOINTS))]
    bone = "begin\nname {}\ndirection 0 1 0\nlength 1\naxis 0 0 20 XYZ\ndof rx ry rz\nend\n"
    asf = ":root\norder TX TY TZ\n:bonedata\n" + "".join(map(bone.format, names[1:]))
    path.with_suffix(".asf").write_text(f"{asf}:hierarchy\n{' '.join(names)}\n")
    frame = "".join(f"{name} {{:.4f}} {{:.4f}} {{:.4f}}\n" for name in names)
    frames = [frame.format(*row) for row in one_second(3 * JOINTS)]
    with path.open("w") as file:
        file.writelines(f"{n + 1}\n{frames[n % RATE]}" for n in range(seconds * RATE))


def make_c3d(path: Path, seconds: int) -> None:
    frames = seconds * RATE
    header = struct.pack("<BB5HfHHf", 2, 80, MARKERS, 0, 1, min(frames, 65535), 0, -1, 3, 0, RATE)
    group = struct.pack("<bb5sHB", 5, -1, b"POINT", 3, 0)
    count = struct.pack("<bb11sHbBfB", 11, 1, b"LONG_FRAMES", 0, 4, 0, frames, 0)
    samples = one_second(4 * MARKERS).astype("<f4")
    samples[:, 3::4] += 85  # a few residuals stay negative, which makes gaps
    blocks = [block.ljust(512, b"\0") for block in (header, bytes([1, 80, 1, 84]) + group + count)]
    with path.open("wb") as file:
        file.writelines([*blocks, *[samples.tobytes()] * seconds])


FORMATS: dict[str, tuple[Callable[[Path, int], None], Callable[[Path], Recording]]] = {
    "bvh": (make_bvh, read_bvh),
    "amc": (make_amc, read_amc),
    "c3d": (make_c3d, read_c3d),
}


def measure(path: Path) -> tuple[int, float, float]:
    """Frames, processor seconds, and the peak memory in MB where the system tells it."""
    start = time.process_time()
    frames = FORMATS[path.suffix[1:]][1](path).frames
    taken = time.process_time() - start
    if sys.platform != "linux":
        return frames, taken, math.nan
    import resource

    return frames, taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="the longer files' length")
    minutes, linear = parser.parse_args().minutes, True
    print("format   frames  file MB    CPU s  µs/frame  peak MB")
    for name, (make, _) in FORMATS.items():
        costs = []
        for seconds in (6 * minutes, 60 * minutes):
            with tempfile.TemporaryDirectory() as folder:
                make(path := Path(folder, f"long.{name}"), seconds)
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    frames, taken, peak = pool.apply(measure, [path])
                size = path.stat().st_size / 1e6
            assert frames == seconds * RATE
            costs.append(1e6 * taken / frames)
            print(f"{name:6} {frames:8} {size:8.0f} {taken:8.2f} {costs[-1]:9.1f} {peak:8.0f}")
        linear &= costs[1] < MAX_SLOWING * costs[0]
    return 0 if linear else 1


if __name__ == "__main__":
    sys.exit(main())
