"""A T-shirt and trousers, cut from the base mesh's tights and hung over the body."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...motion import quaternions as quat
from .body import Body
from .cloth import edging, folded, hang, ripples, seam
from .looks import Look
from .sheet import Sheet, ramp

# Onwards, outwards, shade.
_HEM = [(-0.019, -0.0004, 0.84), (-0.016, 0.0016, 1.0), (0.001, 0.0018, 1.0), (0.002, -0.002, 0.7),
        (-0.012, -0.005, 0.35)]  # fmt: skip
_COLLAR = [(-0.008, -0.0004, 0.72), (-0.005, 0.0024, 0.92), (0.008, 0.002, 0.95),
           (0.011, -0.001, 0.85), (0.008, -0.012, 0.45)]  # fmt: skip
_TUCK = 0.03  # how far skin or trousers go on under the shirt


@dataclass(frozen=True, eq=False)
class Clothes:
    body: Body
    look: Look

    def covered(self, points: np.ndarray) -> np.ndarray:
        """How far points of the skin lie inside the collar and the cuffs; negative if bare."""
        return np.minimum(self._below_collar(points), self._above_cuffs(points))

    def skin(self, whole: Sheet) -> Sheet:
        """The head and the arms. The rest is thrown away, so it can never be seen."""
        skin = whole.cut(_TUCK - self.covered(whole.points))
        depth = self.covered(skin.points)
        skin = skin.raised(-0.008 * ramp(depth, 0, _TUCK))
        return skin.shaded(1 - 0.22 * ramp(depth, -0.03, 0.005))

    def shirt(self) -> Sheet:
        body, look = self.body, self.look
        cloth = self._cover.cut(self._cover.points[:, 1] - self._hem + 0.04)
        cloth = cloth.cut(self._above_cuffs(cloth.points) + 0.04).painted(look.shirt)
        shoulder, elbow = body.at("upperarm_l"), body.at("lowerarm_l")
        arm = cloth.shares @ body.following("upperarm", "lowerarm")
        points = cloth.raised(0.004).points
        sides = np.where(points[:, :1] < 0, (-1, 1, 1), 1)

        top = np.array([0, shoulder[1] + 0.02, 0])
        waistband = self._trousers.points[self._trousers.points[:, 1] > self._hem - 0.03]
        over = np.concatenate([cloth.points[arm < 0.25], waistband])
        trunk = hang(points, over, top, (self._hem - 0.02) * quat.Y, 0.009, look.taper)
        hanging = ramp(arm, 0.5, 0.05) * ramp(points[:, 1], shoulder[1] + 0.03, shoulder[1] - 0.1)
        over = cloth.points[(arm > 0.75) & (points[:, 0] > 0)]
        start = shoulder + 0.25 * (elbow - shoulder)
        sleeves = hang(points * sides, over, start, elbow, 0.004, 0.04) * sides
        loose = ramp(arm, 0.5, 0.9) * ramp(self._along_arm(points), 0.15, 0.5)
        points += hanging[:, None] * (trunk - points) + loose[:, None] * (sleeves - points)
        cloth = cloth.moved(cloth.blur(points, 4))

        x, y, z = cloth.points.T
        low = ramp(y, shoulder[1] - 0.08, self._hem + 0.12)
        drape = ripples(np.c_[x + 0.25 * np.sign(x) * -y, y, z], (0.07, 0.5, 0.07), 1)
        bunch = ripples(np.c_[x, y - 0.45 * abs(x), z], (0.3, 0.055, 0.2), 2)
        heights = 0.004 * low * drape * ramp(y, self._hem - 0.06, self._hem + 0.1)
        heights += 0.003 * bunch * np.exp(-(((y - self._hem - 0.11) / 0.07) ** 2))
        heights += 0.002 * ripples(cloth.points, (0.06, 0.12, 0.15), 3) * ramp(arm, 0.05, 0.5)
        cloth = folded(cloth, heights)

        cloth = cloth.cut(cloth.points[:, 1] - self._hem)
        cloth = cloth.cut(self.covered(cloth.points))
        hem, *cuffs, collar = sorted(cloth.loops(), key=lambda loop: cloth.points[loop, 1].mean())
        edges = [edging(cloth, hem, _HEM, 56), edging(cloth, collar, _COLLAR, 40)]
        return Sheet.join([cloth, *edges, *(edging(cloth, cuff, _HEM, 26) for cuff in cuffs)])

    def trousers(self) -> Sheet:
        cloth, (knee, ankle) = self._trousers, (self.body.at(j) for j in ("calf_l", "foot_l"))
        x, y, z = cloth.points.T

        def around(height: float, spread: float) -> np.ndarray:
            return np.exp(-(((y - height) / spread) ** 2))

        creases = ripples(np.c_[x, y + 0.3 * z, z], (0.16, 0.06, 0.16), 4)
        heights = creases * (0.005 * around(ankle[1] + 0.08, 0.08) + 0.003 * around(knee[1], 0.08))
        heights += 0.003 * ripples(cloth.points, (0.08, 0.4, 0.08), 5) * ramp(y, self._hem, 0.6)
        cloth = folded(cloth, heights).shaded(1 + 0.06 * ripples(cloth.points, (0.2, 0.5, 0.2), 6))
        cloth = cloth.shaded(1 - 0.25 * ramp(y, self._hem - 0.04, self._hem))
        cloth = cloth.raised(-0.012 * ramp(y, self._hem - 0.005, self._hem + _TUCK))
        cloth = cloth.cut(self._hem + _TUCK - y)
        # Higher in front, where it rests on the shoe.
        cloth = cloth.cut(cloth.points @ (0, 1, -0.18) - ankle @ (0, 1, -0.18) - 0.002)
        cuffs = sorted(cloth.loops(), key=lambda loop: cloth.points[loop, 1].mean())[:2]
        return Sheet.join([cloth, *(edging(cloth, cuff, _HEM, 22) for cuff in cuffs)])

    @cached_property
    def _hem(self) -> float:
        return self.body.at("thigh_l")[1] + self.look.hem

    @cached_property
    def _cover(self) -> Sheet:
        cover = self.body.tights.divided()
        return replace(cover, shares=cover.blur(cover.shares, 6))

    @cached_property
    def _trousers(self) -> Sheet:
        """Smooth, and too long at both ends."""
        body, cover = self.body, self._cover
        hip, knee, ankle = (body.at(joint) for joint in ("thigh_l", "calf_l", "foot_l"))
        arm = cover.shares @ body.following("upperarm", "lowerarm", "hand", "thumb")
        y, shin = cover.points[:, 1], ankle[1] + 0.05
        cloth = cover.cut(np.minimum.reduce([self._hem + 0.07 - y, y - shin, 0.5 - arm]))
        points = cloth.raised(0.003).points
        x, y, _ = points.T
        crotch = y[abs(x) < 0.005].min()
        sides = np.where(x[:, None] < 0, (-1, 1, 1), 1)

        seat = hang(points, cloth.points, (hip[1] + 0.1) * quat.Y, crotch * quat.Y, 0.003, 0.6)
        # The tights leave the shin at the instep, so their last part is drawn out to the shoe.
        longer = points - np.outer(0.085 * ramp(y, knee[1], shin - 0.1), quat.Y)
        legs = hang(
            longer * sides,
            cloth.points[x > 0],
            hip,
            ankle,
            0.005,
            0.13,
            lambda along: np.interp(along, (0.5, 1), self.look.leg),
        )
        legs[:, 0] = np.maximum(legs[:, 0], 0.004)
        points += ramp(y, crotch, crotch + 0.1)[:, None] * (seat - points)
        points += ramp(y, crotch + 0.03, crotch - 0.1)[:, None] * (legs * sides - points)
        smooth = cloth.blur(points, 2)
        smooth += ramp(abs(y - crotch), 0.15, 0.05)[:, None] * (cloth.blur(points, 10) - smooth)
        # The legs hang from the shins, whatever the feet do.
        shins = np.where(x[:, None] < 0, body.following("calf_r"), body.following("calf_l"))
        shares = cloth.shares + ramp(y, shin + 0.2, shin + 0.1)[:, None] * (shins - cloth.shares)
        return replace(cloth, points=smooth, shares=shares).painted(self.look.trousers)

    def _below_collar(self, points: np.ndarray) -> np.ndarray:
        x, y, z = (points - self.body.at("neck_01")).T
        return 0.87 * (3 * np.minimum(x**2, 0.02) - 0.52 * z - self.look.neckline - y) + ramp(
            y, -0.15, -0.3
        )

    def _along_arm(self, points: np.ndarray) -> np.ndarray:
        """0 at the shoulder, and 1 at the elbow."""
        shoulder = self.body.at("upperarm_l")
        arm = self.body.at("lowerarm_l") - shoulder
        return (np.c_[abs(points[:, 0]), points[:, 1:]] - shoulder) @ arm / (arm @ arm)

    def _above_cuffs(self, points: np.ndarray) -> np.ndarray:
        shoulder, elbow = self.body.at("upperarm_l"), self.body.at("lowerarm_l")
        cuff = (self.look.sleeve - self._along_arm(points)) * np.linalg.norm(elbow - shoulder)
        # The plane of a cuff also passes through the trunk, so it holds only beyond the ribs.
        ribs = shoulder[0] + 0.3 * (shoulder[1] - points[:, 1]) - 0.02
        return np.maximum(cuff, ribs - abs(points[:, 0]))
