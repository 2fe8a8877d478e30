import json
import re

import numpy as np
import pytest

from limen.stimuli.errors import StimulusError

SCRAPS = [
    *("", " ", "\n", "\0", ",", "#", "{", "}", ":", "é", "²", "0", "1", "-1", "7", "1e8", "1e-300"),
    *("inf", "nan", "9" * 30, "JOINT", "End Site", "OFFSET", "CHANNELS 0", "Xposition", "MOTION"),
    *("begin", "end", "root", "rx", "tx", "dof", "axis", "name", ":root", ":RADIANS", "upper"),
]


@pytest.fixture(scope="session")
def references(shared_data):
    """The real files of a format, with what is known about them from other readers."""
    folder = shared_data / "motion"
    files = json.loads((folder / "reference.json").read_text(encoding="utf-8"))["files"]

    def of(kind):
        known = {folder / name: facts for name, facts in files.items() if facts["format"] == kind}
        assert known and set(known) == set(folder.glob(f"*/*.{kind}"))
        return known.items()

    return of


@pytest.fixture(scope="session")
def agrees():
    def check(recording, facts):
        assert recording.format == facts["format"]
        assert len(recording.joints) == facts["joint_count"]
        assert recording.frames == len(recording.clip.times) == facts["frame_count"]
        assert recording.frame_time == pytest.approx(facts["frame_time"])
        assert not recording.clip.warnings
        positions = np.array([recording.positions(frame) for frame in facts["frames"]])
        for name, expected in facts["positions"].items():
            error = positions[:, recording.joints.index(name)] - expected
            assert np.abs(error).max() <= facts["tolerance"], (recording.clip.name, name)

    return check


@pytest.fixture(scope="session")
def damaged():
    """Changes words, drops or repeats lines, or cuts the text short, as a seed decides."""

    def damage(text, seed):
        rng = np.random.default_rng(seed)
        for _ in range(rng.integers(1, 4)):
            kind = rng.integers(8)
            parts = re.split(r"(?<=\n)" if kind < 3 else r"(\s+)", text)
            here, there = rng.integers(len(parts), size=2)
            if kind == 7:
                del parts[here:]
            else:
                scrap = SCRAPS[rng.integers(len(SCRAPS))]
                parts[here] = ("", 2 * parts[here], parts[there], parts[there], *[scrap] * 3)[kind]
            text = "".join(parts)
        return text

    return damage


@pytest.fixture(scope="session")
def sound_or_refused():
    def check(read, path):
        try:
            recording = read(path)
        except StimulusError as error:
            assert str(error).startswith(str(path.parent)) and str(error).isprintable()
            return
        clip, skeleton = recording.clip, recording.clip.skeleton
        assert clip.rotations.shape == (recording.frames, len(set(skeleton.names)), 4)
        assert recording.frames > 0 and 0 < clip.frame_time <= 1
        assert skeleton.parents[0] == -1
        assert all(0 <= parent <= joint for joint, parent in enumerate(skeleton.parents[1:]))
        assert np.isfinite(clip.frames.positions).all()
        np.testing.assert_allclose(np.linalg.norm(clip.rotations, axis=-1), 1)
        assert recording.positions(recording.frames - 1).shape == (len(set(recording.joints)), 3)
        assert all(0 <= time <= clip.end + 1e-9 for time in clip.events.values())
        assert "".join([*recording.joints, *clip.notes, *clip.warnings, *clip.events]).isprintable()

    return check
