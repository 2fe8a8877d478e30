import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from limen.stimuli import StimulusError, load_clip
from limen.stimuli.measures.physical import UNITS, physical_measures
from limen.stimuli.motion.clip import Clip, Skeleton
from limen.stimuli.motion.skeleton.humanoid import find_humanoid
from limen.stimuli.motion.skeleton.mass import masses_of
from limen.stimuli.motion.synthetic.rig import RIG

G = 9.81
UP = np.array([0, 1.0, 0])
UNTURNED = np.tile([0, 0, 0, 1.0], (len(RIG.names), 1))
STANCE = RIG.forward(UNTURNED, RIG.offsets)
MASSES = masses_of(find_humanoid(RIG), STANCE)
CENTRE = MASSES.centre(STANCE)
ARMS = MASSES.centres(STANCE) - CENTRE
INERTIA = sum(
    share * (np.diag(radii**2) + arm @ arm * np.eye(3) - np.outer(arm, arm))
    for share, radii, arm in zip(MASSES.shares, MASSES.radii, ARMS, strict=True)
)
TOES, SIDE = 0.19, 0.088 + 0.05  # how far the soles reach ahead, and to the left


def statue(path, turns=None, rate=120, seconds=0.6, **options):
    """The measures of a rigid body whose centre of mass leaves its place by `path(times)`."""
    times = np.arange(round(seconds * rate) + 1) / rate
    turn = turns(times) if turns else Rotation.identity(len(times))
    rotations, translations = (np.tile(x, (len(times), 1, 1)) for x in (UNTURNED, RIG.offsets))
    rotations[:, 0] = turn.as_quat()
    translations[:, 0] = CENTRE + path(times[:, None]) + turn.apply(RIG.offsets[0] - CENTRE)
    clip = Clip("statue", RIG, rotations, translations, 1 / rate)
    return {m.name: m for m in physical_measures(clip, stance=STANCE, **options)}


def thrown(gravity):
    return lambda t: 3 * UP + t * (1, 3, -2) - gravity * t**2 / 2 * UP


def tumbling(times):
    """By Euler's equations, with no torque."""

    def change(_, state):
        turn, spin = state[:4], state[4:]
        turning = np.append(turn[3] * spin + np.cross(turn[:3], spin), -turn[:3] @ spin) / 2
        return np.concatenate([turning, np.linalg.solve(INERTIA, np.cross(INERTIA @ spin, spin))])

    states = solve_ivp(change, times[[0, -1]], [0, 0, 0, 1, 4, 3, 2], t_eval=times, rtol=1e-9)
    return Rotation.from_quat(states.y[:4].T)


def test_a_statue_that_stands_needs_nothing():
    found = statue(lambda t: 0 * t * UP)
    assert list(found) == list(UNITS)
    assert found["mass-height"].value == pytest.approx(CENTRE[1])
    for name in ("zmp-outside", "needed-friction", "unexplained-force", "unexplained-moment"):
        assert found[name].value == 0
    for name in ("flight-gravity", "flight-departure", "momentum-drift"):
        assert (found[name].value, found[name].note) == (None, "the body is never in the air")


@pytest.mark.parametrize("rate", [30, 120, 500])
def test_a_thrown_tumbling_statue_obeys_physics(rate):
    found = statue(thrown(G), tumbling, rate)
    assert found["flight-gravity"].value == pytest.approx(G)
    assert found["flight-departure"].value == 0
    assert found["unexplained-force"].value == 0
    # Its angular momentum is near 1 m²/s. What is left falls with the square of the frame time.
    assert found["momentum-drift"].value < 1 / rate**2
    assert found["unexplained-moment"].value < 1 / rate**2
    assert found["zmp-outside"].value is found["needed-friction"].value is None


@settings(max_examples=10)
@given(st.floats(0, 20))
def test_a_wrong_gravity_is_found(gravity):
    found = statue(thrown(gravity))
    assert found["flight-gravity"].value == pytest.approx(gravity, abs=1e-6)
    assert found["unexplained-force"].value == pytest.approx(abs(gravity / G - 1), abs=1e-4)
    # Over a time T, a t² / 2 is a T² / √720 from its best line, in the root mean square.
    expected = abs(gravity - G) * (0.6 + 1 / 120) ** 2 / 720**0.5
    assert found["flight-departure"].value == pytest.approx(expected, rel=0.01, abs=1e-8)


def test_a_spin_that_speeds_up_in_the_air_is_found():
    moments, axes = np.linalg.eigh(INERTIA)
    found = statue(thrown(G), lambda t: Rotation.from_rotvec(np.outer(5 * t**2 / 2, axes[:, 2])))
    torque = 5 * moments[2]
    assert found["unexplained-moment"].value == pytest.approx(torque / G, rel=0.01)
    assert found["momentum-drift"].value == pytest.approx(torque * 0.6 / 12**0.5, rel=0.02)


@settings(max_examples=10)
@given(st.floats(0, 0.9))
def test_a_sideways_acceleration_needs_friction_and_moves_the_zero_moment_point(share):
    found = statue(lambda t: share * G * (t - 0.1) ** 2 / 2 * np.array([1, 0, 0]), seconds=0.2)
    assert found["needed-friction"].value == pytest.approx(share, abs=1e-6)
    assert found["unexplained-force"].value == 0
    # It lies h a / g behind. The soles' edge slants a little, and the filter smears them.
    expected = max(share * CENTRE[1] - SIDE, 0)
    assert found["zmp-outside"].value == pytest.approx(expected, abs=0.015)


def test_a_slippery_floor_leaves_the_force_outside_its_cone():
    found = statue(lambda t: 0.8 * G * t**2 / 2 * np.array([0.6, 0, 0.8]), friction=0.3)
    assert found["unexplained-force"].value == pytest.approx(0.5 / np.hypot(1, 0.3), abs=1e-3)
    with pytest.raises(StimulusError, match="friction"):
        statue(thrown(G), friction=-1)


@pytest.mark.parametrize("beyond", [-0.05, 0.02, 0.3])
def test_a_body_held_out_beyond_its_toes_lacks_that_moment(beyond):
    rotations, translations = (np.tile(x, (40, 1, 1)) for x in (UNTURNED, RIG.offsets))
    above = MASSES.shares[np.isin(MASSES.joints, RIG.branch(1))].sum()
    translations[:, 1, 2] += (TOES + beyond - CENTRE[2]) / above
    clip = Clip("overhang", RIG, rotations, translations, 0.01)
    found = {m.name: m.value for m in physical_measures(clip, stance=STANCE)}
    assert found["zmp-outside"] == pytest.approx(max(beyond, 0), abs=1e-4)
    assert found["unexplained-moment"] == pytest.approx(max(beyond, 0), abs=1e-4)
    assert found["unexplained-force"] == 0


def test_a_body_that_lies_on_the_floor_is_not_in_flight():
    def supine(times):
        return Rotation.from_euler("x", np.full((len(times), 1), -90), degrees=True)

    found = statue(lambda t: 0 * t + (0.1 - CENTRE[1]) * UP, supine)
    assert found["flight-gravity"].value is None
    assert found["unexplained-force"].value == found["unexplained-moment"].value == 0


def test_what_cannot_be_measured_says_why():
    found = statue(lambda t: 0 * t * UP, seconds=0)
    assert found["mass-height"].value == pytest.approx(CENTRE[1])
    assert found["unexplained-force"].note == "the clip is shorter than the filter"
    stick = Clip("stick", Skeleton(("a",), (-1,), UP[None]), UNTURNED[None, :1], UP[None, None], 1)
    notes = [(m.name, m.value, m.note) for m in physical_measures(stick)]
    assert notes == [(name, None, "it needs a human skeleton") for name in UNITS]


@pytest.mark.parametrize("take", ["02_04", "06_15", "02_03", "09_01"])
def test_real_flights_give_g_within_five_percent(shared_data, take):
    clip = load_clip(shared_data / "motion" / "cmu" / f"{take}.bvh")
    found = {m.name: m.value for m in physical_measures(clip)}
    assert found["flight-gravity"] == pytest.approx(G, rel=0.05)
    assert found["flight-departure"] < 0.005


def test_a_real_walk_is_possible_in_any_direction_and_not_at_thrice_its_speed(shared_data):
    walk, turned, hurried = (
        {m.name: m.value for m in physical_measures(clip)}
        for keys in ({}, {"turn": 70, "mirror": True}, {"fps": 360})
        for clip in [load_clip(shared_data / "motion" / "cmu" / "35_01.bvh", **keys)]
    )
    assert (walk["flight-gravity"], walk["unexplained-force"]) == (None, 0)
    for name in ("zmp-outside", "needed-friction", "unexplained-moment"):
        assert turned[name] == pytest.approx(walk[name], rel=0.02)
        assert hurried[name] > 3 * walk[name]
