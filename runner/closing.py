"""The end of a run, however it came about: the last events, the files, and the last pages."""

import logging
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..analysis.privacy import without_paths
from ..experiments import Study
from ..experiments.schedule import Schedule
from ..experiments.seat import Option, Question, Seat, pages_of
from ..stimuli.errors import plugin_fault
from .errors import SessionError, Stopped, WriteError
from .journal import Journal
from .records import Records
from .seating import Screen
from .signals import received

_LAST_PAGE_SECONDS = 5.0


def note_stop(journal: Journal, error: Exception | None) -> None:
    sent = received()
    reason = {"reason": "error" if error else sent.name if sent else "user"}
    if error:
        reason["error"] = without_paths(_without_home("".join(traceback.format_exception(error))))
    journal.disk.wait = None  # nothing is lost without this event
    with suppress(WriteError):
        journal.append("stop", before_trial=len(journal.of("trial")) + 1, **reason)


def _without_home(text: str) -> str:
    """A message may name the home folder itself, whose own name is the user's."""
    with suppress(RuntimeError):  # this user has none
        if len((home := Path.home()).parts) > 1:
            return text.replace(str(home), f"{home.anchor}~")
    return text


def write_files(
    schedule: Schedule, screen: Screen, journal: Journal, records: Records, hurry: bool
) -> None:
    """In a hurry, an unfinished session gets no stills."""
    finished = schedule.trial is None
    journal.disk.release()
    journal.disk.wait = None  # every answer is on disk, so nothing below is worth a pause
    records.write()
    if screen.describe()["kind"] != "none" and (finished or not hurry):
        records.draw_stills(screen)
    records.write(sync=True)
    if records.unwritten:
        records.explain_unwritten(finished)
    elif finished:
        try:
            journal.append("end")  # last, so that without it the same command makes the files again
        except WriteError as error:
            logging.getLogger("limen").warning(f"{error} Only its last line is missing.")


def say_goodbye(study: Study, seat: Seat) -> None:
    words = seat.words
    with suppress(Stopped, KeyboardInterrupt):
        if not study.visit.debrief:
            return last_page(seat, words.finish)
        *first, last = pages_of([words.finish, *study.visit.debrief])
        seat.read([*first, replace(last, aside=(Option(words.close, "space"),))])
    return None


def last_page(seat: Seat, text: str) -> None:
    close = Option(seat.words.close, "space")
    seat.ask(Question(text, aside=(close,), deadline=_LAST_PAGE_SECONDS))


def explain(error: Exception, journal: Journal, schedule: Schedule | None) -> SessionError:
    """Why the session broke off, what is safe, and what to do."""
    count = len(journal.of("trial"))
    safe = f"{count} trial{' is' if count == 1 else 's are'} safe in {journal.path.parent}"
    if isinstance(error, WriteError):
        lost = ""
        if (event := journal.unsaved) and event["response"] is not None:
            lost = f", but not the answer to trial {event['trial']}, which will be asked again"
        return SessionError(f"{error} The same command then goes on from there: {safe}{lost}.")
    place = ""
    if schedule and (trial := schedule.trial):
        shown = trial.stimulus
        place = (
            f" at trial {trial.number} (condition {shown.condition.name!r}, exemplar "
            f"{shown.exemplar}, level {shown.level:g})"
        )
    cause = plugin_fault(error) or f"{type(error).__name__}: {error}"
    return SessionError(
        f"The session broke off{place}: {cause.rstrip('.')}. {safe}, "
        "and the same command goes on from there. If it breaks off again, run `limen check` and "
        "`limen doctor` on the study. The journal's last `stop` has the details."
    )
