"""The path of the pelvis and of each foot through a stride, for legs and feet of any shape.

A planted foot rolls on its own sole, so it cannot slide. All that is left free (the pelvis's rise
and surge, the foot's pitch, its way through the air) is fitted to an adult's usual joint angles.
A phase is the share of the cycle since that leg's heel struck. Legs are modelled as left ones.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares
from scipy.special import comb

from .. import quaternions as quat
from .sole import Sole, toe_bend

USUAL_STRIDE = 1.62  # in lengths of the leg, from hip to ankle
TOE_OUT = np.radians(6)

# Degrees at the usual stride, by per cent of the cycle. The thigh's is from the vertical.
_KNEE = {0: 5, 6: 12, 14: 18, 22: 15, 32: 8, 41: 6, 50: 13, 56: 25, 62: 43, 72: 62, 80: 52,
         88: 24, 96: 6}  # fmt: skip
_THIGH = {0: 23, 10: 21, 20: 12, 30: 1, 40: -9, 52: -17, 62: -8, 70: 8, 80: 22, 88: 26}
# A B-spline's control points, 4% of the cycle apart: degrees by which the heel is up.
_PITCH = np.array([-22, -10, -1, 0, 0, 0, 0, 0, 0, 1.5, 4, 8, 13, 22, 36, 55, 70, 69, 57, 42,
                   26, 10, -4, -16, -23])  # fmt: skip
_FREE = np.flatnonzero(np.abs(_PITCH) > 1)
_DEGREE = 9  # of the swing's curve, whose two outer points at each end join it to the stance
_CLEARANCE = 0.015  # of the leg's length, under a swinging foot
_DROP = 0.013  # of the leg's length: the heel comes down onto the floor, and does not skim it
_MIN_KNEE_BEND = np.radians(5)
_TOEWARDS = np.array([np.sin(TOE_OUT), 0, np.cos(TOE_OUT)])
_PHASES = np.arange(100) / 100
# A corner or a jump in what is fitted would let rounding, and so the processor, choose the walk.
_EASE = 2e-4  # of the leg's length, over which a limit takes hold
_DIFFERENCE_STEP = 1e-5  # for the Jacobian; well below `_EASE`


@dataclass(frozen=True, eq=False)
class Leg:
    thigh: float
    shin: float
    socket: float  # metres from the pelvis's middle to the hip joint
    track: float  # metres from the line of travel to the planted ankle
    sole: Sole

    @property
    def length(self) -> float:
        return self.thigh + self.shin

    def span(self, knee: np.ndarray | float) -> np.ndarray:
        """Return the distance from hip to ankle, with the knee bent by `knee` radians."""
        return np.abs(self.thigh + self.shin * np.exp(1j * knee))


class LegState(NamedTuple):
    """The pelvis and one foot at each phase, for a body that walks in place."""

    pelvis: np.ndarray  # midway between the hip joints
    ankle: np.ndarray
    pitch: np.ndarray
    bend: np.ndarray  # of the toes


@dataclass(frozen=True, eq=False)
class Stride:
    """A gait cycle of one length and duration, fitted to a leg."""

    leg: Leg
    length: float
    seconds: float

    @property
    def vigour(self) -> float:
        """The stride's length relative to the usual one for this leg."""
        return self.length / self.leg.length / USUAL_STRIDE

    @property
    def toe_off(self) -> float:
        """The phase at which the foot leaves the floor: sooner in a longer stride."""
        return 0.61 - 0.1 * max(self.vigour - 1, -0.25)

    def step(self, phases: np.ndarray, leg: Leg) -> LegState:
        """Evaluate the stride. `leg` may differ a little from the fitted one, as its twin does."""
        return self._step(self._fitted, phases % 1, leg)

    def _step(self, free: np.ndarray, phases: np.ndarray, leg: Leg) -> LegState:
        """Evaluate (..., values) parameters `free`, so that the fit can try many at once."""
        rise, surge, landing, pitches, swing = np.split(free, np.cumsum([7, 2, 1, len(_FREE)]), -1)
        waves = np.exp(4j * np.pi * np.arange(1, 4)[:, None] * phases)
        waves = np.stack([np.real(waves), np.imag(waves)], axis=1).reshape(6, -1)
        height = self.leg.length * (1 + rise[..., :1] + rise[..., 1:] @ waves)
        sway = (
            0.021 * self.leg.length * min(self.seconds, 1.6) * np.sin(2 * np.pi * (phases - 0.05))
        )
        pelvis = np.stack(np.broadcast_arrays(sway, height, surge @ waves[:2]), axis=-1)

        controls = np.zeros((*free.shape[:-1], len(_PITCH))) + self._usual_pitches
        controls[..., _FREE] += pitches

        def planted(at: np.ndarray) -> np.ndarray:
            rolled = leg.sole.ankle(controls @ _b_spline(at))[..., None]
            return np.real(rolled) * _TOEWARDS + np.imag(rolled) * quat.Y

        tick, aloft = 1e-3, 1 - self.toe_off
        ends = planted(np.array([self.toe_off, self.toe_off - tick, tick, 0]))
        ends[..., 2:, 2] += self.length
        outer = ends[..., [0, 3], :]
        near = outer + aloft / _DEGREE / tick * (outer - ends[..., 1:3, :])
        near[..., 1, 1] += _DROP * leg.length
        line = np.linspace(0, 1, _DEGREE - 1)[:, None]
        points = near[..., :1, :] * (1 - line) + near[..., 1:, :] * line
        points[..., 1:-1, 1:] += swing.reshape(*swing.shape[:-1], -1, 2)
        points[..., 1:-1, 0] += 0.015 * leg.length  # round the other foot
        points = np.concatenate([outer[..., :1, :], points, outer[..., 1:, :]], axis=-2)
        share = self._swung(phases)
        ankle = np.where(share[:, None] > 0, _bernstein(share) @ points, planted(phases))
        ankle[..., 0] += leg.track
        ankle[..., 2] += self.length * (0.22 + landing - phases)
        pitch = controls @ _b_spline(phases)
        bend = toe_bend(pitch) * np.cos(np.pi / 2 * np.minimum(share / 0.45, 1)) ** 2
        return LegState(pelvis, ankle, pitch, bend)

    def _swung(self, phases: np.ndarray) -> np.ndarray:
        """Return the share of the swing that has passed."""
        return np.clip((phases - self.toe_off) / (1 - self.toe_off), 0, 1)

    @cached_property
    def _usual_pitches(self) -> np.ndarray:
        return np.radians(_PITCH) * np.where(_PITCH < 0, self.vigour, self.vigour**0.6)

    @cached_property
    def _fitted(self) -> np.ndarray:
        """The free parameters that best match the usual joint angles, by least squares."""
        leg, share = self.leg, self._swung(_PHASES)
        swinging = np.interp(_PHASES, (0.45, 0.65, 0.85, 1), (0, 1, 1, 0))
        knee = _usual(_KNEE) * self.vigour ** (1.2 - 0.9 * swinging)
        span = leg.span(np.maximum(knee, 1.2 * _MIN_KNEE_BEND))
        thigh = _usual(_THIGH) * self.vigour ** (1 - 0.4 * swinging)
        aim = thigh + np.angle(leg.thigh + leg.shin * np.exp(-1j * knee))
        socket = quat.rotate(pelvis_turn(_PHASES, self.vigour), leg.socket * quat.X)
        aloft = np.minimum(share / 0.02, 1)  # no jump: the usual toe-off falls on one of the phases

        def residuals(free: np.ndarray) -> np.ndarray:
            step = self._step(free, _PHASES, leg)
            line = (step.ankle - step.pelvis - socket) / leg.length
            reach = np.linalg.norm(line, axis=-1)
            height = step.ankle[..., 1] - leg.sole.depth(step.pitch, step.bend)
            # A foot may be near the floor only where it is near the place that it leaves or takes.
            rolled = np.real(leg.sole.ankle(step.pitch))
            ahead = step.ankle[..., 2] + self.length * _PHASES - rolled
            ahead -= ahead[..., :1]
            away = np.minimum(np.abs(ahead), np.abs(ahead - self.length))
            clearance = _CLEARANCE * leg.length * np.tanh(away / (0.03 * leg.length))
            pitches = np.zeros((*free.shape[:-1], len(_PITCH)))
            pitches[..., _FREE] = free[..., 10 : 10 + len(_FREE)]
            bent = 4 * (reach - span / leg.length) / (0.15 + np.sin(knee))  # roughly in radians
            terms = (
                bent,
                8 * (np.roll(bent, 1, axis=-1) - 2 * bent + np.roll(bent, -1, axis=-1)),
                np.arctan2(line[..., 2], -line[..., 1]) - aim,
                300 * _excess(reach - leg.span(_MIN_KNEE_BEND) / leg.length),
                100 * _excess((clearance - height) / leg.length) * aloft,
                0.7 * pitches,
                2 * np.diff(pitches, 2),
                free[..., 1:9] * (6, 6, 40, 40, 120, 120, 30, 30),
                12 * np.diff(step.ankle[..., 1:], 3, axis=-2).reshape(*free.shape[:-1], -1),
            )
            return np.concatenate(terms, axis=-1)

        def jacobian(free: np.ndarray) -> np.ndarray:
            nudges = _DIFFERENCE_STEP * np.eye(len(free))
            return (residuals(free + nudges) - residuals(free - nudges)).T / (2 * _DIFFERENCE_STEP)

        start = np.zeros(10 + len(_FREE) + 2 * (_DEGREE - 3))
        return least_squares(residuals, start, jacobian, method="lm", ftol=1e-6, max_nfev=60).x  # pyright: ignore[reportArgumentType]


def pelvis_turn(phases: np.ndarray, vigour: float) -> np.ndarray:
    """Return the pelvis's rotation at each phase.

    A hip leads as its heel strikes, and is the higher one as its leg takes the weight.
    """
    angle = 2 * np.pi * phases
    turn = -4.5 * vigour**1.5 * np.cos(angle - 0.3)
    roll = vigour * (3.0 * np.cos(angle - 0.95) + 1.0 * np.cos(3 * (angle - 0.95)))
    return quat.multiply(quat.about(quat.Z, np.radians(roll)), quat.about(quat.Y, np.radians(turn)))


def _excess(share: np.ndarray) -> np.ndarray:
    """Return the part above zero, with its corner rounded (softplus)."""
    return _EASE * np.logaddexp(share / _EASE, 0)


def _usual(degrees: dict[int, int]) -> np.ndarray:
    curve = CubicSpline([*degrees, 100], [*degrees.values(), degrees[0]], bc_type="periodic")
    return np.radians(curve(100 * _PHASES))


def _b_spline(phases: np.ndarray) -> np.ndarray:
    """Return the (control points, phases) basis of a closed cubic B-spline."""
    count = len(_PITCH)
    away = np.abs((phases * count - np.arange(count)[:, None] + count / 2) % count - count / 2)
    return (np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3) / 6


def _bernstein(share: np.ndarray) -> np.ndarray:
    """Return the (shares, control points) basis of a Bézier curve."""
    powers, share = np.arange(_DEGREE + 1), share[:, None]
    return comb(_DEGREE, powers) * share**powers * (1 - share) ** (_DEGREE - powers)
