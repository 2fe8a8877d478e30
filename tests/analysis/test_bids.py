import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from limen.analysis import DataError, export_bids, fit

pytestmark = pytest.mark.slow

RANGES = {"faster": (1, 2)}
CODES = ["007", "P_01", "P01", "p01", "Zoë", "参加者", "../x"]


def read(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def exported(tmp_path_factory, session, curve):
    data = tmp_path_factory.mktemp("data")
    timing = {"rt": 0.5, "onset": 3.25, "duration": 2.0, "response": '=a\t"b"\nc'}
    for number, code in enumerate(CODES):
        asked = {"age": 20 + number, "sex": "would rather not say", "plays games": "+often"}
        asked["health"] = "migraine"
        rows = [*curve("faster", 2, 1.4, 3, **timing), {"condition": "faster", "counted": 0}]
        extras = {"group": "ab"[number % 2], "slot": number + 1, "simulated": code == "007"}
        session(data, code, rows, RANGES, questionnaire=asked if number else {}, **extras)
    session(data, "P01", curve("faster", 2, 1.5), RANGES, study={"name": "my study_2"}, session=2)
    out = data.with_name(f"{data.name}-bids")
    return data, export_bids(data, out, questionnaire=["Age, sex", "plays games"])


def test_data_set_passes_the_official_validator(exported, tmp_path):
    if not (validator := shutil.which("bids-validator-deno", path=Path(sys.executable).parent)):
        pytest.skip("needs the BIDS validator: pip install bids-validator-deno")
    # It brings its schema with it, so it needs no network.
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1", "DENO_DIR": str(tmp_path)}
    command = [validator, exported[1], "--format", "json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    found = json.loads(done.stdout)
    assert [x for x in found["issues"]["issues"] if x["severity"] == "error"] == []
    assert (done.returncode, len(found["summary"]["subjects"])) == (0, len(CODES))
    assert not any("UNDEFINED" in issue["code"] for issue in found["issues"]["issues"])


def test_every_participant_keeps_their_code_and_their_answers(exported):
    people = read(exported[1] / "participants.tsv").set_index("code")
    assert sorted(people.index) == sorted(CODES)
    assert people.participant_id.str.lower().is_unique
    assert people.participant_id[["007", "P01", "Zoë"]].tolist() == [
        "sub-007",
        "sub-P01",
        "sub-Zoe",
    ]
    assert people.loc["007", ["simulated", "age"]].tolist() == ["1", "n/a"]
    assert people.loc["P_01", ["group", "slot", "age", "plays_games"]].tolist() == [
        *("b", "2", "21", "'+often")
    ]
    assert "1 of the 7 participants are simulated" in (exported[1] / "README").read_text("utf-8")


def everything_in(folder):
    return "".join(path.read_text("utf-8") for path in folder.rglob("*") if path.is_file())


def test_only_the_answers_that_were_asked_for_are_published(exported, limen, tmp_path):
    assert "migraine" not in everything_in(exported[1])
    done = limen("export", exported[0], "--bids", "none")
    assert "answers to 'age', 'sex', 'plays games', 'health' were left out" in done.stderr
    assert [*read(tmp_path / "none/participants.tsv")] == [
        *("participant_id", "code", "simulated", "group", "slot")
    ]
    assert not any(x in everything_in(tmp_path / "none") for x in ("migraine", "rather", "+often"))
    done = limen("export", exported[0], "--bids", "age", "--questionnaire", "age")
    assert "answers to 'sex', 'plays games', 'health' were left out" in done.stderr
    assert [*read(tmp_path / "age/participants.tsv")][5:] == ["age"]


def test_no_path_of_an_earlier_session_is_published(tmp_path, session, curve):
    files = ["/home/alice/a/walk.bvh", "../../alice/b/walk.bvh", "C:\\Users\\alice\\run.bvh"]
    names = [f"clip {file}" for file in files]
    conditions = [
        {"name": name, "exemplars": [{"clip": file}], "factors": [{"clip": file}]}
        for name, file in zip(names, files, strict=True)
    ]
    study = {"name": "s", "condition": conditions, "task": {"question": "Real/fake, or 1/2.5?"}}
    rows = [row for name in names for row in curve(name, 2, 1.4)]
    session(tmp_path / "data", "P1", rows, dict.fromkeys(names, (1, 2)), study=study)
    out = export_bids(tmp_path / "data", tmp_path / "out")
    assert "alice" not in everything_in(out)
    assert "Real/fake, or 1/2.5?" in everything_in(out)
    assert [*read(next(out.rglob("*_beh.tsv"))).condition.unique()] == [
        *("clip walk.bvh", "clip walk.bvh (2)", "clip run.bvh")
    ]


def test_an_unknown_item_is_refused(exported, tmp_path):
    with pytest.raises(DataError, match=r"names 'agee', but .* Its items are 'age', 'sex'"):
        export_bids(exported[0], tmp_path / "out", questionnaire="agee")


def test_every_trial_is_there_and_fits_as_before(exported):
    data, out = exported
    trials = read(out / "sub-007/ses-1/beh/sub-007_ses-1_task-throws_beh.tsv")
    assert len(trials) == 22
    assert trials.loc[0, ["response_time", "stimulus_onset"]].tolist() == ["0.5", "3.25"]
    assert trials.response[0].startswith("'=a")
    assert trials.loc[21, ["counted", "outcome"]].tolist() == ["0", "n/a"]
    (again,) = fit(out / "sub-P01/ses-2/beh/sub-P01_ses-2_task-mystudy2_beh.tsv")
    assert again.pse == fit(data, where="session=2")[0].pse


def test_nothing_is_overwritten_or_half_written(exported, tmp_path, session, curve):
    data, out = exported
    with pytest.raises(DataError, match="not empty"):
        export_bids(data, out)
    for pse in (1.3, 1.6):
        folder = session(tmp_path, "P1", curve("faster", 2, pse), RANGES)
    with pytest.raises(DataError, match="both session 1 of 'P1'"):
        export_bids(tmp_path, tmp_path / "bids")
    (folder / "session.json").unlink()
    with pytest.raises(DataError, match=r"no session\.json"):
        export_bids(folder, tmp_path / "bids")
    assert len(list(tmp_path.iterdir())) == 2


def test_export_fills_an_empty_folder(exported, limen, tmp_path):
    (tmp_path / "out").mkdir()
    assert limen("export", exported[0], "--bids", "out").stdout.strip() == "out"
    assert len(list((tmp_path / "out").rglob("*_beh.tsv"))) == len(CODES) + 1
