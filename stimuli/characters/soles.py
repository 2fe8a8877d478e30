"""Find the vertices with which a character's feet can touch the floor."""

from functools import lru_cache

import numpy as np

from ..motion.clip import Clip, Pose
from ..motion.feet.soles import Feet, SkinnedPoints
from ..motion.skeleton.humanoid import SIDES, find_humanoid
from .hull import outermost
from .mesh import Character, Mesh


@lru_cache(maxsize=32)
def sole_meshes(character: Character) -> tuple[Mesh, ...]:
    """Return each foot's outermost vertices, left first; none for a figure without feet."""
    hull, body = outermost(character.mesh), find_humanoid(character.skeleton)
    followed = character.joints[hull.bones[:, 0]]
    owns = [np.isin(followed, body.skeleton.branch(body.joints[f"{s}_foot"])) for s in SIDES]
    if character.mesh.glows or not all(own.any() for own in owns):
        return ()
    return tuple(hull.of_vertices(own) for own in owns)


def feet_of(character: Character, clip: Clip, stance: Pose) -> Feet:
    """Return the character's own feet, or default ones if its mesh has none."""
    skins = []
    for mesh in sole_meshes(character):
        bones = np.unique(mesh.bones[mesh.weights > 0])
        weights = (mesh.weights * (mesh.bones == bones[:, None, None])).sum(axis=2)
        skins.append(
            SkinnedPoints.of(mesh.vertices, character.joints[bones], weights, character.bind)
        )
    if not skins:
        return Feet.plain(clip, stance)
    return Feet(find_humanoid(clip.skeleton), stance, tuple(skins))
