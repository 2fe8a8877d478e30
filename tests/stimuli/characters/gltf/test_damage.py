"""Damaged glTF files give a message or a valid result, as motion and as characters."""

import copy
import json
import struct
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limen.stimuli.characters.gltf.reader import read_character
from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats.gltf import read_gltf

pytestmark = pytest.mark.slow


def places(value, keys=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*keys, key)
            yield from places(item, (*keys, key))


ODD_VALUES = [None, True, "", "\0", "\ud800", "VEC3", "MAT4", [], [0], [0, 0, 0], {}, 5121, 5126]
ODD_VALUES += [-1, 0.5, 1e-7, 1e-300, 9e8, -9e8, 1e300, 10**30, float("nan"), *range(18)]
ODD_FLOATS = [0, -1, 1e-40, 1e-6, 2, 30, 9e8, -9e8, np.inf]


def damaged(file, random):
    suffix, how = random.choice([".glb", ".gltf"]), random.randrange(5)
    for _ in range(random.randint(1, 3)):
        if how < 3:
            value = copy.copy(random.choice(ODD_VALUES)) if random.random() < 0.9 else ...
            file.change(random.choice(list(places(file))), value)
        elif how == 3:
            at, value = random.randrange(0, len(file.binary), 4), random.choice(ODD_FLOATS)
            file.binary = file.binary[:at] + struct.pack("<f", value) + file.binary[at + 4 :]
    data = bytearray(file.content(suffix))
    if how == 4:
        at = random.randrange(len(data))
        data[at : at + random.choice([0, 1, 1, 1, 4, len(data)])] = random.randbytes(1)
    return bytes(data)


def check_read_or_refused(path):
    with warnings.catch_warnings(action="error"):
        try:
            recording = read_gltf(path)
            clip = recording.clip
            assert np.isfinite(recording.positions(0)).all()
            assert np.isfinite(clip.pose(clip.end).positions).all() and clip.frame_time > 0
            assert np.allclose(np.linalg.norm(clip.rotations, axis=2), 1)
            assert len(set(clip.skeleton.names)) == len(clip.skeleton.names)
            assert all(0 <= p <= n for n, p in enumerate(clip.skeleton.parents[1:]))
            json.dumps([recording.joints, clip.warnings], ensure_ascii=False).encode()
        except StimulusError as error:
            assert str(error).encode().startswith(bytes(path))
        try:
            character = read_character(path)
        except StimulusError as error:
            assert str(error).encode().startswith(bytes(path))
            return
        mesh = character.mesh
        assert np.allclose(mesh.weights.sum(axis=1), 1) and mesh.triangles.max() < len(
            mesh.vertices
        )
        assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1)
        assert np.isfinite(mesh.skinned(character.palette(character.bind))).all()
        assert ((mesh.colours >= 0) & (mesh.colours <= 1)).all()


@settings(max_examples=300)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_copy_is_read_or_refused(gltf_sample, tmp_path_factory, random):
    path = tmp_path_factory.getbasetemp() / "damaged.glb"
    path.write_bytes(damaged(gltf_sample(), random))
    check_read_or_refused(path)
