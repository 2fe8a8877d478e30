"""Sorts trials into the groups that are fitted, and keeps apart what must not be pooled."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from .cells import Answers
from .curves import Counts
from .errors import DataError
from .files import ConditionRecord
from .ratings import is_rated
from .sources import Source, Tables, open_sources
from .tables import folded, listed
from .trials import Columns, Trial, read_trials

MOST_GROUPS = 5000
DEFAULT_BY = ("participant", "condition")
NEVER_POOLED = ("study", "task", "edit", "unit", "chance", "simulated")
_GROUP_LIKE = ("subject", "sub", "subj", "subject id", "participant id", "observer", "cond")


@dataclass
class Group:
    """The trials behind one fit."""

    key: dict[str, str]
    setting: dict[str, str]  # the NEVER_POOLED columns, which all its trials share
    trials: list[Trial]
    notes: list[str] = field(default_factory=list)
    # What a table and its session say of levels and outcomes is not true of other columns.
    own_level: bool = True
    own_outcome: bool = True

    @cached_property
    def counts(self) -> Counts:
        return Counts.pooled(*zip(*((t.level, t.yes, t.trials) for t in self.trials), strict=True))

    @cached_property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(trial.source for trial in self.trials))

    @cached_property
    def conditions(self) -> list[tuple[Source, ConditionRecord]]:
        """What each session says of the conditions that these trials belong to."""
        present = {(trial.source, trial.run[-1]) for trial in self.trials}
        return [
            (source, condition)
            for source in self.sources
            for condition in (source.session.conditions if source.session else ())
            if (source, condition.name.strip()) in present
        ]

    @property
    def recorded(self) -> bool:
        return all(source.recorded for source in self.sources)

    @property
    def chance(self) -> float | None:
        return self.trials[0].chance

    @property
    def simulated(self) -> bool:
        return self.trials[0].simulated

    @property
    def unit(self) -> str | None:
        return (self.own_level and self.setting["unit"]) or None


def read_groups(
    tables: Tables,
    *,
    level: str | None,
    response: str | None,
    trials: str | None,
    yes: str | float | None,
    by: str | Sequence[str] | None,
) -> tuple[list[Group], list[Source]]:
    """The groups of the tables, in natural order, each with notes on what was left out.

    Sessions of ratings have no curve, and are given back apart.
    """
    if trials and yes is not None:
        raise DataError(
            "--yes names an answer, but with --trials the answers are counts. Drop one."
        )
    # A label such as "modified" can only be meant for limen's column of labels.
    answer_names = ("outcome", "response") if yes is None else ("response", "outcome")
    columns = Columns((level or "level",), (response,) if response else answer_names, trials)
    names = column_names(by)
    wanted = [*columns.level, *columns.response, *([trials] if trials else []), *names]
    sources, notes = open_sources(tables, wanted)
    rated = [] if response else [source for source in sources if is_rated(source)]
    if not (sources := [source for source in sources if source not in rated]):
        return [], rated

    answers = Answers(yes)
    read = {source: read_trials(source, columns, answers) for source in sources}
    kept = _without_repeats([trial for found, _ in read.values() for trial in found], notes)
    if not kept:
        reasons = {reason for _, left_out in read.values() for reason in left_out.values()}
        raise DataError(
            f"{sources[0].name}{' and the other tables' * (len(sources) > 1)}: no trials to fit. "
            + (
                f"There are only rows {' or '.join(sorted(reasons))}. "
                "Check --level and --response, and that the session got past its practice."
                if reasons
                else "There are no rows under the header."
            )
        )
    if by is None:
        names = [name for name in DEFAULT_BY if any(any(s.texts(name)) for s in sources)]
    for source in sources if by is not None else ():
        for name in names:
            source.table.require([name], "by")

    groups = _grouped(kept, names)
    _note_left_out(groups, {source: left_out for source, (_, left_out) in read.items()}, names)
    own = {source: columns.are_own(source) for source in sources}
    for group in groups:
        group.own_level = all(own[source][0] for source in group.sources)
        group.own_outcome = yes is None and all(own[source][1] for source in group.sources)
        group.notes += [*(_pooling_notes(group) if by is None else ()), *_session_notes(group)]
        group.notes += notes
    return groups, rated


def column_names(by: str | Sequence[str] | None) -> list[str]:
    named = by.split(",") if isinstance(by, str) else by
    return list(dict.fromkeys(name.strip() for name in named or () if name.strip()))


def _without_repeats(trials: list[Trial], notes: list[str]) -> list[Trial]:
    """Drop trials that another table also holds, as a backup made during a session would."""

    @cache
    def identities(source: Source) -> list[tuple[str, ...]]:
        names = ("study", "participant", "session", "block", "trial")
        return list(zip(*map(source.texts, names), strict=True))

    first: dict[object, Trial] = {}
    repeats: dict[tuple[str, str], int] = defaultdict(int)
    kept = []
    for trial in trials:
        earlier = trial
        if trial.source.recorded:
            earlier = first.setdefault(
                (identities(trial.source)[trial.row], trial.simulated), trial
            )
        if earlier.source is trial.source:
            kept.append(trial)
        elif (earlier.level, earlier.yes) == (trial.level, trial.yes):
            repeats[trial.source.name, earlier.source.name] += 1
        else:
            study, participant, session, *_ = identities(trial.source)[trial.row]
            raise DataError(
                f"{earlier.source.name} and {trial.source.name} are both session {session} of "
                f"{participant!r} in {study!r}, but their trials differ. Fit them one at a time, "
                "or change the participant or session in one."
            )
    notes += [
        f"{count} trials of {later} are also in {earlier}; they count once."
        for (later, earlier), count in repeats.items()
    ]
    return kept


def _grouped(trials: list[Trial], names: list[str]) -> list[Group]:
    texts = cache(Source.texts)
    used = cache(lambda source, name: any(texts(source, name)))
    pools: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Trial]] = defaultdict(list)
    for trial in trials:
        source = trial.source
        key = tuple(texts(source, name)[trial.row] for name in names)
        for name, value in zip(names, key, strict=True):
            if not value and used(source, name):
                column = source.table.require([name], "by")
                raise source.table.fault(
                    trial.row, column, "the cell is empty, so the trial has no group. Fill it in."
                )
        setting = (
            *(texts(source, name)[trial.row] for name in NEVER_POOLED[:-2]),
            "" if trial.chance is None else f"{trial.chance:g}",
            str(int(trial.simulated)),
        )
        pools[key, setting].append(trial)
        if len(pools) > MOST_GROUPS:
            raise DataError(
                f"{source.name}: the trials fall into more than {MOST_GROUPS:,} groups. Check "
                "that --by names participants or conditions, or fit fewer at a time."
            )

    # Add to the key only those columns that it takes to tell every group from the others.
    splitting: list[int] = []
    for index in range(len(NEVER_POOLED)):
        before, after = (
            {(key, *(setting[i] for i in indices)) for key, setting in pools}
            for indices in (splitting, [*splitting, index])
        )
        if len(after) > len(before):
            splitting.append(index)
    split_names = [NEVER_POOLED[index] for index in splitting]
    note = f"Trials that differ in {listed(split_names)} are fitted apart."
    return [
        Group(
            dict(zip(names, key, strict=True)) | {NEVER_POOLED[i]: setting[i] for i in splitting},
            dict(zip(NEVER_POOLED, setting, strict=True)),
            pools[key, setting],
            [note] if splitting else [],
        )
        for key, setting in sorted(pools, key=lambda pool: [*map(_natural, pool[0] + pool[1])])
    ]


def _natural(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts P2 before P10."""
    parts = re.split(r"0*(\d+)", text.casefold())
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)], text


def _note_left_out(
    groups: list[Group], left_out: dict[Source, dict[int, str]], names: list[str]
) -> None:
    """Tell each group of its own rows; rows of no group go to the table's groups, or to all."""
    by_key, by_source = defaultdict(list), defaultdict(list)
    for group in groups:
        for source in group.sources:
            by_key[source, tuple(group.key[name] for name in names)].append(group)
            by_source[source].append(group)
    for source, reasons in left_out.items():
        if not source.table.rows:
            for group in groups:
                group.notes.append(f"{source.name} has no trials.")
        columns = [source.texts(name) for name in names]
        found: dict[tuple[object, str], list[int]] = defaultdict(list)
        for row, reason in reasons.items():
            key = (source, tuple(column[row] for column in columns))
            found[key if key in by_key else None, reason].append(row)
        for (key, reason), rows in found.items():
            note = f"Left out {len(rows)} row{'s' * (len(rows) > 1)} {reason}"
            for group in by_key.get(key) or by_source.get(source) or groups:
                own = group.sources == [source]
                group.notes.append(f"{note}." if own else f"{note}, in {source.name}.")


def _pooling_notes(group: Group) -> Iterator[str]:
    if len(group.sources) > 1 and not group.key.get("participant"):
        yield f"Pooled from {len(group.sources)} tables; fit them one at a time to keep them apart."
    for source in group.sources:
        for column, title in enumerate(source.table.header):
            if folded(title.replace("_", " ")) in _GROUP_LIKE:
                rows = source.table.rows
                if len({rows[t.row][column] for t in group.trials if t.source is source}) > 1:
                    yield f"Pooled over the column {title!r}; name it in --by to keep it apart."


def _session_notes(group: Group) -> Iterator[str]:
    shown: dict[str, set[str]] = defaultdict(set)
    for source, condition in group.conditions:
        assert source.session
        task = source.session.study.get("task")
        asked = task and {key: task.get(key) for key in ("question", "answers", "layout")}
        shown[condition.name].add(f"{condition.description} {asked}")
    if any(len(versions) > 1 for versions in shown.values()):
        yield (
            "Pooled over sessions whose scene or question differed, which can inflate the JND. "
            "Add session to --by to keep them apart."
        )
    for source, condition in group.conditions:
        assert source.session
        name = f"session {source.session.session}"
        if "participant" not in group.key:
            name += f" of {source.session.participant}"
        if not source.session.finished:
            yield f"Unfinished: {name} was stopped before its end."
        for track in source.session.tracks:
            if track.condition == condition.name and track.at_limit:
                yield f"The {track.track} track of {name} sat at a limit of its range."
