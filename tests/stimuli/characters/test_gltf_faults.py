"""Bad glTF files, read both as motion and as characters."""

import copy
import json
import struct
import tracemalloc
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limen.stimuli.characters.gltf import read_character
from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.formats.gltf import read_gltf

GONE = object()
PRIMITIVE = "meshes 0 primitives 0"
SAMPLER = "animations 0 samplers 0"


@pytest.fixture(scope="module")
def sample(gltf):
    """Makes a file with a little of everything."""
    file = gltf.arm(rotation=[0.6, 0, 0, 0.8], scale=[2, 2, 2])
    file.animate(1, "rotation", [0, 0.25, 0.5], [(0, 0, 0, 1), (0, 0, 0.6, 0.8), (0, 0, 0.8, 0.6)])
    file.animate(0, "translation", [0, 0.5], np.eye(6, 3), "CUBICSPLINE")
    file.animate(2, "scale", [0.1], [(1, 1, 1)], "STEP")
    use = {"index": file.texture(np.zeros((2, 2, 4), np.uint8), sampler=file.add("samplers"))}
    file.add("materials", pbrMetallicRoughness={"baseColorTexture": use}, alphaMode="MASK")
    sparse = {
        "count": 2,
        "indices": {"bufferView": file.view(bytes([0, 2])), "componentType": 5121},
        "values": {"bufferView": file.view(np.ones(6, "<f4").tobytes())},
    }
    change = file.add("accessors", componentType=5126, count=4, type="VEC3", sparse=sparse)
    attributes = {
        "TEXCOORD_0": file.accessor(np.eye(4, 2)),
        "COLOR_0": file.accessor(np.ones((4, 4))),
    }
    file.mesh(np.eye(4, 3), attributes, mode=5, material=0, targets=[{"POSITION": change}])
    prop = file.add("nodes", mesh=1, weights=[0.5], matrix=np.diag([2, 1, 1, 1]).ravel().tolist())
    file["nodes"][2]["children"] = [prop]
    return lambda: copy.deepcopy(file)


def change(file, keys, value):
    for key in keys[:-1]:
        file = file[key]
    if value is GONE:
        del file[keys[-1]]
    else:
        file[keys[-1]] = value


def refusal(path):
    tracemalloc.start()
    try:
        with pytest.raises(StimulusError) as caught:
            read_gltf(path), read_character(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert str(caught.value).startswith(str(path))
    return str(caught.value)


def test_the_sample_is_sound(sample, tmp_path):
    path = sample().save(tmp_path)
    assert not read_gltf(path).clip.warnings + read_character(path).warnings


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("asset version", "1.0", "glTF version '1.0', not 2"),
        ("asset minVersion", "2.1", "needs glTF '2.1'"),
        ("asset", GONE, "not a glTF file"),
        ("extensionsRequired", ["KHR_draco_mesh_compression"], "without mesh compression"),
        ("extensionsRequired", ["EXT_meshopt_compression"], "without meshopt"),
        ("extensionsRequired", ["KHR_texture_basisu"], "PNG or JPEG"),
        ("extensionsRequired", ["ACME\x1b"], "cannot read 'ACME\\x1b'"),
        ("scene", 1, "scene: there is no scenes[1]"),
        ("scenes 0 nodes", [], "no nodes to show"),
        ("nodes 5 children", [3], "its own ancestor"),
        ("nodes 0 children", [1, 2], "nodes[2]: it is a child of both"),
        ("nodes 0 children 0", -1, "nodes[0].children[0]: there is no nodes[-1]"),
        ("nodes 0 translation 1", float("nan"), "nodes[0].translation[1]: it should be"),
        ("nodes 0 rotation", [0, 0, 0, 0], "nodes[0].rotation: its length is 0"),
        ("nodes 0 scale", [9e8] * 3, "nodes[0]: its place or scale"),
        ("nodes 5 matrix 3", 5, "column by column"),
        ("nodes 5 translation", [1, 0, 0], "matrix disagrees"),
        ("nodes 5 weights", [1, 1], "1 morph targets, but 2 weights"),
        ("skins 0 joints", [0, 1], "follows joint 2, but its skin has 2"),
        ("skins 0 joints", [0, 1, 2, 3], "there are 3 for 4 joints"),
        ("accessors 0 count", 10**11, "accessors[0]: 100000000000 elements need"),
        ("accessors 0 componentType", 5123, "needs floats"),
        ("accessors 1 componentType", 5120, "needs unsigned integers"),
        ("accessors 2 count", 3, "has 3 elements for 4 vertices"),
        ("accessors 3 type", "VEC2", "needs VEC3, but this is VEC2"),
        ("accessors 4 count", 5, "5 corners make no whole triangles"),
        ("accessors 12 sparse count", 5, "replaces 5 of 4"),
        ("bufferViews 0 byteLength", 10**6, "bufferViews[0]: it ends at byte"),
        ("bufferViews 0 byteStride", 4, "steps by 4"),
        ("buffers", [{"byteLength": 10**10}], "declares 10000000000 bytes"),
        ("buffers", [{"byteLength": 9, "uri": "a.bin"}], "buffers[0]: the file 'a.bin' is missing"),
        ("buffers", [{"byteLength": 9, "uri": "data:;base64,?"}], "not base64"),
        ("images 0 bufferView", 0, "images[0]: it is damaged"),
        ("textures 0 source", GONE, "textures[0]: it has no image"),
        (f"{PRIMITIVE} attributes WEIGHTS_0", GONE, "it has no WEIGHTS_0"),
        (f"{SAMPLER} interpolation", "CUBICSPLINE", "3 keys need 9 values"),
        (f"{SAMPLER} interpolation", "BEZIER", "samplers[0].interpolation"),
        ("animations 0 channels 0 sampler", 3, "has no samplers[3]"),
        ("animations 0 channels 1 target", {"node": 1, "path": "rotation"}, "animated twice"),
    ],
)
def test_a_wrong_value_is_named(sample, tmp_path, place, value, message):
    file = sample()
    change(file, [int(key) if key.isdigit() else key for key in place.split()], value)
    if place.startswith("scenes"):
        del file["skins"], file["nodes"][4]["skin"]
    assert message in refusal(file.save(tmp_path))


@pytest.mark.parametrize(
    ("place", "values", "message"),
    [
        (f"{SAMPLER} input", [0, 2, 1], "backwards at key 2"),
        (f"{SAMPLER} input", [0, 1, 1e8], "lasts 1e+08 seconds"),
        (f"{SAMPLER} output", np.zeros((3, 4)), "key 0 has length 0"),
        (f"{PRIMITIVE} attributes POSITION", np.diag([1, np.nan, 1]), "element 1 holds nan"),
        (f"{PRIMITIVE} attributes WEIGHTS_0", -np.eye(4), "negative weight"),
        (f"{PRIMITIVE} indices", np.uint8([0, 1, 4]), "uses vertex 4, but there are 4"),
        ("skins 0 inverseBindMatrices", np.ones((3, 16)), "last row of matrix 0"),
    ],
)
def test_wrong_data_is_named(sample, tmp_path, place, values, message):
    file = sample()
    accessor = file.accessor(values, "u1" if "indices" in place else "f4")
    change(file, [int(key) if key.isdigit() else key for key in place.split()], accessor)
    assert message in refusal(file.save(tmp_path))


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".glb", lambda data: data[:-9], "cut short"),
        (".glb", lambda data: data[:10], "ends within it"),
        (".glb", lambda data: data[:4] + b"\1" + data[5:], "glTF version 1"),
        (".glb", lambda data: data[:14] + b"\1" + data[15:], "chunk 0: it runs past"),
        (".gltf", lambda data: data[:99], "line 1, column"),
        (".gltf", lambda _: b'{"a":' * 100_000, "nests too deeply"),
        (".gltf", lambda _: b"", "not a glTF file"),
    ],
)
def test_a_broken_container_is_named(sample, tmp_path, suffix, damage, message):
    (path := tmp_path / f"a{suffix}").write_bytes(damage(sample().content(suffix)))
    assert message in refusal(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_json_may_have_been_saved_by_an_editor(sample, tmp_path, encoding):
    text = sample().content(".gltf").decode().replace("upper", "épaule").replace(", ", ",\r\n")
    (path := tmp_path / "a.gltf").write_bytes(text.encode(encoding))
    assert read_gltf(path).joints[0] == "épaule"


@pytest.mark.parametrize(
    ("uri", "name"),
    [("d/my%20%C3%A9.bin", "my é.bin"), ("d\\a b.bin", "a b.bin"), ("./d/5%20.bin", "5%20.bin")],
)
def test_a_buffer_may_lie_below_the_file(sample, tmp_path, uri, name):
    file, data = sample(), tmp_path.resolve() / "d" / name
    data.parent.mkdir()
    data.write_bytes(file.binary + bytes(8))
    file["buffers"] = [{"uri": uri, "byteLength": len(file.binary)}]
    path = file.save(tmp_path, "a.gltf")
    recording = read_gltf(path)
    assert recording.companions == (data,)
    assert recording.clip.files == read_character(path).files == (path, data)
    assert "same export" in recording.clip.warnings[0]


@pytest.mark.parametrize("kind", ["buffers", "images"])
@pytest.mark.parametrize(
    "uri",
    [
        "../a.bin",
        "%2e%2e%2fa.bin",
        "d/../../a.bin",
        "..\\a.bin",
        "{}",
        "file://{}",
        "x-any:a",
        "link",
    ],
)
def test_nothing_outside_the_folder_is_read(sample, tmp_path, kind, uri):
    file, folder, outside = sample(), tmp_path / "inside", tmp_path / "a.bin"
    folder.mkdir()
    outside.write_bytes(file.binary)
    if uri == "link":
        (folder / uri).symlink_to(outside)
    file[kind] = [{"uri": uri.format(outside), "byteLength": len(file.binary)}]
    assert "is outside the file's folder" in refusal(file.save(folder))


def test_declared_counts_take_no_memory(gltf, tmp_path):
    file = gltf()
    zeros = file.add("accessors", componentType=5126, count=10**9, type="VEC3")
    file.add("nodes", mesh=file.mesh(attributes={"POSITION": zeros}))
    assert "more than the file can hold" in refusal(file.save(tmp_path))
    file["accessors"][zeros]["count"] = 30_000
    file["nodes"] *= 900
    assert "more than 4,000,000 vertices" in refusal(file.save(tmp_path))
    file.animate(0, "translation", [0, 9000], np.zeros((2, 3)))
    assert "1080001 frames of 900 nodes" in refusal(file.save(tmp_path))
    file["nodes"] *= 2
    assert "the limit is 1000" in refusal(file.save(tmp_path))


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_huge_image_is_not_decoded(sample, tmp_path, side):
    file = sample()
    view = file["bufferViews"][file["images"][0]["bufferView"]]
    png = file.binary[view["byteOffset"] :][: view["byteLength"]]
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    file["images"][0]["bufferView"] = file.view(png)
    assert "more than 8192 pixels" in refusal(file.save(tmp_path))


def places(value, keys=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*keys, key)
            yield from places(item, (*keys, key))


ODD_VALUES = [
    GONE,
    None,
    True,
    "",
    "\0",
    "\ud800",
    "VEC3",
    "MAT4",
    [],
    [0],
    [0, 0, 0],
    {},
    5121,
    5126,
]
ODD_VALUES += [-1, 0.5, 1e-7, 1e-300, 9e8, -9e8, 1e300, 10**30, float("nan"), *range(18)]
ODD_FLOATS = [0, -1, 1e-40, 1e-6, 2, 30, 9e8, -9e8, np.inf]


def damaged(file, random):
    suffix, how = random.choice([".glb", ".gltf"]), random.randrange(5)
    for _ in range(random.randint(1, 3)):
        if how < 3:
            change(
                file,
                random.choice(list(places(file))),
                copy.copy(random.choice(ODD_VALUES[1:])) if random.random() < 0.9 else GONE,
            )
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
def test_a_damaged_copy_is_read_or_refused(sample, tmp_path_factory, random):
    path = tmp_path_factory.getbasetemp() / "damaged.glb"
    path.write_bytes(damaged(sample(), random))
    check_read_or_refused(path)
