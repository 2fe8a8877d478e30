from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limen.experiments import StudyError, load_study
from limen.experiments.scheduling.schedule import Schedule

PUSH = (
    'name = "s"\n{above}\n[[condition]]\nname = "c"\nscene = {{ kind = "push"{scene} }}\n{within}\n'
)
CONSTANT = 'procedure = "constant"'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.toml"

    def read(within, above="", scene=""):
        path.write_text(PUSH.format(above=above, within=within, scene=scene))
        return load_study(path)

    return read


def trials(study, seed=0):
    schedule = Schedule(study, seed)
    while trial := schedule.trial:
        yield trial
        schedule.record(0)


@given(st.lists(st.integers(-30, 30), min_size=2, max_size=6, unique=True), st.integers(1, 5))
def test_constant_shows_each_level_equally_often(load, hundredths, repeats):
    levels = [n / 100 for n in hundredths]
    study = load(f'edit = "reaction-delay"\nlevels = {levels}\nrepeats = {repeats}', CONSTANT)
    assert Counter(t.stimulus.level for t in trials(study)) == dict.fromkeys(levels, repeats)
    assert {trial.track for trial in trials(study)} == {None}


def test_constant_is_an_even_shuffle(load):
    study = load('edit = "reaction-delay"\nlevels = [0, 0.1, 0.2]\nrepeats = 1', CONSTANT)
    orders = Counter(tuple(t.stimulus.level for t in trials(study, seed)) for seed in range(600))
    assert len(orders) == 6
    assert np.abs(np.subtract(list(orders.values()), 100)).max() < 30


def test_levels_come_from_the_range_and_the_range_from_the_levels(load):
    (condition,) = load('edit = "reaction-delay"\nrange = [0, -0.3]', CONSTANT).conditions
    assert condition.procedure.levels == (-0.3, -0.225, -0.15, -0.075, 0)
    (condition,) = load('edit = "reaction-delay"\nlevels = [-0.2, 0, -0.1]', CONSTANT).conditions
    assert condition.range == (0, -0.2)


def test_either_side_of_neutral_is_noticed_alike_in_one_condition(load):
    (both,) = load('edit = "reaction-delay"\nrange = [-0.3, 0.3]', CONSTANT).conditions
    shares = [
        both.outcome_probability(both.expected, level, None) for level in (-0.3, -0.15, 0, 0.15)
    ]
    assert shares == pytest.approx([1, 0.5, 0, 0.5], abs=0.001)


def test_force_by_direction_by_edit(load):
    study = load(
        "factors.force = [1, 5]\nfactors.direction = [-90, 0, 90]\nfactors.error = ["
        '{ name = "late", edit = "reaction-delay", range = [0, 0.3] },'
        '{ name = "turned", edit = "reaction-angle", range = [0, 67], reversals = 4 }]'
    )
    assert (len(study.conditions), study.factors) == (12, ["force", "direction", "error"])
    last = study.condition("c, force 5, direction -90, turned")
    assert last.factors == ({"force": 5, "direction": -90, "error": "turned"},)
    assert (last.edit.kind, last.procedure.reversals) == ("reaction-angle", 4)
    assert (last.exemplars[0].settings.force, last.exemplars[0].settings.direction) == (5, -90)


def test_crossing_leaves_out_and_lists_what_the_material_cannot_give(load):
    within = 'edit = "reaction-force"\nrange = [0, 4]\nfactors.force = [1, 3, 5]'
    study = load(within, CONSTANT)
    assert [c.procedure.levels for c in study.conditions] == [(0, 1, 2, 3, 4), (0, 1, 2)]
    assert [c.range for c in load(within).conditions] == [(0, 4), (0, 2)]
    assert "only from -2 to 2, so other levels are left out" in study.left_out[0]
    assert study.left_out[1].startswith("'c, force 5'")


@pytest.mark.parametrize(
    ("within", "above", "message"),
    [
        ('edit = "reaction-force"\nrange = [0, 3]', "", "only from -2 to 2"),
        ('edit = "reaction-force"\nlevels = [0, -3]', CONSTANT, "only from -2 to 2"),
        ('edit = "reaction-delay"\nrange = [0, 0.1]\nlevels = [0.2]', CONSTANT, "0.2 lies outside"),
        ('edit = "reaction-angle"\nlevels = [0,5, 0,7]', CONSTANT, "check the decimal points"),
        ("factors.froce = [1, 2]", "", "Did you mean 'force'?"),
        ('factors = { force = [1], k = [{ name = "a", scene.force = 2 }] }', "", "by the factor"),
        ('factors.k = [{ name = "a" }]\nexemplars.k = [{ name = "b" }]', "", "by a factor too"),
        ("", "procedure.repaets = 3", "no condition's procedure takes 'repaets'"),
        ('edit = "reaction-delay"\nlevels = [0, 0.1]', "", 'use kind = "constant"'),
        ("factors.force = [1, 1]", "", "none twice"),
        ("factors.force = []", "", "at least one value"),
        ("factors.level = [1, 2]", "", "cannot name a column"),
        ("factors.kind2 = [{ range = [0, 1] }]", "", "needs a `name`"),
        ("factors.force = [1]\nexemplars.force = [2]", "", "set by a factor too"),
        (f"factors = {{ a = {[*range(99)]}, b = {[*range(99)]} }}", "", "cross to 9801"),
        ("", 'task = "2afc"', "needs an edit"),
        (
            'edit = "reaction-delay"\nrange = [0, 0.1]',
            'task = "rating"\nprocedure = "staircase"',
            "cannot follow ratings",
        ),
        (
            "",
            'task = { kind = "rating", answers = ["a", "b", "c"], keys = ["x", "y"] }',
            "as many `keys`",
        ),
    ],
)
def test_faults_are_named(load, within, above, message):
    with pytest.raises(StudyError) as fault:
        load(within, above)
    assert message in str(fault.value)


@pytest.mark.parametrize(("levels", "kept"), [([2, 3], []), ([0, 2, 4], []), ([1, 2], [(1,)])])
def test_crossing_keeps_only_listed_levels_and_only_if_one_is_edited(load, levels, kept):
    study = load(f'edit = "reaction-force"\nlevels = {levels}\nfactors.force = [1, 4]', CONSTANT)
    assert [condition.procedure.levels for condition in study.conditions[1:]] == kept


def test_the_strongest_of_two_sides_is_the_further(load):
    (both,) = load('edit = "reaction-delay"\nlevels = [-0.4, 0, 0.05]', CONSTANT).conditions
    assert both.range[1] == -0.4


def test_an_unedited_condition_takes_the_shared_repeats(load):
    assert len(list(trials(load("", "procedure.repeats = 3")))) == 3


def test_one_capture_cannot_stand_for_several_forces(load, pitch):
    source, target = (pitch.with_stem(take).as_posix() for take in ("18_01", "19_01"))
    with pytest.raises(StudyError, match="only labels this capture"):
        load("factors.force = [1, 5]", scene=f', source = "{source}", target = "{target}"')


@pytest.mark.parametrize("seed", range(3))
def test_each_constant_level_meets_every_force_equally_often(load, seed):
    crossed = "exemplars = { force = [1, 2, 3, 4, 5], direction = [-90, -45, 0, 45, 90, 135] }"
    study = load(f'edit = "reaction-delay"\nrange = [0, 0.3]\n{crossed}', CONSTANT)
    factors = study.conditions[0].factors
    shown = [(t.stimulus.level, factors[t.stimulus.exemplar - 1]) for t in trials(study, seed)]
    assert set(Counter((level, own["force"]) for level, own in shown).values()) == {2}
