"""Finds trials that were given twice: backups, merged files, and one table in two formats."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from .cells import label, plain_number
from .copies import find_copies
from .errors import DataError
from .sources import Source
from .tables import listed
from .trials import Trial

REPEATED = "given twice"
_FEWEST_IN_ORDER = 20
_MOST_NOTES = 3
_IDENTITY = ("study", "participant", "session", "block", "trial")

_Repeats = Iterator[tuple[Trial, Source]]


def mark_repeats(trials: list[Trial], by: Sequence[str]) -> list[str]:
    """Leave out the second copy of each trial, and give notes that say so."""
    counted = [trial for trial in trials if not trial.left_out]
    found: Counter[tuple[Source, Source]] = Counter()
    unsure: dict[Source, Source] = {}
    for trial, earlier in (
        *_recorded([trial for trial in counted if trial.source.recorded]),
        *_foreign([trial for trial in counted if not trial.source.recorded], by, unsure),
    ):
        trial.left_out = REPEATED
        found[trial.source, earlier] += 1
    notes = [
        f"{count} rows of {later.name} "
        + ("repeat earlier ones" if earlier is later else f"are also in {earlier.name}")
        + "; they count once."
        for (later, earlier), count in found.items()
    ]
    if len(notes) > _MOST_NOTES:
        later, earlier = ({s.name: None for s in side} for side in zip(*found, strict=True))
        notes = [
            f"{found.total()} rows of {listed(later, 5)} are also in {listed(earlier, 5)}; they "
            "count once."
        ]
    if unsure:
        later, earlier = ({s.name: None for s in side} for side in (unsure, unsure.values()))
        notes.append(
            f"Rows of {listed(later, 5)} are also in {listed(earlier, 5)}. That could be chance, "
            "so all were kept. If a table is a copy, leave it out, or its trials count twice."
        )
    return notes


def _recorded(trials: list[Trial]) -> _Repeats:
    """limen numbers its trials."""

    @functools.cache
    def identities(source: Source) -> list[tuple[str, ...]]:
        return list(zip(*([*map(label, source.texts(name))] for name in _IDENTITY), strict=True))

    def content(trial: Trial) -> str:
        return f"{trial.level} {trial.yes} {plain_number(trial.source.texts('value')[trial.row])}"

    first: dict[object, Trial] = {}
    for trial in trials:
        source = trial.source
        identity = identities(source)[trial.row], trial.run[0], trial.simulated
        if (earlier := first.setdefault(identity, trial)) is trial:
            continue
        if earlier.source is source:
            if source.table.rows[earlier.row] == source.table.rows[trial.row]:
                yield trial, source
        elif content(earlier) == content(trial) and not _different_sessions(earlier.source, source):
            yield trial, earlier.source
        else:
            study, participant, session = (source.texts(n)[trial.row] for n in _IDENTITY[:3])
            raise DataError(
                f"{earlier.source.name} and {source.name} are both session {session} of "
                f"{participant!r} in {study!r}, but their trials differ. {_way_to_part(source)}"
            )


def _different_sessions(first: Source, second: Source) -> bool:
    """Two people can give the same answers to their first few trials."""
    return bool(
        first.journal and second.journal and first.journal.identity != second.journal.identity
    )


def _way_to_part(source: Source) -> str:
    if not source.journal:
        return "Fit them one at a time, or change the participant or session in one."
    person = source.journal.path.absolute().parents[1]
    return f"If they are two people, give one another code: limen rename {person} NEW"


def _foreign(trials: list[Trial], by: Sequence[str], unsure: dict[Source, Source]) -> _Repeats:
    """Other tables are compared within each group. Those that only may be copies go in `unsure`."""
    pools: dict[tuple[str, ...], dict[Source, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    # A copy has another name, so groups by file are no reason to look no further.
    names = functools.cache(lambda source: [name for name in by if not source.is_file(name)])
    for trial in trials:
        key = tuple(trial.source.texts(name)[trial.row] for name in names(trial.source))
        pools[key][trial.source].append(trial)
    for pool in pools.values():
        for source, own in pool.items():
            copies = _later_copies(own)
            yield from ((trial, source) for trial in copies)
            del own[len(own) - len(copies) :]
    for own, earlier, sure in find_copies(list(pools.values())):
        if sure:
            yield from ((trial, earlier) for trial in own)
        else:
            unsure[own[0].source] = earlier


def _later_copies(trials: list[Trial]) -> list[Trial]:
    """The end of a table that was joined to itself, if something numbers or times its rows."""
    rows = trials[0].source.table.rows
    cells = [tuple(rows[trial.row]) for trial in trials]
    period = len(set(cells))
    if period < _FEWEST_IN_ORDER or cells[period:] != cells[:-period]:
        return []
    varying = sum(len(set(column)) > 1 for column in zip(*cells[:period], strict=True))
    return trials[period:] if varying > 2 and len(cells) - period >= _FEWEST_IN_ORDER else []
