"""No file of a session holds a user's name or an absolute path."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from limen.analysis import export_bids, fit, write_report
from limen.analysis.records.privacy import without_paths
from limen.analysis.trials.load import read_data
from limen.runner import SessionError, measure_trials, rebuild_sessions, replay, run_session
from tests.helpers.journal import events

pytestmark = pytest.mark.slow

STUDY = """name = "far"
plugins = ["{home}/code/mine.py"]
procedure = {{ kind = "constant", repeats = 2 }}
[[condition]]
name = "quick"
scene = {{ kind = "clip" }}
factors.clip = ["{home}/takes/a/1.bvh", "{home}/takes/b/1.bvh"]
edit = "speed"
levels = [1.1, 1.4]
"""
BVH = """HIERARCHY
ROOT base
{{ OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
JOINT tip
{{ OFFSET 0 1 0
CHANNELS 3 Zrotation Xrotation Yrotation
End Site
{{ OFFSET 0 0.5 0 }} }} }}
MOTION
Frames: 3
Frame Time: 0.1
0 0 0 0 0 0 0 0 0
0 0 0 {0} 0 0 0 0 0
0 0 0 20 0 0 0 0 0
"""
RELEASED = Path(__file__).parents[2] / "fixtures/format-1/data"


def assert_private(folder, *secrets):
    for path in (path for path in folder.rglob("*") if path.is_file()):
        for secret in secrets:
            assert str(secret).encode() not in path.read_bytes(), path


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home/alice").mkdir(parents=True)
    monkeypatch.setenv("LIMEN_CACHE", str(folder / "cache"))
    return folder


def test_inputs_from_anywhere_are_not_named_by_their_paths_and_are_found_again(home, tmp_path):
    for name, text in (
        ("takes/a/1.bvh", BVH.format(5)),
        ("takes/b/1.bvh", BVH.format(15)),
        ("code/mine.py", ""),
        ("studies/far/study.toml", STUDY.format(home=home.as_posix())),
    ):
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text, "utf-8")
    study, data = home / "studies/far/study.toml", tmp_path / "disk/lab/data"
    folder = run_session(study, "S", data=data, observer="expected", seed=1).folder
    measure_trials(data, study)
    export_bids(data, data / "bids")
    assert_private(data, "alice", tmp_path.name, "../")
    assert {one.group["condition"] for one in fit(data)} == {
        "quick, clip a/1.bvh",
        "quick, clip b/1.bvh",
    }
    replay(folder, 1, study=study, out=tmp_path / "trial.csv")


def test_replay_finds_inputs_where_they_were_or_near_the_data(home, tmp_path):
    (project := home / "project/studies/first").mkdir(parents=True)
    Image.new("RGB", (8, 8), "red").save(project / "red.png")
    text = 'name = "s"\ntask = "rating"\n[[condition]]\nname = "c"\nrepeats = 1\n'
    (project / "study.toml").write_text(text + 'scene = { kind = "media", file = "red.png" }')
    data = tmp_path / "disk/lab/data"
    folder = run_session(project / "study.toml", "S", data=data, observer="expected").folder
    assert_private(data, "alice", "project")
    measure_trials(folder, pictures=False)
    shutil.rmtree(home / "cache")  # as on another computer
    with pytest.raises(SessionError, match=r"red\.png, but it was not found"):
        measure_trials(folder, pictures=False)
    shutil.move(home / "project/studies", data.parent)
    measure_trials(folder, pictures=False)


def test_a_session_that_breaks_off_records_no_path(study_file, home, tmp_path):
    def progress(*_):
        raise OSError(2, "No such file", str(home / "My Takes/a.bvh"))

    with pytest.raises(SessionError, match="broke off"):
        run_session(
            study_file(), "S", data=tmp_path / "data", observer="expected", progress=progress
        )
    error = events(tmp_path / "data/test/S/session-1", "stop")[0]["error"]
    assert 'File "loop.py", line' in error and "No such file: 'a.bvh'" in error
    assert_private(tmp_path / "data", "alice", Path(__file__).parents[3])


def test_the_paths_in_a_released_journal_reach_no_other_file(tmp_path):
    data = Path(shutil.copytree(RELEASED, tmp_path / "data"))
    folder, far = data / "kept/S01/session-1", "../../home/alice/code/mine.py"
    first, *rest = (folder / "journal.jsonl").read_text("utf-8").splitlines(keepends=True)
    start, record = json.loads(first), json.loads((folder / "session.json").read_bytes())
    for one in (start, record):
        one["study"]["plugins"], one["inputs"] = [far], {far: "sha256:0"}
    record["conditions"][0]["description"] += " From C:\\Users\\alice\\takes\\a.bvh."
    (folder / "journal.jsonl").write_text("".join([json.dumps(start) + "\n", *rest]), "utf-8")
    (folder / "session.json").write_text(json.dumps(record), "utf-8")
    (out := tmp_path / "out").mkdir()
    export_bids(data, out / "bids")
    write_report(data, out / "report.html")
    (folder / "journal.jsonl").rename(tmp_path / "aside")
    export_bids(data, out / "without-journal")
    (tmp_path / "aside").rename(folder / "journal.jsonl")
    rebuild_sessions(data)
    (folder / "journal.jsonl").unlink()
    assert_private(out, "alice")
    assert_private(data, "alice")
    assert len(pd.read_csv(folder / "trials.csv")) == 71


def test_a_released_table_with_paths_in_its_names_agrees_with_its_journal(tmp_path):
    data = Path(shutil.copytree(RELEASED, tmp_path / "data"))
    folder = data / "kept/S01/session-1"
    start, *rest = (folder / "journal.jsonl").read_text("utf-8").splitlines()
    start, record = json.loads(start), json.loads((folder / "session.json").read_bytes())
    table = pd.read_csv(folder / "trials.csv", dtype=str)
    names = [condition["name"] for condition in start["study"]["condition"]]
    clips = {name: f"/home/alice/takes/{number}.bvh" for number, name in enumerate(names)}
    for condition in (*start["study"]["condition"], *record["study"]["condition"]):
        condition["factors"] = [{"clip": clips[condition["name"]]} for _ in condition["exemplars"]]
    texts = {"journal.jsonl": "\n".join([json.dumps(start), *rest, ""])}
    texts["session.json"] = json.dumps(record)
    for file, text in texts.items():
        for name, clip in clips.items():
            for key in ("name", "condition"):
                text = text.replace(f'"{key}": "{name}"', f'"{key}": "{name}, clip {clip}"')
        (folder / file).write_text(text, "utf-8")
    table["clip"] = table.condition.map(clips)
    table["condition"] += ", clip " + table["clip"]

    table.replace("alice", "bob", regex=True).to_csv(folder / "trials.csv", index=False)
    assert "trials.csv differs" in " ".join(read_data(data).notes)
    table.to_csv(folder / "trials.csv", index=False)
    assert "differs" not in " ".join(read_data(data).notes)
    rebuild_sessions(data)
    assert not [*folder.glob("*replaced*")]
    assert "alice" not in (folder / "trials.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ('File "/home/Ann Lee/.venv/limen/loop.py", line 3', 'File "loop.py", line 3'),
        (r"no file 'C:\\Users\\ann\\a.bvh'", "no file 'a.bvh'"),
        (r"\\server\ann\a.bvh is locked", "a.bvh is locked"),
        ("from ../../home/ann/a.bvh, at 8 m/s and 2 m/s", "from a.bvh, at 8 m/s and 2 m/s"),
        ("Permission denied: '/home/ann'", "Permission denied: ''"),
        ("takes/a/1.bvh; 1 / 2 or 3/4", "takes/a/1.bvh; 1 / 2 or 3/4"),
    ],
)
def test_a_path_in_a_message_is_cut_to_its_name(text, public):
    assert without_paths(text) == public
