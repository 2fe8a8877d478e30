"""`rebuild_sessions`: writes every derived file again from the journals."""

import hashlib
import logging
from os import PathLike
from pathlib import Path

from ...analysis import DataError
from ...analysis.records.derive import session_record
from ...analysis.records.session_folders import RecordedSession, read_still
from ...experiments import Study, load_study
from ...stimuli.errors import StimulusError
from ..displays.headless import Offscreen
from ..errors import SessionError
from ..recording import derived_files
from ..recording.counterbalancing import write_slot_file
from ..recording.disk import replace_file
from ..recording.folders import find_journals
from ..recording.journal import Journal, open_journal
from ..recording.recorded_stimuli import conditions_of
from ..recording.session_files import draw_still

_log = logging.getLogger("limen")


def rebuild_sessions(
    data: str | PathLike[str],
    study: Study | str | PathLike[str] | None = None,
    *,
    inputs: str | PathLike[str] | None = None,
) -> list[Path]:
    """Write each session's table, record, slot, measures and missing stills from its journal.

    No journal is changed. A file that was edited is kept beside the new one, under another name.

    Args:
        data: A session's folder, or one with sessions anywhere below it.
        study: Needed only to draw stills that used a plugin: no code is run on the word of the
            data alone.
        inputs: A folder under which the study's motion and character files are now.

    Returns:
        The files that were written.

    Raises:
        SessionError: If a journal is damaged, or lacks trials or a rename that a file beside it
            has. Those sessions are left as they are, and all others are written first.
    """
    study = study if study is None or isinstance(study, Study) else load_study(study)
    written, faults = [], []
    for path in find_journals(Path(data)):
        try:
            with open_journal(path.parent) as journal:
                derived_files.refuse_older_journal(journal)
                if journal.events and journal.consented:
                    _check_folder_name(journal)
                    keep_edited_files(journal)
                    written += write_derived_files(journal)
                    written += _redraw_stills(
                        journal, study, None if inputs is None else Path(inputs)
                    )
        except SessionError as error:
            faults.append(str(error))
    if faults:
        others = ["Every other session's files were written."] if written else []
        raise SessionError("\n".join([*faults, *others]))
    return list(dict.fromkeys(written))


def _check_folder_name(journal: Journal) -> None:
    """Warn if the folder has another code, and refuse to undo a rename in the derived files."""
    session = RecordedSession(journal, [])
    if mismatch := session.code_mismatch():
        if session.lacks_rename():
            raise SessionError(f"{mismatch} That session's files were not changed.")
        _log.warning(mismatch)


def keep_edited_files(journal: Journal) -> None:
    derived_files.keep_edited_table(journal)
    if _has_whole_record(journal):
        derived_files.keep_edited_record(journal)
    if journal.count("measures"):
        derived_files.keep_edited_measures(journal)


def write_derived_files(journal: Journal) -> list[Path]:
    """Write every derived file except the stills."""
    written = [derived_files.write_table(journal, sync=True)]
    if _has_whole_record(journal):
        written.append(derived_files.write_record(journal, sync=True))
    for warning in journal.lost:
        _log.warning(warning)
    return [*written, *derived_files.write_measures(journal), *write_slot_file(journal)]


def _has_whole_record(journal: Journal) -> bool:
    """Whether to write `session.json`. One with gaps would give a plugin's edit no unit."""
    return not (journal.lost and _uses_own_code(journal))


def _uses_own_code(journal: Journal) -> bool:
    study = journal.start["study"]
    return bool(study.get("plugins") or study.get("code"))


def _redraw_stills(journal: Journal, study: Study | None, inputs: Path | None) -> list[Path]:
    """Draw the missing stills, and write those that come out exactly as the session drew them."""
    folder, written = journal.path.parent, []
    missing = [
        (condition, still)
        for condition in session_record(journal).conditions
        for still in condition.stills
        if not read_still(folder, still)
    ]
    cause = "This limen, or this computer, does not draw them exactly as the session did."
    try:
        if drawable := [
            (record, still) for record, still in missing if still.sha256 and still.panel
        ]:
            conditions, screen = conditions_of(journal, [], inputs, study), Offscreen(None)
            for record, still in drawable:
                assert still.panel
                png, _ = draw_still(
                    screen,
                    conditions[record.name],
                    record.stills[-1].level,
                    still is record.stills[0],
                    still.panel,
                )
                if png and hashlib.sha256(png).hexdigest() == still.sha256:
                    (path := folder / still.file).parent.mkdir(exist_ok=True)
                    if path.is_file() and not png.startswith(path.read_bytes()):
                        derived_files.set_aside(path)
                    replace_file(path, png)
                    written.append(path)
    except (DataError, SessionError, StimulusError) as error:
        cause = str(error)
    if left := len(missing) - len(written):
        _log.warning(f"{folder}: {left} of its stills could not be drawn again. {cause}")
    return written
