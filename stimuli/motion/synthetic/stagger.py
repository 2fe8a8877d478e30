"""The built-in reaction to a push. It is synthetic: no recording went into it.

The body faces +Z, and times are seconds from the contact. Until then it is exactly still.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ..clip import Clip
from ..skeleton.humanoid import SIDES
from .action import carried
from .curves import Signal, Tween
from .feet import Foot
from .rig import RIG
from .upper_body import Arm, Attitude, spine_rotations

FRAME_RATE = 60
IMPULSE = 0.16  # seconds for which the hands press
SETTLED = 2.0  # seconds after which it stands as it did before

_START, _END = -0.25, 2.25
_STEP = 0.002  # seconds, of the simulation
_CLOCK = np.arange(0, SETTLED + _STEP / 2, _STEP)
_BALL = np.array([0.125, 0.095])  # of the left foot, (x, z) from under the centre of mass
_FIRST_LIFT = 0.08  # seconds
_AHEAD = 0.19  # seconds of its travel by which a foot lands ahead of the centre of mass
_MIN_STEP = 0.13  # metres
_NARROWING = 0.08  # metres by which the feet may be closer, sideways, than in the stance

Footstep = tuple[float, float, float]  # lift, landing, and metres along the push


def travel(force: float) -> float:
    """Return the metres that a push of this force moves the body."""
    return 0.2 * force


def slack(crouch: np.ndarray) -> np.ndarray:
    """Return the metres by which a moving leg stays short of straight.

    Without them, its knee would lock on a body of other proportions.
    """
    return 0.016 * np.tanh((crouch - crouch[0]) / 0.01)


def stagger(force: float, direction: float, angle: float = 0) -> Clip:
    """Make the reaction to a push from `direction`, falling `angle` off that line.

    Both are degrees, clockwise from above; the direction is from the body's front. The clip has the
    event `contact`.
    """
    heading = 180 - direction - angle
    times = np.arange(round(_START * FRAME_RATE), round(_END * FRAME_RATE) + 1) / FRAME_RATE
    way = np.array([np.sin(np.radians(heading)), np.cos(np.radians(heading))])
    push = np.sin(np.pi * np.minimum(_CLOCK / IMPULSE, 1))
    speed = _speed(push, force)
    place = cumulative_trapezoid(speed, _CLOCK, initial=0)

    turns = _upper_body(times, push, speed, force, way, direction)
    steps = list(_steps(place, speed, way[0]))
    feet = {
        side: _foot(sign, [step for foot, step in steps if foot == side], way).path(times)
        for side, sign in SIDES.items()
    }
    crouch = _signal(0.008 + 0.013 * force * _spring(speed, 1.3, 0.8))(times)
    mass = _signal(place)(times)[:, None] * way
    rotations, translations = carried(turns, feet, mass, crouch, slack(crouch))
    return Clip(
        "synthetic reaction", RIG, rotations, translations, 1 / FRAME_RATE,
        start=_START, events={"contact": 0.0}, synthetic=True,
    )  # fmt: skip


def _speed(push: np.ndarray, force: float) -> np.ndarray:
    """Return the speed of a mass that takes the impulse, and that the legs brake ever harder."""
    kept = np.exp(-((_CLOCK / (0.34 + 0.055 * force)) ** 2) / 2)
    speed = kept * cumulative_trapezoid(push / kept, _CLOCK, initial=0) * _settling()
    return speed * travel(force) / np.trapezoid(speed, _CLOCK)


def _upper_body(
    times: np.ndarray,
    push: np.ndarray,
    speed: np.ndarray,
    force: float,
    way: np.ndarray,
    direction: float,
) -> dict[str, np.ndarray]:
    aside, ahead = way
    jolt = np.gradient(speed)
    # The hands drive the chest ahead of the hips; braking then folds the trunk the other way.
    give = (3 + (3.3 + 0.7 * ahead) * force) * _spring(push, 1.15, 0.5)
    give -= 0.9 * force * _spring(np.maximum(-jolt, 0), 1.2, 0.7)
    # The head is left behind, whips after the chest, and rights itself.
    nod = 0.55 * give - (3 + 3.2 * force) * _spring(jolt, 2.3, 0.4)
    twist = 5 * force * aside * ahead * _spring(push, 0.9, 0.6)
    hunch = 1.3 * force * _spring(speed, 1.0, 0.8)

    def held(degrees: np.ndarray, share: float) -> Attitude:
        lean = degrees * ahead + share * hunch
        return Attitude(_signal(share * twist), _signal(lean), _signal(0.8 * degrees * aside))

    turns = spine_rotations(times, held(0.25 * give, 0.4), held(give, 1), held(nod, 0))
    swing, guard = _spring(push, 0.6, 0.65), _spring(speed, 1.3, 0.7)
    freed = _spring(guard**2, 1.2, 0.7)
    for side, sign in SIDES.items():
        # The arms hang back like pendulums, and spread to balance. One differs from the other.
        # An arm that is under the pushing hands moves less, and gets out later.
        pinned = float(np.clip(-1.4 * sign * np.sin(np.radians(direction)), 0, 1))
        vigour = force * (1 + 0.12 * sign) * (1 - 0.45 * pinned)
        spread = (1 - pinned) * (guard + swing) / 2 + pinned * freed
        back = -(3 + 3 * vigour) * ahead * swing * (1 - 0.6 * pinned)
        arm = Arm(
            out=_signal(8 + (3 + 6.5 * vigour) * spread),
            forward=_signal(back + 2.5 * vigour * guard * (1 - pinned)),
            across=_signal(12 - 5 * force * max(-ahead, 0) * swing),
            elbow=_signal(
                15 + (6 + 8 * force * (1 - 0.15 * sign)) * (guard + pinned * (freed - guard))
            ),
            palm_up=_signal(-8 * force * guard),
            wrist=_signal(4 - 4 * force * spread),
            fingers=_signal(6 + 5 * force * guard),
        )
        turns |= arm.rotations(times, side, turns["chest"])
    return turns


def _steps(place: np.ndarray, speed: np.ndarray, aside: float) -> Iterator[tuple[str, Footstep]]:
    """Yield alternate steps ahead of the falling body, until both feet are where it stops.

    The foot on the side of the fall goes first, and the other never crosses it.
    """
    order = ("left", "right") if aside > 0.2 else ("right", "left")
    stands, lift, end = dict.fromkeys(order, 0.0), _FIRST_LIFT, float(place[-1])
    for number in count():
        side, other = order[number % 2], order[1 - number % 2]
        hurry = float(np.interp(lift + 0.12, _CLOCK, speed))
        landing = lift + float(np.interp(hurry, (0, 0.6, 1.2), (0.42, 0.3, 0.26)))
        goal = float(np.interp(landing, _CLOCK, place + _AHEAD * speed))
        goal = end if end - goal < _MIN_STEP else goal
        if SIDES[side] * aside < 0 and goal > (most := stands[other] + _NARROWING / abs(aside)):
            goal = min(most, end - _MIN_STEP)
        yield side, (lift, landing, goal)
        stands[side] = goal
        if min(stands.values()) == end:
            return
        lift = landing + float(np.interp(hurry, (0.3, 1.2), (0.08, -0.03)))


def _foot(sign: float, steps: list[Footstep], way: np.ndarray) -> Foot:
    """Make a foot that leaves from its toes, and lands on its heel only when going forwards."""
    home, forwards = _BALL * (sign, 1), max(way[1], 0)
    lengths = np.diff([0, *(goal for _, _, goal in steps)])
    heel, toes = [], []
    for (lift, landing, _), length in zip(steps, lengths, strict=True):
        roll, middle = min(length / 0.6, 1), (lift + landing) / 2
        rise = roll * (22 + 16 * forwards)
        heel += [(max(lift - 0.16, 0.02), lift + 0.1, rise)]
        heel += [(middle, landing + 0.16 * (1 - forwards), 0)]
        toes += [(middle - 0.03, landing, 10 * roll * forwards**2), (landing, landing + 0.12, 0)]
    return Foot(
        steps=Tween(home, *((lift, landing, home + goal * way) for lift, landing, goal in steps)),
        turn=Tween(8 * sign),
        heel_up=Tween(0, *heel),
        toes_up=Tween(0, *toes),
        clearance=0.03 + 0.03 * steps[-1][2],
    )


def _spring(drive: np.ndarray, hertz: float, damping: float) -> np.ndarray:
    """Return a damped spring's response to this drive, scaled to a peak of 1."""
    rate = 2 * np.pi * hertz * _CLOCK
    ring = np.exp(-damping * rate) * np.sin(np.sqrt(1 - damping**2) * rate)
    response = np.convolve(drive, ring)[: len(_CLOCK)] * _settling()
    return response / response.max()


def _settling() -> np.ndarray:
    return Tween(1, (SETTLED - 0.7, SETTLED, 0))(_CLOCK)


def _signal(values: np.ndarray) -> Signal:
    return lambda times: np.interp(times, _CLOCK, values)
