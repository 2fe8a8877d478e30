"""The synthetic push, fitted to the two characters that play it."""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ...characters.casting import Cast, CharacterSettings
from ...characters.mesh import Character
from ...motion import quaternions as quat
from ...motion.clip import Clip
from ...motion.playback import Playback
from ...motion.processing.transforms import turned
from ...motion.skeleton.humanoid import find_humanoid
from ...motion.synthetic.curves import Tween
from ...motion.synthetic.rig import JOINTS, RIG
from ...motion.synthetic.shove import FURTHEST_BACK, Aim, shove
from ...motion.synthetic.stagger import IMPULSE, SETTLED, stagger, travel
from ...scene import Actor
from .hand_contact import depths, with_hands_back, yielding
from .sources import MAX_ANGLE, SOURCE, TARGET, Keyed, PushMaterial, cast_solid, stance_of, worn

_OTHER_PHASE = 11.3  # seconds


class BuiltIn(PushMaterial):
    forces = (1.0, 5.0)
    furthest = SETTLED

    def __init__(self, force: float, direction: float, *roles: tuple[Cast, Character]) -> None:
        self.force, self.direction = force, direction
        self._casts, self.characters = zip(*roles, strict=True)
        source, target = self._casts
        self.source = self._source()
        self.files = (*source.character.files, *target.character.files)
        self.notes = (
            f"synthetic push of force {force:g}, from {direction:g}°",
            f"source: {source.description}; target: {target.description}",
        )

    def target(self, force: float, angle: float) -> Actor:
        cast = self._casts[1]
        clip = worn(cast, stagger(force, self.direction, angle))
        clip = turned(clip if cast.fitted else _from_stand(clip, cast.clip), self.direction - 180)
        return Actor(TARGET, cast.character, Playback(clip, stance=stance_of(cast), restless=True))

    def _source(self) -> Actor:
        cast, other = self._casts
        size, body = _size(cast), find_humanoid(other.clip.skeleton)
        x, y, _ = stance_of(other).positions[body.joints["left_shoulder"]] / size
        aim = Aim(y, x / RIG.rest[JOINTS["left_shoulder"], 0], self.direction)
        clip = worn(cast, shove(self.force, aim))
        target = self.unedited

        def placed(back: float) -> Actor:
            moved = clip.moved(shift=-back * quat.Z)
            playback = Playback(moved, stance=stance_of(cast), restless=True, phase=_OTHER_PHASE)
            return Actor(SOURCE, cast.character, playback)

        # It stands where its hands reach the skin, and they stay there while they press.
        source = placed(depths(placed(0), target, np.zeros(1)).mean())
        times = clip.times
        pressing = (times > -1e-6) & (times < IMPULSE / 2)
        back = [
            np.interp(times, times[pressing], d) for d in depths(source, target, times[pressing])
        ]
        held = Tween(0, (-0.35, 0, 1), (IMPULSE / 2, 0.45, 0))(times)
        return yielding(with_hands_back(source, held * back), target)

    def envelope(self) -> np.ndarray:
        source, target = map(_size, self._casts)
        angles = np.radians(np.linspace(-MAX_ANGLE, MAX_ANGLE, 13))
        ways = target * quat.rotate(quat.about(quat.Y, angles), quat.Z)
        behind = -(source * (FURTHEST_BACK + 0.25) + 0.25 * target) * quat.Z
        tops = [
            *(ways * (travel(5) + 0.1) + 1.78 * target * quat.Y),
            behind + 1.78 * source * quat.Y,
        ]
        return np.array([*(ways * (travel(5) + 0.25)), ways[6] * (travel(5) + 0.5), behind, *tops])


def built_in(
    force: float, direction: float, source: CharacterSettings, target: CharacterSettings
) -> BuiltIn:
    return _built_in(force, direction, Keyed(source, repr(source)), Keyed(target, repr(target)))


@lru_cache(maxsize=64)  # conditions that differ only in whom they show share their motion
def _built_in(force: float, direction: float, *characters: Keyed[CharacterSettings]) -> BuiltIn:
    return BuiltIn(force, direction, *map(_cast, characters))


@lru_cache(maxsize=8)
def _cast(character: Keyed[CharacterSettings]) -> tuple[Cast, Character]:
    return cast_solid(character.settings, _standing())


@cache
def _standing() -> Clip:
    return stagger(1, 0).between(-0.25, 0)


def _size(cast: Cast) -> float:
    return find_humanoid(cast.clip.skeleton).scale


def _from_stand(clip: Clip, stand: Clip) -> Clip:
    """Hold the standing pose until the contact.

    Retargeting looks ahead by a millimetre or two, which would hint at the reaction to come.
    """
    contact = round(-clip.start / clip.frame_time)
    frames = np.maximum(np.arange(len(clip.rotations)), contact)
    gap = quat.multiply(stand.rotations[0], quat.inverse(clip.rotations[contact]))
    shift = stand.translations[0] - clip.translations[contact]
    rotations = quat.multiply(gap, clip.rotations[frames])
    return replace(clip, rotations=rotations, translations=clip.translations[frames] + shift)
