"""Every result comes from the journal, whatever happened to the files beside it."""

import json
import logging
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limen.analysis import DataError, analyse, export_bids, fit, write_report
from limen.analysis.predictors.load import read_measures
from limen.analysis.trials.load import read_data
from limen.experiments import load_study
from limen.runner import (
    SessionError,
    measure_trials,
    rebuild_sessions,
    rename_participant,
    run_session,
)
from tests.helpers.journal import events

STUDY = {
    "name": "lab",
    "counterbalance": {"keys": True},
    "session": {"catch_rate": 0.2},
    "exclude": {"catch_accuracy_below": 0.7},
    "procedure": {"kind": "constant", "repeats": 6},
    "condition": [
        {
            "name": "müde",
            "scene": {"kind": "walk", "seconds": 0.3},
            "edit": "limb-amplitude",
            "levels": [1.2, 1.4, 1.6, 1.8],
        }
    ],
}
OBSERVERS = {"007": "pse=1.5,jnd=0.1", "P02": "pse=1.4,jnd=0.1", "careless": "pse=0,jnd=0.1"}
SESSION = "lab/007/session-1"


@pytest.fixture(scope="module")
def study():
    return load_study(STUDY)


def record(study, data, code, stop_after=None, **options):
    def progress(done, _):
        if done == stop_after:
            raise KeyboardInterrupt

    options = {"observer": OBSERVERS.get(code, "expected"), "seed": 5} | options
    return run_session(study, code, data=data, progress=progress, **options)


@pytest.fixture(scope="module")
def recorded(study, tmp_path_factory):
    """Two observers, and a third who calls every catch trial modified and is excluded."""
    folder = tmp_path_factory.mktemp("recorded") / "data"
    for seed, code in enumerate(OBSERVERS):
        record(study, folder, code, seed=seed)
    measure_trials(folder)
    return folder


@pytest.fixture
def data(recorded, tmp_path):
    return Path(shutil.copytree(recorded, tmp_path / "data"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def counted(folder):
    """The trials and the answers of "modified" that count for each participant."""
    return {
        group.key["participant"]: (len(group.trials), sum(trial.yes for trial in group.trials))
        for group in read_data(folder).groups
    }


@pytest.fixture(scope="module")
def expected(recorded):
    tables = {
        code: pd.read_csv(recorded / f"lab/{code}/session-1/trials.csv") for code in OBSERVERS
    }
    return {code: (len(tables[code]), tables[code].outcome.sum()) for code in ("007", "P02")}


def notes(folder):
    return " ".join(read_data(folder).notes)


def keep_lines(path, count):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))


@pytest.mark.slow
def test_a_deleted_or_renamed_file_changes_nothing(data, expected):
    before = analyse(data).to_dict()
    (data / SESSION / "trials.csv").unlink()
    (data / "lab/P02/session-1/trials.csv").rename(data / "lab/P02/session-1/trials_old.csv")
    (data / "lab/careless/session-1/session.json").rename(data / "lab/careless/session-1/old.json")
    for path in data.rglob("measures.*"):
        path.unlink()
    assert counted(data) == expected
    assert analyse(data).to_dict() == before and before["measure_thresholds"]


@pytest.mark.slow
def test_an_older_table_beside_its_conflicted_copy_gets_a_warning(data, expected):
    table = data / SESSION / "trials.csv"
    shutil.copy(table, table.with_name("trials (conflicted copy).csv"))
    keep_lines(table, 16)
    assert counted(data) == expected
    told = f"{table} differs from the journal: it has 15 trials of {expected['007'][0]}"
    assert told in " ".join(analyse(data).warnings)
    (named,) = fit(table)
    assert named.n_trials == 15 and "is used as it is" in " ".join(named.warnings)


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [("007", "7"), ("müde", "mÃ¼de")])
def test_a_label_that_a_spreadsheet_changed_gets_a_warning(data, expected, old, new):
    table = data / SESSION / "trials.csv"
    table.write_text(table.read_text("utf-8").replace(f",{old},", f",{new},"), "utf-8")
    assert counted(data) == expected
    assert {one.group["condition"] for one in fit(data)} == {"müde"}
    assert f"line 2 has {new!r}" in notes(data) and f"{old!r} was recorded" in notes(data)
    assert new in fit(table)[0].group.values()


@pytest.mark.slow
def test_a_table_that_was_only_saved_in_another_dialect_gets_no_warning(data):
    table = data / "lab/P02/session-1/trials.csv"
    pd.read_csv(table).to_csv(table, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert "differs" not in notes(data)


@pytest.mark.slow
def test_a_table_that_is_named_keeps_its_studys_exclusions(data, expected):
    for path in data.rglob("session.json"):
        path.unlink()
    assert counted(sorted(data.rglob("trials.csv"))) == expected


@pytest.mark.slow
def test_sessions_with_and_without_a_journal_are_read_together(data, expected):
    (data / SESSION / "journal.jsonl").unlink()
    assert counted(data) == expected
    assert "changed" not in notes(data)


@pytest.mark.slow
def test_links_are_followed_and_each_session_counts_once(data, expected, tmp_path):
    (data / "lab/007").rename(tmp_path / "disk")
    (data / "lab/007").symlink_to(tmp_path / "disk")
    (data / "lab/again").symlink_to(data / "lab/P02")
    (tmp_path / "disk/loop").symlink_to(data)
    assert counted(data) == expected
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    with pytest.raises(DataError, match=r"007 is a link to .*disk, which is not there"):
        fit(data)


_DAMAGE = st.tuples(
    st.integers(0, 99),
    st.sampled_from(["delete", "truncate", "edit", "rename", "conflict", "double", "garble"]),
    st.floats(0, 0.999),
    st.binary(min_size=1, max_size=3) | st.sampled_from([b"0", b"1", b"9", b",", b'"', b"\n"]),
)


def damage(path, action, share, typed):
    content = path.read_bytes()
    place = int(share * len(content))
    if action in ("rename", "conflict"):
        shutil.copy(path, path.with_stem(f"{path.stem} (conflicted copy)"))
    if action in ("delete", "rename"):
        return path.unlink()
    changed = {
        "edit": content[:place] + typed + content[place + 1 :],
        "double": content + content[place:],
        "garble": content.replace(b"1", typed),
    }
    return path.write_bytes(changed.get(action, content[:place]))


def outcome(folder, out):
    """All that the fits, the group's result and the report are worked out from, and the export."""
    read = read_data(folder)
    measured, _ = read_measures([trial for trial in read.trials if not trial.left_out])
    return (
        [(source.table.header, source.table.rows) for source in read.sources],
        [trial.left_out for trial in read.trials],
        [source.session for source in read.sources],
        measured.values.tobytes(),
        contents(export_bids(folder, out)),
    )


@pytest.fixture(scope="module")
def undamaged(recorded, tmp_path_factory):
    return outcome(recorded, tmp_path_factory.mktemp("bids"))


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(_DAMAGE, min_size=1, max_size=8))
def test_no_damage_to_derived_files_changes_the_result(recorded, undamaged, tmp_path_factory, harm):
    folder = shutil.copytree(recorded, tmp_path_factory.mktemp("damaged") / "data")
    derived = [folder / path for path in sorted(contents(folder)) if path.suffix != ".jsonl"]
    for index, *how in harm:
        if (path := derived[index % len(derived)]).exists():
            damage(path, *how)
    assert outcome(folder, folder.with_name("bids")) == undamaged


@pytest.mark.slow
def test_damage_to_every_derived_file_changes_no_figure_and_no_sentence(data, tmp_path):
    def result():
        found = analyse(data).to_dict()
        del found["warnings"]
        return found | {"fits": [row | {"warnings": ""} for row in found["fits"]]}

    before = result()
    for path in (path for path in contents(data) if path.suffix != ".jsonl"):
        damage(data / path, "garble", 0, b"2")
    assert result() == before
    page = write_report(data, tmp_path / "a.html").read_text("utf-8")
    assert f"{Path(SESSION, 'trials.csv')} differs from the journal" in page
    assert str(tmp_path) not in page


@pytest.mark.slow
@pytest.mark.parametrize("witness", ["trials.csv", "session.json"])
def test_an_older_journal_overwrites_nothing_and_loses_no_trial_silently(
    study, data, witness, caplog
):
    folder = data / SESSION
    total = len(events(folder, "trial"))
    keep_lines(folder / "journal.jsonl", 8)  # the start, the slot and 6 trials
    for name in {"trials.csv", "session.json"} - {witness}:
        (folder / name).unlink()
    before, told = contents(data), rf"{witness} .* {total} trials, but the journal has only 6"
    for refused in (
        lambda: record(study, data, "007", seed=0),
        lambda: rebuild_sessions(data),
        lambda: rename_participant(folder.parent, "new"),
        lambda: measure_trials(data),
    ):
        with pytest.raises(SessionError, match=told):
            refused()
        assert contents(data) == before
    export_bids(data, data.with_name("bids"))
    for said in (notes(data), caplog.text):
        assert f"{total} trials, but the journal has only 6" in said


@pytest.mark.slow
def test_the_fuller_of_two_copies_of_a_journal_counts(study, data, expected):
    journal = data / SESSION / "journal.jsonl"
    copy = Path(shutil.copy(journal, journal.with_name("journal.sync-conflict-1.jsonl")))
    keep_lines(journal, 8)
    assert counted(data) == expected and "so that copy is used" in notes(data)
    with pytest.raises(SessionError, match="Put that copy in its place"):
        record(study, data, "007", seed=0)
    journal.unlink()
    assert counted(data) == expected
    for name in ("trials.csv", "session.json"):
        journal.with_name(name).unlink()
    copy.rename(aside := data / "aside")
    shutil.copy(aside, journal)
    keep_lines(journal, 8)
    record(study, data, "007", seed=0)  # as on another computer
    aside.rename(copy)
    with pytest.raises(DataError, match="copies of one session, but differ from trial 7 on"):
        fit(data)


@pytest.mark.slow
def test_slots_and_the_notice_of_changes_come_from_the_journals(data, caplog):
    for path in contents(data):
        if path.suffix != ".jsonl":
            (data / path).unlink()
    (data / "lab/P02/simulated-slot.txt").write_text("4\n")
    wider = STUDY["condition"][0] | {"edit": {"kind": "limb-amplitude", "part": "torso"}}
    changed = load_study(STUDY | {"condition": [wider]})
    assert record(changed, data, "new", stop_after=1).slot == 4
    assert 'for careless but "torso" for this session' in caplog.text
    assert record(changed, data, "P02", stop_after=1, session=2).slot == 2


@pytest.mark.slow
def test_rebuild_writes_every_file_as_it_was_and_keeps_one_that_was_edited(data, limen):
    before = contents(data)
    for number, path in enumerate(path for path in sorted(before) if path.suffix != ".jsonl"):
        if not path.name.startswith("."):
            damage(data / path, ("delete", "truncate")[number % 2], 0.6, b"")
    header, first, *_ = before[Path(SESSION, "trials.csv")].splitlines()
    (data / SESSION / "trials.csv").write_bytes(header + b",remark\n" + first + b",sneezed\n")
    done = limen("rebuild", "data")
    after = contents(data)
    assert b"sneezed" in after.pop(Path(SESSION, "trials-replaced.csv"))
    assert after == before
    assert "kept as trials-replaced.csv" in done.stderr and "session.json" in done.stdout


@pytest.mark.slow
@pytest.mark.usefixtures("renderer")
def test_a_changed_still_is_not_shown_and_is_drawn_again(study, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("limen.runner.recording.session_files._STILL_HEIGHT", 32)
    monkeypatch.setattr("limen.runner.session.run.warn_beforehand", lambda *_: None)
    folder = record(study, tmp_path, "P02", stop_after=4, display="offscreen").folder
    before = contents(folder)
    (folder / "stills/1-neutral.png").replace(folder / "stills/1-edited.png")
    write_report(folder, tmp_path / "report.html")
    assert "1-edited.png is missing or was changed" in caplog.text
    rebuild_sessions(folder)
    assert before.items() < contents(folder).items()


@pytest.fixture
def two_labs(study, tmp_path):
    for seed, lab in enumerate("ab"):
        record(study, tmp_path / "data" / lab, "P01", seed=seed)
    return tmp_path / "data"


@pytest.mark.slow
def test_two_people_with_one_code_are_parted_and_their_slot_is_reported(two_labs, limen):
    with pytest.raises(DataError, match=r"limen rename .*b/lab/P01 NEW"):
        fit(two_labs)
    shutil.copytree(two_labs / "b", two_labs / "backup")
    assert limen("rename", "data/b/lab/P01", "P02").stdout.strip().endswith("P02")
    folder = two_labs / "b/lab/P02/session-1"
    assert [(e["previous"], e["participant"]) for e in events(folder, "rename")] == [("P01", "P02")]
    assert set(pd.read_csv(folder / "trials.csv").participant) == {"P02"}
    assert json.loads((folder / "session.json").read_bytes())["participant"] == "P02"
    assert [path.name for path in (two_labs / "b/lab").glob("P*")] == ["P02"]
    assert [one.group["participant"] for one in fit(two_labs)] == ["P01", "P02"]
    assert "Slot 1 of 'lab' is shared by 'P01', 'P02'" in " ".join(analyse(two_labs).warnings)


@pytest.fixture
def renamed(two_labs):
    """Lab b's P01 became P07. Return its journal, and that journal's lines before the rename."""
    before = (two_labs / "b/lab/P01/session-1/journal.jsonl").read_bytes()
    folder = rename_participant(two_labs / "b/lab/P01", "P07")
    return folder / "session-1/journal.jsonl", before.splitlines(keepends=True)


def test_a_shorter_journal_from_before_a_rename_is_named_as_the_cause(two_labs, renamed):
    journal, lines = renamed
    journal.write_bytes(b"".join(lines[:8]))
    with pytest.raises(DataError, match=r"named P07.*before a rename.*restore the whole") as error:
        analyse(two_labs)
    assert "two people" not in str(error.value) and "limen rename" not in str(error.value)
    assert "before a rename" in notes(two_labs / "b")


@pytest.mark.slow
@pytest.mark.parametrize("deleted", ["trials.csv", "session.json", "nothing"])
def test_a_whole_journal_from_before_a_rename_is_mended_by_the_advised_command(
    two_labs, renamed, deleted
):
    journal, lines = renamed
    journal.write_bytes(b"".join(lines))
    journal.with_name(deleted).unlink(missing_ok=True)
    person, before = journal.parents[1], contents(two_labs)
    told = r"named P07, but .* has the code P01.*`limen rename .*P07\W+P07`"
    with pytest.raises(SessionError, match=told):
        rebuild_sessions(two_labs)
    assert contents(two_labs) == before
    with pytest.raises(DataError, match=told):
        analyse(two_labs)
    assert "limen rename" in notes(person) and "limen rebuild" not in notes(person)
    rename_participant(person, "P07")
    assert [*counted(two_labs)] == ["P01", "P07"]
    assert not notes(person) and not [*person.rglob("*replaced*")]


@pytest.mark.slow
def test_a_folder_that_was_renamed_by_hand_gets_a_warning(data, monkeypatch, caplog):
    monkeypatch.chdir(data)
    Path("lab/P02").rename(person := Path("lab/P07"))
    command = f"`limen rename {person} P07`"
    assert command in " ".join(analyse("lab").warnings)
    rebuild_sessions("lab")
    assert command in caplog.text
    rename_participant(person, "P07")
    assert "P07" in counted("lab") and "is named" not in notes("lab")


@pytest.mark.slow
def test_a_session_that_was_copied_out_gets_no_warning_about_its_folder(data, tmp_path):
    assert "is named" not in notes(shutil.copytree(data / SESSION, tmp_path / "mail/session-1"))


@pytest.mark.slow
@pytest.mark.parametrize(("inside", "given"), [(".", "lab"), ("lab/007", "."), (SESSION, ".")])
def test_rebuild_keeps_a_relative_path_relative(data, monkeypatch, inside, given):
    monkeypatch.chdir(data / inside)
    written = rebuild_sessions(given)
    assert not any(path.is_absolute() for path in written)
    assert (data / "lab/007/simulated-slot.txt").resolve() in [path.resolve() for path in written]


def test_run_reports_a_shared_slot_but_not_a_refill(study, two_labs, caplog):
    record(study, two_labs / "a", "refill", stop_after=2, slot=1)
    record(study, two_labs / "a", "second", stop_after=2)
    assert "shared" not in caplog.text + notes(two_labs / "a")
    (two_labs / "b/lab/P01").rename(two_labs / "a/lab/P01 (2)")
    rename_participant(two_labs / "a/lab/P01 (2)", "B01")
    assert record(study, two_labs / "a", "third", stop_after=2).slot == 3
    assert "Slot 1 of 'lab' is shared by 'B01', 'P01'." in caplog.text


def test_a_renamed_session_goes_on_and_frees_its_folder(study, tmp_path, caplog):
    caplog.set_level(logging.INFO, "limen")
    stopped = record(study, tmp_path, "PO1", stop_after=5)
    assert rename_participant(stopped.folder, "P01") == tmp_path / "lab/P01/session-1"
    assert not (tmp_path / "lab/PO1").exists()
    resumed = record(study, tmp_path, "P01")
    assert "Session 1 of P01 stopped after 5 trials" in caplog.text
    assert (resumed.slot, [*counted(tmp_path)]) == (1, ["P01"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "new", "message"),
    [
        ("lab/007", "P02", "exists already"),
        (SESSION, "P02", "exists already"),
        ("lab/007", "p02", "is taken|exists already"),
        ("lab/007", "007", "has the code 007 already"),
        ("lab/007", "../x", "cannot be a participant's code"),
        ("lab", "x", "not the folder of a participant"),
        ("lab/nobody", "x", "not the folder of a participant"),
    ],
)
def test_a_rename_that_cannot_be_made_changes_nothing(data, folder, new, message):
    before = contents(data)
    with pytest.raises(SessionError, match=message):
        rename_participant(data / folder, new)
    assert contents(data) == before
