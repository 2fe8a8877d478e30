"""The `warp` edit, after Witkin and Popović 1995."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..errors import StimulusError
from ..motion.clip import Clip
from ..motion.processing.joint_signals import joint_index, turned_by
from ..motion.skeleton.humanoid import SIDES
from ..scene import Actor, Scene
from .base import EDITS
from .motion import Motion, PoseEdit, added_turns, motion_of, with_motion

_MIN_EASE_FRAMES = 2
_MAX_FLOOR_DEPTH = 0.005  # metres


@EDITS.register("warp")
class PoseWarp(PoseEdit):
    """Eases into an offset of the pose, and out again. A walker does so in every cycle."""

    unit = "degrees"
    neutral = 0.0
    limits = (-120.0, 120.0)
    order = 0.4

    pose: dict[str, tuple[float, float, float]] = Field(default={"chest": (1, 0, 0)}, min_length=1)
    """Each joint's rotation about a T-pose's left, up and ahead. The largest equals the level."""
    at: float | None = Field(None, ge=0)
    """The time of the peak in the file or a walk's cycle, in seconds; by default the middle."""
    ease: float = Field(0.4, ge=0.05, le=60)
    """Seconds that the offset takes to ease in, and again to ease out."""
    stay: float = Field(0, ge=0, le=600)
    """Seconds for which the full offset is held, half of them before `at`."""

    @model_validator(mode="after")
    def _turns(self) -> Self:
        for joint in (joint for joint, turn in self.pose.items() if not any(turn)):
            raise ValueError(f"`pose` does not turn {joint!r}. Give it an axis, as in [1, 0, 0]")
        return self

    def __hash__(self) -> int:
        return hash((frozenset(self.pose.items()), self.at, self.ease, self.stay))

    def change_actor(self, actor: Actor, level: float) -> Actor:
        motion = motion_of(actor)
        (joints, turns), shares = self._offset(motion), self._shares(motion)
        turns = np.radians(level) * shares[:, None, None] * turns
        clip, feet = motion.clip, motion.feet
        # What carries both legs is turned first, so that they can find their feet again.
        carries = np.isin(joints, clip.skeleton.lineage(feet.body.meeting("left_hip", "right_hip")))
        if carries.any():
            clip = turned_by(clip, joints, turns * carries[:, None], feet.stance)
            clip = motion.with_feet_kept(clip)
        clip = turned_by(clip, joints, turns * ~carries[:, None], feet.stance)
        self._check_feet(motion, clip, np.array(joints)[~carries], shares)
        return with_motion(actor, clip)

    def _check_feet(
        self, motion: Motion, new: Clip, joints: np.ndarray, shares: np.ndarray
    ) -> None:
        skeleton, feet = new.skeleton, motion.feet
        for index, side in enumerate(SIDES):
            foot = feet.body.joints[f"{side}_foot"]
            if not np.isin(joints, [*skeleton.lineage(foot), *skeleton.branch(foot)]).any():
                continue
            if shares[motion.contacts[index]].any():
                raise StimulusError(
                    f"the {side} foot is planted during the warp, so that leg cannot be turned. "
                    "Move `at` into its swing, shorten `ease`, or choose other joints."
                )
            lowest, usual = (feet.heights(one.frames)[index].min() for one in (new, motion.clip))
            if lowest < min(usual, 0) - _MAX_FLOOR_DEPTH:
                raise StimulusError(
                    f"the warp puts the {side} foot {-100 * lowest:.0f} cm into the floor. Narrow "
                    "the range, or change `pose`."
                )

    def _offset(self, motion: Motion) -> tuple[list[int], np.ndarray]:
        """Return the joints and their rotation vectors, scaled so that the longest is 1."""
        joints, turns = [joint_index(motion.clip, j) for j in self.pose], [*self.pose.values()]
        if len({*joints}) < len(joints):
            raise StimulusError(f"`pose` names one joint of {motion.clip.name} twice. Remove one.")
        return joints, np.array(turns) / np.linalg.norm(turns, axis=1).max()

    def _peak(self, motion: Motion) -> float:
        """Return the time of the frame that is nearest to `at`."""
        clip, period = motion.clip, motion.period
        start, end = (0, period) if period else (clip.start, clip.end)
        at = (start + end) / 2 if self.at is None else self.at
        if not start - clip.frame_time <= at <= end + clip.frame_time:
            raise StimulusError(
                f"`at` = {at:g} s lies outside {'the cycle' if period else clip.name}, which runs "
                f"from {start:.2f} to {end:.2f} s. Move it."
            )
        return float(clip.times[np.abs(clip.times - at).argmin()])

    def _shares(self, motion: Motion) -> np.ndarray:
        """Return the share of the offset in each frame."""
        clip, period = motion.clip, motion.period
        if period and self.stay + 2 * self.ease > period:
            raise StimulusError(
                f"the warp takes {self.stay + 2 * self.ease:g} s, and the cycle only {period:.2f} "
                "s. Shorten `ease` or `stay`."
            )
        if self.ease < _MIN_EASE_FRAMES * clip.frame_time:
            raise StimulusError(
                f"{clip.name} has too few frames for so quick a warp. Raise `ease` to "
                f"{_MIN_EASE_FRAMES * clip.frame_time + 0.005:.2f} s or more."
            )
        since = clip.times - self._peak(motion)
        since = (since + period / 2) % period - period / 2 if period else since
        gone = np.clip((np.abs(since) - self.stay / 2) / self.ease, 0, 1)
        return 1 - gone * gone * (3 - 2 * gone)

    def still(self, scene: Scene) -> Scene:
        actor = scene.actors[0]
        playback = replace(actor.playback, anchor=self._peak(motion_of(actor)))
        return scene.with_actor(replace(actor, playback=playback))

    def read_back(self, scene: Scene, reference: Scene) -> dict[str, float]:
        """Measure each joint's peak rotation from the reference, over its share of the level."""
        joints, axes = self._offset(motion_of(reference.actors[0]))
        turns = added_turns(scene.actors[0], reference.actors[0], joints)
        peaks = turns[np.linalg.norm(turns, axis=2).argmax(axis=0), np.arange(len(joints))]
        levels = np.degrees((peaks * axes).sum(axis=1) / (axes**2).sum(axis=1))
        names = []
        for joint, share in zip(self.pose, np.linalg.norm(axes, axis=1), strict=True):
            divided = f" divided by its share ({share:.3g})" if share < 0.9995 else ""
            names.append(f"peak at the {joint}{divided}")
        return dict(zip(names, levels.tolist(), strict=True))
