"""Writes the files that derive from a journal, and never overwrites one that holds more."""

import logging
from itertools import count
from pathlib import Path

from ...analysis import files
from ...analysis.errors import DataError
from ...analysis.records.derive import factor_names, measure_rows, session_record, trial_rows
from ...analysis.records.migration import saved_record
from ...analysis.records.session_folders import RecordedSession, fullest_copy
from ..errors import SessionError
from .disk import replace_file
from .journal import Journal

_log = logging.getLogger("limen")


def refuse_older_journal(journal: Journal) -> None:
    """Raise `SessionError` if a file beside the journal knows of trials that it lacks."""
    try:
        fullest = fullest_copy(journal)
    except DataError as error:
        raise SessionError(str(error)) from None
    if fullest is not journal:
        raise SessionError(
            f"{fullest.path} has {fullest.count('trial')} trials, but {files.JOURNAL_FILE} has "
            f"only {journal.count('trial')}. Nothing was changed. Put that copy in its place."
        )
    if journal.events and (surplus := RecordedSession(journal, []).surplus()):
        raise SessionError(
            f"{surplus} Nothing was changed. The journal is probably an older copy: restore the "
            "whole one. If it is lost, `limen fit` still takes the table by its name."
        )


def set_aside(path: Path) -> None:
    """Keep a file that is about to be written again, under another name."""
    names = (f"{path.stem}-replaced{f'-{n}' if n > 1 else ''}{path.suffix}" for n in count(1))
    kept = next(path.with_name(name) for name in names if not path.with_name(name).exists())
    path.rename(kept)
    _log.warning(f"{path} held something that the journal does not, so it is kept as {kept.name}.")


def keep_edited_record(journal: Journal) -> None:
    """Set `session.json` aside if it was edited, or if it may be all that is left of some facts."""
    path = journal.path.with_name(files.SESSION_FILE)
    damaged_original = journal.start["format"] == 1 and not saved_record(journal)
    if path.is_file() and (damaged_original or RecordedSession(journal, []).record_was_edited()):
        set_aside(path)


def keep_edited_table(journal: Journal) -> None:
    if RecordedSession(journal, []).table_was_edited():
        set_aside(journal.path.with_name(files.TRIALS_FILE))


def write_table(journal: Journal, *, sync: bool = False) -> Path:
    rows = trial_rows(journal, journal.of("trial"))
    text = files.trials_text(rows, header=True, factors=factor_names(journal))
    replace_file(path := journal.path.with_name(files.TRIALS_FILE), text.encode(), sync=sync)
    return path


def write_record(journal: Journal, *, sync: bool = False) -> Path:
    text = session_record(journal).model_dump_json(indent=1)
    replace_file(path := journal.path.with_name(files.SESSION_FILE), text.encode(), sync=sync)
    return path


def measure_files(journal: Journal) -> dict[Path, bytes]:
    """Return what `measures.csv` and `measures.json` should hold, if the journal has measures."""
    if not (recorded := measure_rows(journal)):
        return {}
    record, rows = recorded
    texts = {
        files.MEASURES_FILE: files.measures_text(rows, list(record.units)),
        files.MEASURES_RECORD_FILE: record.model_dump_json(indent=2),
    }
    return {journal.path.with_name(name): text.encode() for name, text in texts.items()}


def keep_edited_measures(journal: Journal) -> None:
    """Set aside the files of measures, unless they are the journal's or a part of them."""
    expected = measure_files(journal)
    for name in (files.MEASURES_FILE, files.MEASURES_RECORD_FILE):
        path = journal.path.with_name(name)
        if path.is_file() and not expected.get(path, b"").startswith(path.read_bytes()):
            set_aside(path)


def write_measures(journal: Journal) -> list[Path]:
    for path, content in (contents := measure_files(journal)).items():
        replace_file(path, content)
    return list(contents)
