"""The skin of a person's feet, and how it meets the floor."""

from dataclasses import dataclass

import numpy as np

from .. import quaternions as quat
from ..clip import Clip, Pose
from ..skeleton.humanoid import SIDES, Humanoid, find_humanoid
from ..skeleton.t_pose import t_pose

LEVEL = np.array([1.0, 0, 1])  # keeps the horizontal part of a vector

_LOAD_FALLOFF = 0.003  # metres above a sole's lowest point, at which another bears 1/e as much
_PLAIN_SOLE = [(x, 0, z) for x in (-0.03, 0.03) for z in (-0.045, 0.14)]  # an adult's corners


@dataclass(frozen=True, eq=False)
class SkinnedPoints:
    """Points that follow a few joints by linear blend skinning."""

    joints: np.ndarray  # (joints,)
    shares: np.ndarray  # (joints, 4, points): each point in the joint's frame and 1, times a weight

    @classmethod
    def of(
        cls, points: np.ndarray, joints: np.ndarray, weights: np.ndarray, bind: Pose
    ) -> "SkinnedPoints":
        """Bind (points, 3) positions in the pose `bind`, with (joints, points) weights."""
        undo = quat.inverse(bind.rotations[joints, None])
        local = quat.rotate(undo, points - bind.positions[joints, None]).swapaxes(1, 2)
        return cls(joints, np.concatenate([local * weights[:, None], weights[:, None]], axis=1))

    def points(self, frames: Pose) -> np.ndarray:
        """Return the world positions, (frames, points, 3)."""
        turns, places = frames.rotations[:, self.joints], frames.positions[:, self.joints]
        moves = np.concatenate([quat.matrices(turns), places[..., None]], axis=3)
        return np.tensordot(moves, self.shares, axes=((1, 3), (0, 1))).swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Feet:
    """A person's two soles. For a character's, see `characters.soles.feet_of`."""

    body: Humanoid
    stance: Pose  # the T-pose, with the soles on the floor
    skins: tuple[SkinnedPoints, ...]  # left, right

    @classmethod
    def plain(cls, clip: Clip, stance: Pose | None = None) -> "Feet":
        """Make flat, rigid soles, for when there is no mesh."""
        body, stance = find_humanoid(clip.skeleton, clip.name), stance or t_pose(clip)
        skins = []
        for foot in (body.joints[f"{side}_foot"] for side in SIDES):
            corners = stance.positions[foot] * LEVEL + body.scale * np.array(_PLAIN_SOLE)
            skins.append(
                SkinnedPoints.of(corners, np.array([foot]), np.ones((1, len(corners))), stance)
            )
        return cls(body, stance, tuple(skins))

    def touches(self, frames: Pose) -> tuple[np.ndarray, np.ndarray]:
        """Return `touch` for both feet: (2, frames) heights and (2, frames - 1, 3) slips."""
        heights, slips = zip(*(touch(skin.points(frames)) for skin in self.skins), strict=True)
        return np.array(heights), np.array(slips)

    def heights(self, frames: Pose) -> np.ndarray:
        """Return the height of each foot's lowest point, (2, frames)."""
        return np.array([skin.points(frames)[..., 1].min(axis=1) for skin in self.skins])


def touch(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a sole's height at each frame, and its lowest part's horizontal slip to the next.

    That part is followed as skin, not as a place, so a sole that rolls does not slip.
    """
    heights = points[..., 1]
    between = (heights[1:] + heights[:-1]) / 2
    loads = np.exp((between.min(axis=1, keepdims=True) - between) / _LOAD_FALLOFF)
    slips = (loads[:, None] @ np.diff(points, axis=0))[:, 0] / loads.sum(axis=1, keepdims=True)
    return heights.min(axis=1), slips * LEVEL
