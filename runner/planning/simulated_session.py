"""Runs simulated sessions through the trial loop, with nothing shown or written."""

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.records.derive import session_record, trials_table
from ...analysis.records.journal import Event
from ...analysis.trials.sources import TableSource
from ...experiments import Study
from ...experiments.scheduling.schedule import Schedule
from ...experiments.trials.participant_io import ParticipantIO
from ...experiments.trials.random import generator
from ..displays.headless import NoDisplay
from ..observer import Observer
from ..recording.journal import MemoryJournal
from ..recording.session_files import describe_conditions, outline_condition
from ..recording.trial_events import schedule_state
from ..session.loop import run_trials
from .population import Population, SimulatedPerson


@dataclass(frozen=True)
class SimulatedSession:
    """One simulated session, with the table that the analysis reads."""

    person: SimulatedPerson
    trials: list[Event]
    source: TableSource

    def stored(self) -> bytes:
        """Compress its table and its record into a few kilobytes."""
        return zlib.compress(pickle.dumps((self.source.table, self.source.record)), 1)


def restored(stored: bytes, name: str) -> TableSource:
    """Unpack a stored session under that name, so that one person can be in a study twice."""
    table, record = pickle.loads(zlib.decompress(stored))
    at = table.header.index("participant")
    rows = [[*row[:at], name, *row[at + 1 :]] for row in table.rows]
    record.participant = name
    return TableSource(replace(table, rows=rows), None, record=record)


@dataclass(frozen=True)
class Simulation:
    """Everything that a worker needs to simulate sessions without reading a file."""

    study: Study
    table: dict[str, Any]  # the study, as a session records it
    population: Population
    seed: int

    def sessions(self, people: Sequence[int]) -> list[SimulatedSession]:
        """Simulate these people's sessions. Each is named by its index in the list."""
        return [self._session(number, str(place)) for place, number in enumerate(people)]

    def _session(self, number: int, name: str) -> SimulatedSession:
        study, person, journal = (
            self.study,
            self.population.person(self.seed, number),
            MemoryJournal(),
        )
        seed = int(generator(self.seed, "session", number).integers(2**63))
        outlines = [outline_condition(condition) for condition in study.conditions]
        journal.append(
            "start",
            conditions=describe_conditions(study, outlines),
            **{"study": self.table, "participant": name, "session": 1, "seed": seed},
            **{"observer": "planned", "inputs": {}, "display": {}, "versions": {}},
        )
        schedule = Schedule(study, seed, slot := number + 1)
        observer = Observer(lambda condition: person.curves[condition.name])
        io = ParticipantIO(NoDisplay(), observer, study.words, schedule.plan.swapped)
        run_trials(study, schedule, io, journal, lambda _: None)

        plan = schedule.plan
        journal.append(
            "slot", slot=slot, group=plan.group and plan.group.name, swapped=plan.swapped
        )
        journal.append("end", **schedule_state(schedule))
        table = trials_table(journal, f"simulated observer {name}")
        return SimulatedSession(
            person, journal.of("trial"), TableSource(table, None, record=session_record(journal))
        )
