"""`write_report`: the fits of some data as one self-contained HTML page."""

import base64
import os
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from . import figures, ratings, stimulus
from .errors import DataError
from .fitting import Fit, Model, Rate
from .groups import Group, column_names, read_groups
from .sources import Tables
from .summary import figure, key_texts, pse_name, unit_suffix

MOST_FITS = 500
_SIGNATURE = b'<meta name="generator" content="limen report">'
_MOST_LARGE_PANELS = 2
_MINUS = re.compile(r"-(?=\d)")


@dataclass(frozen=True)
class _Row:
    """One fit, as the page shows it. A cell is a figure's text, then its interval's ends."""

    name: str
    fit: Fit
    cells: dict[str, list[str]]
    curve: bytes
    tracks: bytes | None
    track_notes: list[str]


@dataclass(frozen=True)
class _Section:
    """The fits of one condition."""

    title: str
    description: str
    labels: list[str]
    pictures: list[stimulus.Picture]
    rows: list[_Row]
    large: bool


def write_report(
    paths: Tables,
    out: str | os.PathLike[str],
    *,
    level: str | None = None,
    response: str | None = None,
    trials: str | None = None,
    yes: str | float | None = None,
    by: str | Sequence[str] | None = None,
    guess: Rate = None,
    lapse: Rate = None,
    curve: str = "normal",
    method: str = "bayes",
) -> Path:
    """Fit the data, with the options of `fit`, and write the page to `out`. Returns that path.

    Raises:
        DataError: If the data cannot be used, or `out` exists and is not an earlier report.
    """
    out = Path(out)
    _refuse_to_overwrite(out)
    model = Model(guess=guess, lapse=lapse, curve=curve, method=method)
    groups, rated = read_groups(
        paths, level=level, response=response, trials=trials, yes=yes, by=by
    )
    if len(groups) > MOST_FITS:
        raise DataError(
            f"The data have {len(groups)} groups, and a report holds at most {MOST_FITS}. "
            "Report on fewer folders at a time, or pool groups with --by."
        )
    _save(
        out,
        _page(
            groups, ratings.summarise(rated, column_names(by) or None), model, level or "level", yes
        ),
    )
    return out


def _page(
    groups: list[Group],
    scales: list[ratings.Scale],
    model: Model,
    level: str,
    yes: str | float | None,
) -> str:
    names = list(key_texts(groups[0].key)) if groups else []
    # Rows are people and sections are conditions; in anybody's table people usually come first.
    who = "participant" if "participant" in names else names[0] if names else None
    by_condition = defaultdict(list)
    for group in groups:
        rest = tuple((name, value) for name, value in key_texts(group.key).items() if name != who)
        by_condition[rest, tuple(group.setting.values())].append(group)
    studies = list(dict.fromkeys(filter(None, (group.setting["study"] for group in groups))))
    sections = []
    for (rest, _), members in by_condition.items():
        key = dict(rest) | ({"study": members[0].setting["study"]} if len(studies) > 1 else {})
        title = ", ".join(v if k == "condition" else f"{k} = {v}" for k, v in key.items() if v)
        sections.append(_section(title, members, who, model, level, yes))

    sources = list(dict.fromkeys(source for part in (*groups, *scales) for source in part.sources))
    if not sources:
        raise DataError("There is no rating that counts. Check that the session got under way.")
    studies = list(dict.fromkeys([*studies, *(scale.study for scale in scales)]))
    sessions = [source.session for source in sources if source.session]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode("ascii")
    rows = [row for section in sections for row in section.rows]
    return environment.get_template("report.html").render(
        title=", ".join(studies) or (sources[0].path and sources[0].path.name) or "Thresholds",
        who=who,
        sections=sections,
        scales=[(s, figures.ratings_svg(s), stimulus.rated_pictures(s)) for s in scales],
        columns=_columns(rows),
        fits=[row.fit for row in rows],
        pse_name=pse_name([row.fit for row in rows]),
        model=model,
        sessions=sessions,
        questions=list(dict.fromkeys(filter(None, (_task(s.study, "question") for s in sessions)))),
        version=metadata.version("limen"),
    )


def _columns(rows: list[_Row]) -> list[str]:
    """The cells that some row fills; the PSE and the JND show even if none does."""
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    always = ("pse", "jnd")
    return [name for name in names if name in always or any(row.cells.get(name) for row in rows)]


def _task(study: dict[str, Any], key: str) -> str | None:
    task = study.get("task")
    value = task.get(key) if isinstance(task, dict) else None
    if isinstance(value, list):
        value = value[-1] if value else None
    return None if value is None else str(value)


def _section(
    title: str,
    groups: list[Group],
    who: str | None,
    model: Model,
    level: str,
    yes: str | float | None,
) -> _Section:
    fits = [model.fit(group) for group in groups]
    first = groups[0]
    conditions = [condition for group in groups for _, condition in group.conditions]
    levels = [float(group.counts.levels[end]) for group in groups for end in (0, -1)]
    limits = min(levels), max(levels)
    unit = unit_suffix(first.unit).strip()
    level_label = ((first.own_level and first.setting["edit"]) or level) + (
        f" ({unit})" if unit else ""
    )
    session = first.sources[0].session
    answer = _task(session.study, "answers") if session and first.own_outcome else yes
    if fits[0].forced_choice and yes is None:
        one = "correct"
    else:
        one = f"“{1 if answer is None else answer}”"

    large = len(groups) <= _MOST_LARGE_PANELS
    rows = [
        _Row(
            group.key[who] if who else "",
            fit,
            _cells(group, fit),
            figures.curve_svg(group, fit, limits, (level_label, f"Proportion {one}"), large),
            figures.tracks_svg(group, fit, limits, (level_label, one), large),
            _track_notes(group),
        )
        for group, fit in zip(groups, fits, strict=True)
    ]
    labels = {
        "simulated observer": first.simulated,
        "synthetic motion": any(condition.synthetic for condition in conditions),
    }
    return _Section(
        title,
        " ".join(dict.fromkeys(condition.description for condition in conditions)),
        [label for label, applies in labels.items() if applies],
        stimulus.pictures(groups, fits),
        rows,
        large,
    )


def _cells(group: Group, fit: Fit) -> dict[str, list[str]]:
    def with_unit(name: str) -> list[str]:
        texts = figure(fit, name)
        return texts and [texts[0] + unit_suffix(fit.unit), *texts[1:]]

    changes = stimulus.equivalents(group, fit)
    errors = "Errors on easy trials" if group.chance else "False alarms"
    cells = {
        "pse": with_unit("pse"),
        **{f"Change in {name}": texts for name, texts in changes.items()},
        "50% level": with_unit("level_50"),
        "jnd": with_unit("jnd"),
        errors: stimulus.catch_errors(group),
    }
    return {name: [_MINUS.sub("−", text) for text in texts] for name, texts in cells.items()}


def _track_notes(group: Group) -> list[str]:
    endings = {None: "did not finish", "max_trials": "ran out of trials"}
    notes = []
    for source, condition in group.conditions:
        assert source.session
        for track in source.session.tracks:
            faults = [endings.get(track.ended), "sat at a limit" if track.at_limit else None]
            if track.condition == condition.name and any(faults):
                session = f" of session {source.session.session}" * (len(group.sources) > 1)
                notes.append(
                    f"The {track.track} track{session} {' and '.join(filter(None, faults))} "
                    f"({track.reversals} reversals in {track.trials} trials)."
                )
    return notes


def _refuse_to_overwrite(out: Path) -> None:
    try:
        if not out.exists():
            return
        if out.is_file():
            with out.open("rb") as file:
                if _SIGNATURE in file.read(300):
                    return
    except OSError as error:
        raise _unwritable(out, error) from None
    raise DataError(
        f"{out} exists and is not a limen report, so it was left alone. Give --out another name."
    )


def _save(out: Path, page: str) -> None:
    """Through a draft, so that a full disk cannot cost the earlier report."""
    draft = out.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(page, encoding="utf-8", errors="replace")
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(out, error) from None


def _unwritable(out: Path, error: OSError) -> DataError:
    return DataError(f"Cannot write {out}: {error.strerror}. Give --out another place.")
