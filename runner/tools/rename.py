"""`rename_participant`: gives a participant another code, and records that in the journals."""

import logging
import os
import unicodedata
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path

from ...analysis.files import JOURNAL_FILE, TRIALS_FILE
from ...analysis.records.session_folders import RecordedSession, folder_name
from ..errors import SessionError, WriteError
from ..recording.counterbalancing import SLOT_FILES, write_slot_file
from ..recording.derived_files import refuse_older_journal
from ..recording.folders import check_code
from ..recording.journal import Journal, open_journal
from .rebuild import keep_edited_files, write_derived_files

_log = logging.getLogger("limen")


def rename_participant(folder: str | PathLike[str], new: str) -> Path:
    """Give a person, or one of their sessions, another code, and move the folder to match.

    Each journal gets a `rename` event, and its derived files are written again. The earlier code
    stays in the journal's first line.

    Args:
        folder: A participant's folder, such as data/STUDY/P01, or one session's folder in it.
        new: The new code. A session may go to a known person who has no session of that number.

    Returns:
        The folder's new path.

    Raises:
        SessionError: If the code is taken, or a session cannot be changed safely. Nothing is
            changed then.
    """
    check_code(new := unicodedata.normalize("NFC", new.strip()))
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 - a link is renamed, and not followed
    one_session = (folder / JOURNAL_FILE).is_file()
    person = folder.parent if one_session else folder
    sessions = [folder] if one_session else _sessions_of(folder)
    with ExitStack() as stack:
        journals = [stack.enter_context(open_journal(session)) for session in sessions]
        for journal in journals:
            refuse_older_journal(journal)
            if not journal.events:
                raise SessionError(f"{journal.path} is empty. Restore it, or move its folder away.")
        target = person.with_name(new)
        if one_session:
            target /= f"session-{journals[0].start['session']}"
            # A session that was copied out by itself lies in no person's folder.
            in_place = folder.name.startswith("session-") and _is_persons_folder(person)
            target = target if in_place else folder
        _refuse_collisions(folder, target, new, journals, one_session)
        for journal in journals:
            _record(journal, new)
    if target != folder:
        target.parent.mkdir(exist_ok=True)
        folder.rename(target)
        if one_session:
            write_slot_file(Journal(target / JOURNAL_FILE))
            _remove_if_empty(person)
    return target


def _sessions_of(person: Path) -> list[Path]:
    folders = sorted(path for path in person.iterdir() if path.is_dir()) if person.is_dir() else []
    for path in folders:
        if (path / TRIALS_FILE).exists() and not (path / JOURNAL_FILE).exists():
            raise SessionError(
                f"{path} has no journal, so a new code cannot be recorded there. Restore the "
                "journal, or move that session away."
            )
    sessions = [path for path in folders if (path / JOURNAL_FILE).is_file()]
    if not sessions:
        raise SessionError(
            f"{person} is not the folder of a participant or of a session. Give one, such as "
            "data/STUDY/P01 or data/STUDY/P01/session-1."
        )
    return sessions


def _is_persons_folder(folder: Path) -> bool:
    """Whether it is named after the code of one of its sessions, now or before a rename."""
    for path in folder.glob(f"*/{JOURNAL_FILE}"):
        with suppress(SessionError):
            journal = Journal(path)
            codes = (
                event["participant"] for event in (*journal.of("start"), *journal.of("rename"))
            )
            if any(_folded(code) in _folded(folder.name) for code in codes):
                return True
    return False


def _folded(code: str) -> str:
    return unicodedata.normalize("NFC", code).casefold()


def _refuse_collisions(
    folder: Path, target: Path, new: str, journals: list[Journal], one_session: bool
) -> None:
    # A rename that was interrupted leaves some of the sessions with the new code.
    codes = {journal.participant for journal in journals} - {new}
    if len(codes) > 1:
        raise SessionError(
            f"{folder} holds sessions of {' and '.join(sorted(codes))}. Rename them one at a time."
        )
    if not codes and target == folder:
        raise SessionError(f"{folder} has the code {new} already. Give another.")
    if os.path.lexists(target) and not (target.exists() and target.samefile(folder)):
        raise SessionError(f"{target} exists already, so nothing was changed. Give another code.")
    person, own = folder.parent if one_session else folder, {j.path.resolve() for j in journals}
    first = journals[0]
    for path in sorted(person.parent.glob(f"*/*/{JOURNAL_FILE}")):
        other = None
        with suppress(SessionError):  # another session's damage does not stop this
            other = None if path.resolve() in own else Journal(path)
        if not (other and other.events) or _folded(other.participant) != _folded(new):
            continue
        same_number = other.start["session"] == first.start["session"]
        if not one_session or same_number or other.participant != new:
            raise SessionError(
                f"{path.parent} is a session of {other.participant}, so {new} is taken. Nothing "
                "was changed. Give another code."
            )
        _log.warning(f"The session now counts as the same person's as {path.parent}.")


def _record(journal: Journal, new: str) -> None:
    # Files that have the new code already count as edited only if they still differ afterwards.
    session = RecordedSession(journal, [])
    files_renamed = session.lacks_rename() and folder_name(journal.path.parents[1]) == new
    if journal.consented and not files_renamed:
        keep_edited_files(journal)
    if journal.participant != new:
        try:
            journal.append("rename", participant=new, previous=journal.participant)
        except WriteError as error:
            raise SessionError(f"{error} Then run the same command again.") from None
    if journal.consented:
        if files_renamed:
            keep_edited_files(journal)
        write_derived_files(journal)


def _remove_if_empty(person: Path) -> None:
    """Remove a participant's folder that has no session left, so that its slot becomes free."""
    if not any(person.glob(f"*/{JOURNAL_FILE}")) and not any(person.glob(f"*/{TRIALS_FILE}")):
        for name in SLOT_FILES.values():
            (person / name).unlink(missing_ok=True)
        with suppress(OSError):
            person.rmdir()
