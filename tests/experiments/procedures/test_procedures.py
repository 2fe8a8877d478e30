"""What has to hold for every procedure."""

import json
from itertools import cycle

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limen.analysis import fit
from limen.experiments import StudyError, load_study
from limen.experiments.procedures import PROCEDURES
from limen.experiments.procedures.base import SearchSpace
from limen.runner import run_session

ADAPTIVE = {
    "simple": ("staircase", {}),
    "transformed": ("staircase", {"down": 3, "fast_start": True}),
    "weighted": ("staircase", {"target": 75}),
    "log": ("staircase", {"scale": "log"}),
    "quest+": ("quest+", {"max_trials": 30}),
    "precise": ("quest+", {"scale": "log", "precision": 0.08, "max_trials": 40}),
    "psi": ("psi", {"max_trials": 30}),
}
ALL = ADAPTIVE | {"constant": ("constant", {"repeats": 2})}


def section(name):
    kind, keys = ALL[name]
    lines = (f"{key} = {json.dumps(value)}" for key, value in {"kind": kind, **keys}.items())
    return "\n".join(["[procedure]", *lines])


def run(study, data, observer="expected", **options):
    session = run_session(study, "S01", data=data, observer=observer, seed=1, **options)
    tracks = json.loads((session.folder / "session.json").read_text("utf-8"))["tracks"]
    return session, pd.read_csv(session.folder / "trials.csv"), tracks


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=6)
@given(
    st.lists(st.integers(0, 1), min_size=1),
    st.sampled_from([((1, 2), None), ((0.6, 0.05), None), ((14, 1), 1), ((5, 60), 5)]),
    st.sampled_from([None, 0.5]),
)
def test_any_answers_end_on_levels_that_were_foreseen(name, pattern, scale, chance):
    (kind, keys), (levels, grain) = ALL[name], scale
    procedure = PROCEDURES[kind](**keys).suited_to(SearchSpace(levels, levels[0], chance, grain))
    likely, answers = procedure.likely_levels(levels), cycle(pattern)
    assert min(levels) == min(likely) and max(likely) == max(levels)
    assert not grain or all(level % grain == 0 for level in likely)
    for track in procedure.tracks(levels):
        while not track.ended:
            assert track.remaining > 0 and track.trials < 500 and track.level in likely
            track.record(next(answers))


@pytest.mark.parametrize("name", ALL)
def test_the_recorded_settings_give_the_same_procedure(name):
    (kind, keys), search = ALL[name], SearchSpace((0.5, 3), 0, 0.5, expected=(1.2, 0.2))
    procedure = PROCEDURES[kind](**keys).suited_to(search)
    table = json.loads(json.dumps(procedure.as_table()))
    assert PROCEDURES[table.pop("kind")](**table).suited_to(search) == procedure


@pytest.mark.slow
@pytest.mark.parametrize("name", ADAPTIVE)
@pytest.mark.parametrize("pse", [-5, 9])
def test_one_answer_for_ever_ends_is_flagged_and_gives_no_threshold(
    study_file, tmp_path, name, pse
):
    session, _, tracks = run(study_file(section(name)), tmp_path, f"pse={pse},jnd=0.01")
    assert all(track["ended"] and track["at_limit"] for track in tracks)
    assert fit(session.folder)[0].pse is None


def test_two_tracks_of_five_give_ten_rows_that_start_at_the_start(study_file, tmp_path):
    study = study_file(within="max_trials = 5", levels="[1.0, 0.5]")
    _, rows, tracks = run(study, tmp_path, "pse=0.73,jnd=0.0001")
    assert rows.trial.tolist() == list(range(1, 11))
    firsts = rows.groupby("track")[["level", "outcome"]].first()
    assert firsts.to_dict("split")["data"] == [[1.0, 0], [0.5, 1]]
    assert [track["ended"] for track in tracks] == ["max_trials"] * 2


@pytest.mark.slow
def test_mixed_procedures_each_run_to_their_own_end_and_resume(study_file, tmp_path):
    others = {
        "short": 'procedure = "quest+"\nmax_trials = 2',
        "precise": 'procedure = "psi"\nprecision = 0.06\nmax_trials = 200',
        "listed": 'procedure = "constant"\nrepeats = 1',
    }
    condition = '[[condition]]\nscene = "throw"\nedit = "throw-speed"\nrange = [1, 0.5]'
    more = "\n".join(f'{condition}\nname = "{name}"\n{keys}' for name, keys in others.items())
    study = load_study(study_file(within=f'target = 75\nscale = "log"\nreversals = 4\n{more}'))
    _, rows, tracks = run(study, tmp_path / "whole")
    ends = {track["condition"]: track["ended"] for track in tracks}
    assert ends.items() >= {"faster": "reversals", "short": "max_trials"}.items()
    assert ends["precise"] == "precision"
    assert rows.condition.value_counts()[["short", "listed"]].tolist() == [2, 5]

    def stop(done, _):
        if done == 23:
            raise KeyboardInterrupt

    assert len(run(study, tmp_path / "parts", progress=stop)[1]) == 23
    resumed, columns = run(study, tmp_path / "parts")[1], ["condition", "track", "level", "outcome"]
    assert resumed[columns].equals(rows[columns])


def test_the_usual_steps_and_levels_keep_to_the_grain():
    search = SearchSpace((14, 0), 1000, grain=1)
    assert PROCEDURES["staircase"]().suited_to(search).steps == (3, 1)
    assert PROCEDURES["staircase"](target=75).suited_to(search).steps == (3,)
    assert PROCEDURES["constant"]().suited_to(search).levels == (0, 4, 7, 10, 14)
    assert PROCEDURES["quest+"]().suited_to(search).likely_levels((14, 0)) == list(range(15))


JOINTS = 'edit = "skeleton-lod"\nrange = [14, 0]'
SPEED = 'edit = "throw-speed"\nrange = [1, 2]'
QUEST = 'procedure = "quest+"'


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (f"{JOINTS}\nsteps = [2, 0.5]", "the step 0.5 is not a multiple of 1"),
        (f"{JOINTS}\nsteps = [2]\ntarget = 75", "multiples of 3"),
        (f"{JOINTS}\ntarget = 71", "use `up` and `down` instead"),
        (f'{JOINTS}\nprocedure = "constant"\nlevels = [9, 4.5]', "4.5 is not a multiple of 1"),
        (f"{JOINTS}\n{QUEST}\ncandidates = [9, 4.5]", "4.5 is not a multiple of 1"),
        ('edit = "skeleton-lod"\nrange = [9.5, 0]', "9.5 is not a multiple of 1"),
        (f'{JOINTS}\nscale = "log"', "cannot reach 0"),
        (f'{SPEED}\nscale = "log"\nsteps = [0.1]', "factors above 1"),
        (f"{SPEED}\ntarget = 0.75", "write 75"),
        (f"{SPEED}\ntarget = 10\ndown = 5", "too far from a `target`"),
        (f'edit = "throw-speed"\nrange = [0.8, 2]\n{QUEST}', "Make two conditions"),
        (f"{SPEED}\n{QUEST}\ncandidates = 1000\npses = 1000", "108,000,000 cells.*5,000,000"),
        (f"{SPEED}\n{QUEST}\npses = 10000000000", "a count from 2 to 1000"),
        (f"{SPEED}\n{QUEST}\ncandidates = [1, 2.5]", "2.5 lies outside"),
        (f"{SPEED}\n{QUEST}\ncandidates = [1,5, 1,8]", "one value twice"),
        (f"{SPEED}\n{QUEST}\npses = [1.5]", "two values or more"),
        (f'{SPEED}\n{QUEST}\npses = [1.5, "x"]', "a count, or a list of numbers"),
        (f"{SPEED}\n{QUEST}\njnds = 0.1", "a count, or a list of numbers"),
        (f"{SPEED}\n{QUEST}\njnds = [-0.1]", "above 0"),
        (f"{SPEED}\n{QUEST}\nguesses = [0.5]\nlapses = [0.5]", "add up to 1"),
        (f'{SPEED}\nprocedure = "psi"\nlapses = [0.01, 0.02]', "at most 1"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_fix(tmp_path, lines, message):
    (path := tmp_path / "s.toml").write_text(
        f'name = "s"\n[[condition]]\nname = "c"\nscene = "throw"\n{lines}\n'
    )
    with pytest.raises(StudyError, match=rf"s.toml, line \d+.*{message}"):
        load_study(path)


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"precision": 0.001}, "finer than its PSEs"),
        ({"precision": 0.1, "max_trials": 10}, "never ends it"),
        ({"pses": (30, 40)}, "none of `pses`"),
        ({"guesses": (0.02,)}, "a guess is right 50%"),
    ],
)
def test_doubtful_quest_settings_are_pointed_out(keys, warning):
    search = SearchSpace((1, 2), 1, 0.5)
    assert not PROCEDURES["quest+"]().suited_to(search).warnings((1, 2), 0.5)
    (found,) = PROCEDURES["quest+"](**keys).suited_to(search).warnings((1, 2), 0.5)
    assert warning in found
