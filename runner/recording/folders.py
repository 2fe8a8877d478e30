"""Where a session is kept: DATA/study/participant/session-N."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ...analysis.errors import DataError
from ...analysis.files import JOURNAL_FILE
from ...analysis.records.journal import JournalFile
from ...analysis.records.session_folders import find_sessions, is_valid_code, study_folder_name
from ..errors import SessionError


def check_code(participant: str) -> None:
    """Refuse a code that would not name the same, separate folder on every system."""
    if not is_valid_code(participant):
        raise SessionError(
            f"{participant!r} cannot be a participant's code, since it names a folder. Use up to "
            "50 letters and digits, with - _ or . between them, such as P01."
        )


def session_folder(data: Path, study: str, participant: str, session: int) -> Path:
    check_code(participant)
    if not 1 <= session <= 9999:
        raise SessionError(f"There is no session {session}. Count sessions from 1.")
    parent = data / study_folder_name(study)
    name = participant
    for journal in parent.glob(f"*/session-*/{JOURNAL_FILE}"):
        known = unicodedata.normalize("NFC", journal.parents[1].name)
        if known == participant:
            name = journal.parents[1].name  # macOS may have stored é as e and an accent
        elif known.casefold() == participant.casefold():
            raise SessionError(
                f"{parent} has a participant {known}, and {participant} differs only in letter "
                f"case. Type {known} if this is that person, or else choose another code."
            )
    return parent / name / f"session-{session}"


def next_session(data: Path, study: str, participant: str) -> int:
    """Return the first session number under which nothing is recorded."""
    number = 1
    while (session_folder(data, study, participant, number) / JOURNAL_FILE).exists():
        number += 1
    return number


def find_journals(folder: Path) -> list[Path]:
    """Return the journal of each session in or below the folder."""
    try:
        found = find_sessions(folder) if folder.is_dir() else []
    except DataError as error:
        raise SessionError(str(error)) from None
    if not (journals := [path for path in found if path.name == JOURNAL_FILE]):
        raise SessionError(
            f"There is no {JOURNAL_FILE} in {folder} or below it. Name a folder that limen "
            "recorded into; if it is zipped, unzip it first."
        )
    return journals


@dataclass(frozen=True)
class JournalHead:
    """The facts that a journal has up to its first trial."""

    folder: Path
    started: str
    study: str
    simulated: bool
    has_trials: bool
    slot: int | None
    refill: bool | None


def journal_heads(study_folder: Path) -> list[JournalHead]:
    """Read the head of each of a study's journals, skipping damaged ones."""
    found = []
    for path in sorted(study_folder.glob(f"*/*/{JOURNAL_FILE}")):
        with suppress(OSError, DataError):
            status = path.stat()
            found.append(_read_head(path.absolute(), status.st_size, status.st_mtime_ns))
    return [*filter(None, found)]


@lru_cache(4096)  # or each of many simulated sessions would read all before it again
def _read_head(path: Path, _size: int, _modified: int) -> JournalHead | None:
    if not (journal := JournalFile(path, until_first_trial=True)).events:
        return None
    start, slot = journal.start, journal.last("slot")
    return JournalHead(
        folder=path.parent,
        started=start["time"],
        study=start["study"]["name"],
        simulated=start["observer"] is not None,
        has_trials=journal.count("trial") > 0,
        slot=slot.get("slot"),
        refill=slot.get("refill"),
    )
