"""Finds a skin's bind pose in the world.

Inverse bind matrices give that pose in the space of the skin's vertices, and glTF does not say how
that space stands in the world. Exporters use the world's, the armature's, the mesh node's or, when
they quantise, one of their own. The choice changes the rest pose only, never an animated vertex.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from ... import quaternions as quat
from .accessors import Accessors
from .nodes import affine, nearest_rotation

_MAX_TILT_COSINE = np.cos(np.radians(60))


def inverse_binds(accessors: Accessors, index: int) -> np.ndarray:
    """Return the 4x4 inverse bind matrix of each of a skin's joints."""
    document, place = accessors.document, f"skins[{index}].inverseBindMatrices"
    skin = document.root.skins[index]
    if skin.inverse_bind_matrices is None:
        return np.tile(np.eye(4), (len(skin.joints), 1, 1))
    stored = accessors.floats(skin.inverse_bind_matrices, place, "MAT4")
    if len(stored) < len(skin.joints):
        raise document.fault(place, f"there are {len(stored)} for {len(skin.joints)} joints")
    matrices = stored[: len(skin.joints)].astype(float).reshape(-1, 4, 4).swapaxes(1, 2)
    wrong = (np.abs(matrices[:, 3] - (0, 0, 0, 1)).max(axis=1) > 1e-3) & matrices.any(axis=(1, 2))
    if wrong.any():
        raise document.fault(place, f"the last row of matrix {wrong.argmax()} is not 0 0 0 1")
    matrices[:, 3] = (0, 0, 0, 1)
    return matrices


def invertible(matrices: np.ndarray) -> np.ndarray:
    sizes = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    return sizes[:, 2] > np.maximum(1e-6 * sizes[:, 0], 1e-9)


def bind_space(placed: np.ndarray, binds: np.ndarray, spaces: list[np.ndarray]) -> np.ndarray:
    """Return the matrix from the space of a skin's vertices to the world.

    `placed` has the joints' world matrices without animation, the top joint first; `spaces` has
    those that an exporter may have used.
    """
    each = placed @ binds
    top, places = each[0], np.linalg.inv(binds)[:, :, 3]
    reach = np.abs(places @ top[:3].T - placed[:, :3, 3]).max()
    twist = np.abs(each[:, :3, :3] - top[:3, :3]).max() / np.abs(top[:3, :3]).max()
    if twist < 1e-3 and reach <= 1e-3 * np.ptp(placed[:, :3, 3], axis=0).max():
        return top  # the nodes stand in the bind pose

    # They hold some other pose. Prefer a space in which the skeleton stands tall, as a person's
    # does when it is bound, and then one that has the same way up as that pose.
    back, fitting = np.linalg.inv(top[:3, :3]), []
    for space in spaces:
        turn, size = space[:3, :3] @ back, np.ptp(places @ space[:3].T, axis=0)
        rigid = np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0
        if rigid and ((tall := size[1] > size.max() / 2) or turn[1, 1] > _MAX_TILT_COSINE):
            fitting.append((tall, round(turn[1, 1], 2), np.trace(turn), space))
    if fitting:
        return max(fitting, key=lambda fit: fit[:3])[3]
    # None fits: take the top joint's, less its lean from the nearest right angles.
    mirror = np.sign(np.linalg.det(top[:3, :3]))
    turn = nearest_rotation(top[:3, :3] * mirror)
    square = Rotation.create_group("O").as_quat()
    nearest = square[np.abs(square @ turn).argmax()]
    axes = quat.matrices(quat.multiply(nearest, quat.inverse(turn))) @ top[:3, :3]
    return affine(axes, placed[0, :3, 3] - axes @ places[0, :3])
