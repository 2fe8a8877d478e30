import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import ndtr

from limen.analysis.files import (
    ConditionRecord,
    Equivalent,
    SessionRecord,
    Still,
    TrackRecord,
    trials_text,
)


def run_staircases(
    rng, pse, sigma, *, strongest=2.0, guess=0.0, lapse=0.0, down=1, reversals=8, catch=0
):
    """An ascending and a descending 1-up track from level 1, answered by a normal observer."""
    span = strongest - 1

    def answer(level):
        share = ndtr((level - pse) / sigma * np.sign(span))
        return int(rng.random() < guess + (1 - guess - lapse) * share)

    rows = []
    for track, place in (("ascending", 0), ("descending", 20)):  # in twentieths of the range
        turns = run = last_move = 0
        for _ in range(8 * reversals):
            level = round(1 + span * place / 20, 6)
            outcome = answer(level)
            run = run + 1 if outcome else 0
            move = 1 if not outcome else -1 if run == down else 0
            reversal = move * last_move < 0
            rows.append({"track": track, "level": level, "outcome": outcome, "reversal": reversal})
            turns += reversal
            if turns == reversals:
                break
            if move:
                place = min(20, max(0, place + move * (4, 2, 1)[min(turns, 2)]))
                last_move, run = move, 0
    return rows + [{"kind": "catch", "level": 1.0, "outcome": answer(1.0)} for _ in range(catch)]


def record_session(
    data,
    participant="P01",
    conditions=(("faster", 2.0),),
    *,
    study="throws",
    session=1,
    task="yes-no",
    simulated=False,
    finished=True,
    seed=0,
):
    """Write a session's folder as the runner does. The distance thrown is 10 m × level²."""
    rng = np.random.default_rng(seed)
    folder = data / study / str(seed) / f"session-{session}"
    (folder / "stills").mkdir(parents=True)
    forced = task == "2afc"
    observer = {"guess": 0.5, "down": 3} if forced else {"guess": 0.05, "catch": 10}
    rows, records, tracks = [], [], []
    for index, (name, strongest) in enumerate(conditions):
        span = strongest - 1
        pse = 1 + 0.4 * span
        own = run_staircases(rng, pse, abs(span) / 8, strongest=strongest, reversals=14, **observer)
        rows += [{"condition": name, "kind": "main"} | row for row in own]
        stills = [Still(level=level, file=f"stills/{index}-{level:g}.png") for level in (1.0, pse)]
        for still in stills:
            Image.new("RGB", (64, 36), (90, int(100 * still.level), 160)).save(folder / still.file)
        levels = np.linspace(*sorted([1, strongest]), 101)
        distance = Equivalent(
            name="distance thrown", unit="m", levels=[*levels], values=[*(10 * levels**2)]
        )
        records.append(
            ConditionRecord(
                name=name,
                edit="throw-speed",
                unit="ratio",
                neutral=1,
                range=(1, strongest),
                description="The body and the ball move at another speed.",
                synthetic=True,
                equivalents=[distance],
                stills=stills,
            )
        )
        tracks += [
            TrackRecord(
                condition=name,
                track=track,
                trials=sum(row.get("track") == track for row in own),
                reversals=14,
                ended="reversals" if finished else None,
                at_limit=False,
            )
            for track in ("ascending", "descending")
        ]
    shared = {
        "study": study,
        "participant": participant,
        "session": session,
        "task": task,
        "chance": 0.5 if forced else None,
        "edit": "throw-speed",
        "unit": "ratio",
        "counted": True,
        "simulated": simulated,
    }
    rows = [shared | {"trial": number} | row for number, row in enumerate(rows, 1)]
    (folder / "trials.csv").write_text(trials_text(rows, header=True), encoding="utf-8")
    question = {"question": "Was this throw natural?", "answers": ["natural", "modified"]}
    record = SessionRecord(
        study={"name": study, "task": {"kind": task} | question},
        participant=participant,
        session=session,
        seed=seed,
        simulated=simulated,
        observer="expected" if simulated else None,
        finished=finished,
        started="2026-01-05T10:00:00+00:00",
        display={"kind": "none"},
        versions={"limen": "0.1.0"},
        inputs={},
        conditions=records,
        tracks=tracks,
    )
    (folder / "session.json").write_text(record.model_dump_json(), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def staircases():
    return run_staircases


@pytest.fixture(scope="session")
def record():
    return record_session


@pytest.fixture(scope="session")
def counts():
    """Makes a table of counts, to be fitted with `trials="n"`."""
    return lambda levels, yes, n: pd.DataFrame({"level": levels, "response": yes, "n": n})
