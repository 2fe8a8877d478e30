"""A foot's skin, and where its ankle goes as it rolls over the floor without slipping."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_PITCHES = np.radians(np.arange(-50, 100, 0.25))
_MAX_BEND = np.radians(55)  # of the toes; beyond it the foot rolls on over their tips
_LOAD_FALLOFF = 0.0004  # metres from the floor, within which skin bears weight


def toe_bend(pitch: np.ndarray) -> np.ndarray:
    """Return the bend that keeps the toes flat as the heel rises, as far as they can bend."""
    raised = np.maximum(pitch, 0)
    return raised / (1 + (raised / _MAX_BEND) ** 6) ** (1 / 6)


@dataclass(frozen=True, eq=False)
class Sole:
    """A sole seen from the side: each point is `forward + 1j * up`, in metres from the ankle.

    A pitch is the radians by which the heel is raised; below zero, the toes are.
    """

    points: np.ndarray
    on_toes: np.ndarray  # the share by which each point follows the toes' joint
    toe: complex  # that joint

    def posed(self, pitch: np.ndarray, bend: np.ndarray) -> np.ndarray:
        bent = self.on_toes * (self.points - self.toe) * (np.exp(1j * bend)[..., None] - 1)
        return (self.points + bent) * np.exp(-1j * pitch)[..., None]

    def ankle(self, pitch: np.ndarray) -> np.ndarray:
        """Return the ankle's position, relative to the floor under the flat foot's ankle."""
        return np.interp(pitch, _PITCHES, self._rolled)

    def depth(self, pitch: np.ndarray, bend: np.ndarray) -> np.ndarray:
        """Return how far the lowest skin is below the ankle."""
        return -np.imag(self._outline.posed(pitch, bend)).min(axis=-1)

    @cached_property
    def _rolled(self) -> np.ndarray:
        """The ankle's position at each of `_PITCHES`, as the sole rolls without slipping."""
        skin = self.posed(_PITCHES, toe_bend(_PITCHES))
        lowest = np.imag(skin).min(axis=1)
        loads = np.exp((lowest[:, None] - np.imag(skin)) / _LOAD_FALLOFF)
        loads = loads[1:] + loads[:-1]
        steps = -(loads * np.diff(np.real(skin), axis=0)).sum(axis=1) / loads.sum(axis=1)
        forward = np.concatenate([[0], np.cumsum(steps)])
        return forward - np.interp(0, _PITCHES, forward) - 1j * lowest

    @cached_property
    def _outline(self) -> "Sole":
        """The few points that are ever the lowest."""
        pitch = _PITCHES[::20]
        skin = self.posed(pitch, toe_bend(pitch) * np.array([[0], [0.5], [1]]))
        kept = np.unique(np.imag(skin).argmin(axis=-1))
        return Sole(self.points[kept], self.on_toes[kept], self.toe)
