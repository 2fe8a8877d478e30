"""Cut a T-shirt and trousers from the base mesh's tights, and drape them over the body."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...motion import quaternions as quat
from .appearance import Appearance
from .body import BaseBody
from .cloth import edging, folded, hang, ripples, seam
from .patch import SurfacePatch, smoothstep

# Onwards, outwards, shade.
_HEM = [(-0.018, -0.002, 0.8), (-0.016, 0.0016, 1.0), (0.001, 0.001, 1.0), (0.002, -0.002, 0.7),
        (-0.012, -0.005, 0.35)]  # fmt: skip
_COLLAR = [(-0.007, -0.002, 0.7), (-0.006, 0.002, 0.92), (0.008, 0.0008, 0.95),
           (0.01, -0.002, 0.85), (0.008, -0.012, 0.45)]  # fmt: skip
_TUCK = 0.03  # how far skin or trousers go on under the shirt


@dataclass(frozen=True, eq=False)
class Clothes:
    body: BaseBody
    look: Appearance

    def skin(self, whole: SurfacePatch) -> SurfacePatch:
        """Keep the skin of the head and arms. The rest is removed, so it cannot show through."""
        skin = whole.cut(_TUCK - self._covered(whole.points))
        depth = self._covered(skin.points)
        skin = skin.raised(-0.008 * smoothstep(depth, 0, _TUCK))
        return skin.shaded(1 - 0.22 * smoothstep(depth, -0.03, 0.005))

    def shirt(self) -> SurfacePatch:
        body, look = self.body, self.look
        cloth = self._cover.cut(self._cover.points[:, 1] - self._hem + 0.04)
        cloth = cloth.cut(self._above_cuffs(cloth.points) + 0.07).painted(look.shirt)
        shoulder, elbow = body.position("upperarm_l"), body.position("lowerarm_l")
        arm = cloth.weights @ body.joint_mask("upperarm", "lowerarm")
        points = cloth.raised(0.003).points
        sides = np.where(points[:, :1] < 0, (-1, 1, 1), 1)

        top, bottom = np.outer((shoulder[1] + 0.02, self._hem - 0.02), quat.Y)
        waistband = self._trousers.points[self._trousers.points[:, 1] > self._hem - 0.03]
        over = np.concatenate([cloth.points[arm < 0.25], waistband])
        trunk = hang(points, over, top, bottom, 0.007, look.taper)
        bridged = hang(points, over, top, bottom, 0.007, look.taper, bridge=True)
        trunk += smoothstep(points[:, 1:2], top[1] - 0.15, top[1] - 0.25) * (bridged - trunk)
        hanging = smoothstep(arm, 0.5, 0.05) * smoothstep(
            points[:, 1], shoulder[1] + 0.03, shoulder[1] - 0.1
        )
        skin = body.skin.points[
            body.skin.weights @ body.joint_mask("upperarm_l", "lowerarm_l") > 0.8
        ]
        over = np.concatenate([cloth.points[(arm > 0.75) & (points[:, 0] > 0)], skin])
        start = shoulder + 0.25 * (elbow - shoulder)
        sleeves = hang(points * sides, over, start, elbow, 0.004, 0.04) * sides
        loose = smoothstep(arm, 0.5, 0.9) * smoothstep(self._along_arm(points), 0.15, 0.5)
        points += hanging[:, None] * (trunk - points) + loose[:, None] * (sleeves - points)
        cloth = cloth.moved(cloth.blur(points, 4))

        x, y, z = cloth.points.T
        # Long folds fall from the chest, and short ones gather under the arms.
        drape = ripples(np.c_[x + 0.12 * y, y, z], (0.085, 0.9, 0.085), 1)
        heights = 0.0045 * drape * smoothstep(y, shoulder[1] - 0.08, self._hem + 0.1)
        gathers = ripples(np.c_[x, y - 1.1 * abs(x), z], (0.4, 0.07, 0.3), 2)
        flanks = smoothstep(abs(x), 0.05, 0.15) * smoothstep(y, shoulder[1], shoulder[1] - 0.1)
        heights += 0.0022 * gathers * flanks * smoothstep(y, self._hem, self._hem + 0.12)
        heights += 0.002 * smoothstep(y, self._hem + 0.1, self._hem)
        cloth = folded(cloth, heights)

        cloth = cloth.cut(cloth.points[:, 1] - self._hem)
        cloth = cloth.cut(self._covered(cloth.points))
        hem, *cuffs, collar = sorted(cloth.loops(), key=lambda loop: cloth.points[loop, 1].mean())
        edges = [edging(cloth, hem, _HEM, 56), edging(cloth, collar, _COLLAR, 40)]
        return SurfacePatch.join(
            [cloth, *edges, *(edging(cloth, cuff, _HEM, 26) for cuff in cuffs)]
        )

    def trousers(self) -> SurfacePatch:
        cloth, (knee, ankle) = self._trousers, (self.body.position(j) for j in ("calf_l", "foot_l"))
        x, y, z = cloth.points.T

        def around(height: float, spread: float) -> np.ndarray:
            return np.exp(-(((y - height) / spread) ** 2))

        creases = ripples(np.c_[x, y + 0.3 * z, z], (0.16, 0.06, 0.16), 4)
        heights = creases * (0.006 * around(ankle[1] + 0.1, 0.08) + 0.004 * around(knee[1], 0.08))
        heights += (
            0.004 * ripples(cloth.points, (0.08, 0.4, 0.08), 5) * smoothstep(y, self._hem, 0.6)
        )
        cloth = folded(cloth, heights).shaded(1 + 0.06 * ripples(cloth.points, (0.2, 0.5, 0.2), 6))
        cloth = cloth.shaded(1 - 0.25 * smoothstep(y, self._hem - 0.04, self._hem))
        cloth = cloth.raised(-0.025 * smoothstep(y, self._hem - 0.003, self._hem + _TUCK))
        cloth = cloth.cut(self._hem + _TUCK - y)
        # Higher in front, where it rests on the shoe.
        cloth = cloth.cut(cloth.points @ (0, 1, -0.18) - ankle @ (0, 1, -0.18) + 0.01)
        cuffs = sorted(cloth.loops(), key=lambda loop: cloth.points[loop, 1].mean())[:2]
        return SurfacePatch.join([cloth, *(edging(cloth, cuff, _HEM, 22) for cuff in cuffs)])

    def seams(self, trousers: SurfacePatch) -> SurfacePatch:
        """Build the seams down the sides of the legs, round the back pockets, and at the fly."""
        hip, knee, ankle = (self.body.position(joint) for joint in ("thigh_l", "calf_l", "foot_l"))
        axis = np.array([ankle, knee, hip])

        def side(p: np.ndarray) -> np.ndarray:
            return p[:, 2] - np.interp(p[:, 1], axis[:, 1], axis[:, 2] - (0, 0.015, 0))

        def outer(p: np.ndarray) -> np.ndarray:
            beyond = abs(p[:, 0]) - np.interp(p[:, 1], axis[:, 1], axis[:, 0])
            return np.minimum(beyond, p[:, 1] - ankle[1] - 0.02)

        def pocket(p: np.ndarray) -> np.ndarray:
            x, y = abs(abs(p[:, 0]) - 0.085), p[:, 1] - self._hem
            return np.maximum(x - 0.055 - 0.08 * y, 0.3 * x - y - 0.085)

        def fly(p: np.ndarray) -> np.ndarray:
            below = np.minimum(p[:, 1] - self._hem + 0.03, 0)
            return np.hypot(p[:, 0], below) - 0.028

        lines = [
            (side, outer),
            (pocket, lambda p: hip[2] - 0.03 - p[:, 2]),
            (fly, lambda p: np.minimum(p[:, 0], p[:, 2] - hip[2])),
            (lambda p: p[:, 0], lambda p: np.ones(len(p))),
        ]
        return SurfacePatch.join([seam(trousers, field, within, 0.82) for field, within in lines])

    @cached_property
    def _hem(self) -> float:
        return self.body.position("thigh_l")[1] + self.look.hem

    @cached_property
    def _cover(self) -> SurfacePatch:
        cover = self.body.tights.subdivided()
        return replace(cover, weights=cover.blur(cover.weights, 6))

    @cached_property
    def _trousers(self) -> SurfacePatch:
        """The trousers before folding and trimming: smooth, and too long at both ends."""
        body, cover = self.body, self._cover
        hip, knee, ankle = (body.position(joint) for joint in ("thigh_l", "calf_l", "foot_l"))
        arm = cover.weights @ body.joint_mask("upperarm", "lowerarm", "hand", "thumb")
        y, shin = cover.points[:, 1], ankle[1] + 0.05
        cloth = cover.cut(np.minimum.reduce([self._hem + 0.07 - y, y - shin, 0.5 - arm]))
        points = cloth.raised(0.003).points
        x, y, _ = points.T
        crotch = y[abs(x) < 0.005].min()
        sides = np.where(x[:, None] < 0, (-1, 1, 1), 1)

        seat = hang(points, cloth.points, (hip[1] + 0.1) * quat.Y, crotch * quat.Y, 0.002, 0.6)
        # The tights leave the shin at the instep, so their last part is drawn out to the shoe.
        longer = points - np.outer(0.11 * smoothstep(y, knee[1], shin - 0.1), quat.Y)
        legs = hang(
            longer * sides,
            cloth.points[x > 0],
            hip,
            ankle,
            0.005,
            0.125,
            lambda along: np.interp(along, (0.5, 1), self.look.leg),
        )
        # The two tubes meet in a fork that hangs a little below the body.
        legs[:, 0] = np.maximum(legs[:, 0], 0.003) * smoothstep(abs(x), 0, 0.008)
        points = seat + smoothstep(y, crotch + 0.14, crotch + 0.02)[:, None] * (legs * sides - seat)
        fork = smoothstep(abs(y - crotch), 0.16, 0.0) * smoothstep(abs(x), 0.1, 0.01)
        points[:, 1] -= 0.025 * fork
        behind = smoothstep(points[:, 2], ankle[2] + 0.02, ankle[2] - 0.04)
        points[:, 2] -= 0.014 * behind * smoothstep(y, shin + 0.2, shin)  # room for the shoe's heel
        smooth = cloth.blur(points, 2)
        smooth += fork[:, None] * (cloth.blur(points, 6) - smooth)
        # The legs hang from the shins, whatever the feet do.
        shins = np.where(x[:, None] < 0, body.joint_mask("calf_r"), body.joint_mask("calf_l"))
        weights = cloth.weights + smoothstep(y, shin + 0.2, shin + 0.1)[:, None] * (
            shins - cloth.weights
        )
        return replace(cloth, points=smooth, weights=weights).painted(self.look.trousers)

    def _covered(self, points: np.ndarray) -> np.ndarray:
        """Return how far skin points lie inside the collar and the cuffs; negative if bare."""
        return np.minimum(self._below_collar(points), self._above_cuffs(points))

    def _below_collar(self, points: np.ndarray) -> np.ndarray:
        x, y, z = (points - self.body.position("neck_01")).T
        depth = 3 * np.minimum(x**2, 0.02) - self.look.neckline[1] * z - self.look.neckline[0] - y
        return 0.87 * depth + smoothstep(y, -0.15, -0.3)

    def _along_arm(self, points: np.ndarray) -> np.ndarray:
        """Return each point's position along the upper arm: 0 at the shoulder, 1 at the elbow."""
        shoulder = self.body.position("upperarm_l")
        arm = self.body.position("lowerarm_l") - shoulder
        return (np.c_[abs(points[:, 0]), points[:, 1:]] - shoulder) @ arm / (arm @ arm)

    def _above_cuffs(self, points: np.ndarray) -> np.ndarray:
        shoulder, elbow = self.body.position("upperarm_l"), self.body.position("lowerarm_l")
        cuff = (self.look.sleeve - self._along_arm(points)) * np.linalg.norm(elbow - shoulder)
        # The plane of a cuff also passes through the trunk, so it holds only beyond the ribs.
        ribs = shoulder[0] + 0.3 * (shoulder[1] - points[:, 1]) - 0.02
        return np.maximum(cuff, ribs - abs(points[:, 0]))
