import struct

import c3d
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats import limits
from limen.stimuli.motion.formats.c3d import read_c3d

INTEL, DEC, MIPS = 84, 85, 86
# Marker m at frame f, in steps that integer samples hold exactly.
POINTS = np.fromfunction(lambda f, m, axis: 10 * f - 100 * m + axis + 0.5, (6, 3, 3))


def sample(points=POINTS, *, processor=INTEL, scale=-0.5, first=1, analog=2, more=None):
    """A C3D file at 50 Hz. NaN makes a gap; `more` adds parameters, or with None removes them."""
    order, (frames, count, _) = ">" if processor == MIPS else "<", points.shape

    def pack(values):
        values = np.ravel(values)
        if values.dtype.kind == "i":
            return values.astype(f"{order}i2").tobytes()
        if processor == DEC:
            return (4 * values).astype("<f4").view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
        return values.astype(f"{order}f4").tobytes()

    def record(name, group, body):
        head = struct.pack("bb", len(name), group) + name.encode()
        return head + pack(len(body) + 3) + body + b"\0"

    given = {"POINT:USED": count, "POINT:FRAMES": min(frames, 65535), "POINT:RATE": 50.0}
    given |= {"POINT:SCALE": scale, "POINT:DATA_START": 10, "POINT:UNITS": "mm"}
    given |= {"POINT:LABELS": [f"M{n}" for n in range(count)], "ANALOG:USED": analog}
    given |= {"ANALOG:RATE": 150.0, **(more or {})}
    groups = ["POINT", "ANALOG", "EVENT", "TRIAL"]
    parameters = bytes([1, 80, 8, processor])
    parameters += b"".join(record(name, -n, b"") for n, name in enumerate(groups, 1))
    for key, value in given.items():
        if value is None:
            continue
        array, (group, name) = np.asarray(value), key.split(":")
        kind, shape = {"i": 2, "f": 4, "U": -1}[array.dtype.kind], array.shape[::-1]
        if kind == -1:
            shape = (array.itemsize // 4, *shape)
        raw = pack(array) if kind > 0 else "".join(t.ljust(shape[0]) for t in array.flat).encode()
        body = struct.pack("bB", kind, len(shape)) + bytes(shape) + raw
        parameters += record(name, groups.index(group) + 1, body)
    header = bytes([2, 80]) + pack([count, 3 * analog, first, min(first + frames - 1, 65535), 0])
    header += pack(scale) + pack([10, 3]) + pack(50.0)
    gaps = np.isnan(points[..., :1])
    rows = np.concatenate([np.where(gaps, 7, points / (scale if scale > 0 else 1)), 0 - gaps], 2)
    rows = np.hstack([rows.reshape(frames, -1), np.full((frames, 3 * analog), -9)])
    data = pack(rows.astype(int) if scale > 0 else rows)
    return header.ljust(512, b"\0") + parameters.ljust(4096, b"\0") + data + bytes(-len(data) % 512)


@pytest.fixture
def read(saved):
    return lambda content: read_c3d(saved(content, "clip.c3d"))


def stored(recording):
    return np.array([recording.positions(frame) for frame in range(recording.frames)])


def theirs(path):
    with path.open("rb") as file:
        rows = np.array([points for _, points, _ in c3d.Reader(file).read_frames()])
    return np.where(rows[..., 3:4] < 0, np.nan, rows[..., :3])


def test_real_files_agree_with_the_reference_and_the_c3d_package(references, agrees):
    for path, facts in references("c3d"):
        recording = read_c3d(path)
        agrees(recording, facts)
        assert (recording.metres_per_unit, recording.up) == (0.001, "z")
        assert np.isnan(stored(recording)[..., 0]).sum() == facts["missing_samples"]
        np.testing.assert_array_equal(stored(recording), theirs(path))
        markers = recording.clip.skeleton.names[1:]
        assert len(markers) == {239: 39, 141: 35}[facts["joint_count"]]
        assert {"C7", "LTOE", "RFIN", "RTIB", *facts["positions"]} <= set(markers)


@pytest.mark.filterwarnings("ignore::UserWarning:c3d")
@pytest.mark.parametrize("scale", [-0.5, 0.5], ids=["real", "integer"])
@pytest.mark.parametrize("processor", [INTEL, DEC, MIPS])
def test_every_number_format(processor, scale, read, tmp_path):
    points = POINTS.copy()
    points[2, 1] = np.nan
    recording = read(sample(points, processor=processor, scale=scale))
    np.testing.assert_array_equal(stored(recording), points)
    assert (recording.joints, recording.frame_time) == (("M0", "M1", "M2"), 0.02)
    assert (recording.metres_per_unit, recording.up, recording.clip.warnings) == (0.001, None, ())
    (tmp_path / "plain.c3d").write_bytes(sample(points, processor=processor, scale=scale, analog=0))
    np.testing.assert_array_equal(theirs(tmp_path / "plain.c3d"), points)


def test_gaps_are_filled_and_marked(read):
    points = POINTS.copy()
    points[2:4, 0] = points[0, 1] = np.nan
    points[4, 2] = 0  # lost, but not flagged
    clip = read(sample(points)).clip
    assert (clip.skeleton.names[0], clip.skeleton.parents) == ("origin", (-1, 0, 0, 0))
    expected = POINTS.copy()
    expected[0, 1] = POINTS[1, 1]
    np.testing.assert_allclose(clip.frames.positions[:, 1:], expected)
    assert not clip.seen[:, 0].any() and not clip.translations[:, 0].any()
    assert np.argwhere(~clip.seen[:, 1:]).tolist() == [[0, 1], [2, 0], [3, 0], [4, 2]]
    assert clip.notes == ("4 of 18 marker samples fall in gaps",)


def test_only_body_markers_are_kept(read):
    kept = ["Ann:LTOE", "RFOO", "origin", "Triangle", "Force"]
    others = ["Ann:*12", "Unlabeled_3", "LKneeAngles", "Work", "Bend", "RHJC"]
    labels = [*kept, *others, "PELO", "PELA", "PELL", "PELP", "Lost"]
    points = np.ones((2, len(labels), 3))
    points[:, -1] = np.nan
    more = {"POINT:LABELS": labels[:4], "POINT:LABELS2": labels[4:], "POINT:SCALARS": ["Work"]}
    more |= {"POINT:TYPE_GROUPS": [["OWN", "ONE"]], "POINT:OWN": ["Bend"]}
    recording = read(sample(points, more=more))
    assert recording.joints == tuple(labels)
    assert recording.clip.skeleton.names[1:] == (*kept[:2], "origin_2", *kept[3:])
    assert recording.clip.notes == (
        "5 of 16 points are taken as markers; left out: "
        "2 unlabelled, 3 model outputs, 5 virtual points, 1 never seen",
    )


def test_capture_with_no_labels_keeps_its_points(read):
    recording = read(sample(more={"POINT:LABELS": None}))
    assert recording.clip.skeleton.names[1:] == recording.joints == ("*0", "*1", "*2")


@pytest.mark.parametrize(
    ("unit", "screen", "metres", "up"),
    [("M ", "+Y", 1, "y"), ("inches", "-z", 0.0254, "-z"), ("ells", "up", None, None)],
)
def test_unit_and_up_axis(unit, screen, metres, up, read):
    recording = read(sample(more={"POINT:UNITS": unit, "POINT:Y_SCREEN": screen}))
    assert (recording.metres_per_unit, recording.up) == (metres, up)
    assert bool(recording.clip.warnings) == (metres is None)


EVENTS = {
    "EVENT:USED": 4,
    "EVENT:CONTEXTS": ["Left", "General", "Left", "Right"],
    "EVENT:LABELS": ["Foot Strike", "Release", "Foot Strike", "Cropped away"],
    "EVENT:TIMES": [[1, 0.1], [1, 0.04], [0, 60.0], [0, 3.0]],
}


def test_events_count_from_the_first_stored_frame(read):
    events = read(sample(first=3001, more=EVENTS)).clip.events
    assert events == pytest.approx(
        {"left_foot_strike": 0, "release": 0.04, "left_foot_strike_2": 0.1}
    )
    content = bytearray(sample())
    content[300], content[304:308], content[396:400] = 1, struct.pack("<f", 0.06), b"RHS "
    assert read(bytes(content)).clip.events == pytest.approx({"rhs": 0.06})


@pytest.mark.parametrize(
    "more",
    [
        {"POINT:LONG_FRAMES": 70_000.0},
        {"POINT:FRAMES": 70_000.0},
        {"TRIAL:ACTUAL_START_FIELD": [1, 0], "TRIAL:ACTUAL_END_FIELD": [70_000 - 65536, 1]},
        {},
    ],
)
def test_more_frames_than_the_header_can_count(more, read):
    recording = read(sample(np.ones((70_000, 1, 3)), analog=0, more=more))
    assert recording.frames == (70_000 if more else 65_535)
    assert bool(recording.clip.warnings) == (not more)


def with_word(number, value):
    content = sample()
    return content[: 2 * number - 2] + struct.pack("<H", value) + content[2 * number :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a C3D file"),
        (b"HIERARCHY\n" * 100, "not a C3D file"),
        (sample()[:514], "ends before its parameters"),
        (sample()[:2000], "puts the samples at byte 4608, of 2000"),
        (sample()[:4800], "declares 6 frames, but the file holds 2"),
        (sample(more={"POINT:LONG_FRAMES": 4e9}), "declares 4000000000 frames, but"),
        (sample(processor=3), "byte 515 names no known number format"),
        (
            sample().replace(b"UNITS\x08\x00\xff", b"UNITS\x08\x00\x07"),
            "'UNITS' at byte .* damaged",
        ),
        (with_word(2, 2), "POINT:USED is 3, but the header says 2"),
        (with_word(3, 5), "ANALOG:USED makes 6 analog samples a frame, but the header says 5"),
        (with_word(5, 0), "declares no frames"),
        (with_word(9, 9), "POINT:DATA_START is 10, but the header says 9"),
        (sample(more={"POINT:RATE": 100.0}), "POINT:RATE is 100, but the header says 50"),
        (sample(more={"POINT:SCALE": 0.5}), "POINT:SCALE is 0.5, but the header says -0.5"),
        (sample(np.ones((2, 0, 3)), more={"POINT:LABELS": None}), "holds no points"),
        (sample(POINTS * np.nan), r"none of its points is a marker \(3 never seen\)"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_file_is_refused_with_the_cause(content, message, read):
    with pytest.raises(StimulusError, match=f"clip.c3d: .*{message}"):
        read(content)


def test_frames_times_points_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 17)
    with pytest.raises(StimulusError, match="6 frames of 3 joints or markers are over the limit"):
        read(sample())


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(seed=st.integers(0, 2**32))
def test_damaged_bytes_give_a_clear_error_or_a_sound_clip(seed, sound_or_refused, tmp_path_factory):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "damaged.c3d"
    kind = {"processor": INTEL + seed % 3, "scale": rng.choice([-0.5, 0.5])}
    content = bytearray(sample(first=3001, more=EVENTS, **kind))
    for _ in range(rng.integers(1, 5)):
        place = rng.integers(
            *rng.choice([(0, 24), (298, 400), (512, 950), (512, 950), (4608, 4900)])
        )
        for n in range(rng.choice([1, 1, 2, 4])):
            content[place + n] = rng.choice([0, 1, 2, 4, 127, 128, 255, rng.integers(256)])
    path.write_bytes(content[: rng.integers(len(content))] if seed % 10 == 0 else content)
    sound_or_refused(read_c3d, path)
