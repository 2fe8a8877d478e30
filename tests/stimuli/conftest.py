import base64
import copy
import functools
import io
import json
import operator
import struct

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
SHAPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Gltf(dict):
    """Writes small glTF files. It is their JSON, which a test may change at will."""

    TRIANGLE = ((0, 0, 0), (1, 0, 0), (0, 1, 0))
    ARM = ((0, 1, 0), (0.1, 1.5, 0), (0, 2, 0.1), (0.1, 2.5, 0))
    ARM_WEIGHTS = ((1, 0, 0, 0), (0.5, 0.5, 0, 0), (0, 0.75, 0.25, 0), (0, 0, 1, 0))

    def __init__(self):
        super().__init__(asset={"version": "2.0"})
        self.binary = b""

    def add(self, kind, **item):
        self.setdefault(kind, []).append(item)
        return len(self[kind]) - 1

    def change(self, keys, value):
        """Sets the value at a path of keys; `...` deletes it."""
        holder = functools.reduce(operator.getitem, keys[:-1], self)
        if value is ...:
            del holder[keys[-1]]
        else:
            holder[keys[-1]] = value

    def view(self, data, **more):
        start, self.binary = len(self.binary), self.binary + data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, values, dtype="f4", **more):
        values = np.asarray(values, dtype=f"<{dtype}").reshape(len(values), -1)
        about = {"count": len(values), "type": SHAPES[values.shape[1]], **more}
        view = self.view(values.tobytes())
        return self.add("accessors", bufferView=view, componentType=COMPONENTS[dtype], **about)

    def matrices(self, matrices):
        return self.accessor(np.swapaxes(matrices, 1, 2))

    def mesh(self, vertices=TRIANGLE, attributes=(), **primitive):
        attributes = {"POSITION": self.accessor(vertices), **dict(attributes)}
        return self.add("meshes", primitives=[{"attributes": attributes, **primitive}])

    def texture(self, pixels, kind="PNG", **more):
        data = io.BytesIO()
        Image.fromarray(np.asarray(pixels)).save(data, kind, lossless=True)
        image = self.add("images", bufferView=self.view(data.getvalue()))
        return self.add("textures", source=image, **more)

    def animate(self, node, path, times, values, interpolation="LINEAR", dtype="f4", **more):
        """Adds a channel to the last animation."""
        animation = self.setdefault("animations", [{"channels": [], "samplers": []}])[-1]
        target = {"node": node, "path": path}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        keys = {"input": self.accessor(times), "output": self.accessor(values, dtype, **more)}
        animation["samplers"].append({**keys, "interpolation": interpolation})

    def world(self, node):
        """A node's 4x4 matrix without animation, as the specification has it."""
        own, matrix = self["nodes"][node], np.eye(4)
        turn = Rotation.from_quat(own.get("rotation", (0, 0, 0, 1))).as_matrix()
        matrix[:3] = np.c_[turn * own.get("scale", 1), own.get("translation", (0, 0, 0))]
        matrix = np.reshape(own["matrix"], (4, 4)).T if "matrix" in own else matrix
        above = [n for n, other in enumerate(self["nodes"]) if node in other.get("children", ())]
        return self.world(above[0]) @ matrix if above else matrix

    @classmethod
    def arm(cls, space=None, **armature):
        """Nodes 0 to 2 are joints at heights 1, 1.5 and 2 in node 3, and node 4 has their mesh.

        `space` takes the stored vertices to the armature's space.
        """
        self, space = cls(), np.eye(4) if space is None else space
        tilt = Rotation.from_euler("y", 30, degrees=True).as_quat().tolist()
        self.add("nodes", name="upper", translation=[0, 1, 0], rotation=tilt, children=[1])
        self.add("nodes", name="lower", translation=[0, 0.5, 0], children=[2])
        self.add("nodes", name="hand", translation=[0, 0.5, 0], rotation=tilt)
        self.binds = np.array([np.linalg.inv(self.world(joint)) @ space for joint in range(3)])
        self.stored = np.c_[cls.ARM, np.ones(4)] @ np.linalg.inv(space).T
        self.add("skins", joints=[0, 1, 2], inverseBindMatrices=self.matrices(self.binds))
        attributes = {
            "JOINTS_0": self.accessor([(0, 1, 2, 0)] * 4, "u1"),
            "WEIGHTS_0": self.accessor(cls.ARM_WEIGHTS),
            "NORMAL": self.accessor([space[2, :3] / np.linalg.norm(space[2, :3])] * 4),
        }
        self.mesh(self.stored[:, :3], attributes, indices=self.accessor([0, 1, 2, 2, 1, 3], "u2"))
        self.add("nodes", name="Armature", children=[0, 4], **armature)
        self.add("nodes", name="skin", mesh=0, skin=0)
        self.add("scenes", nodes=[3])
        return self

    def arm_vertices(self):
        """Where the specification puts the arm's vertices, for the nodes as they are now."""
        matrices = np.array([self.world(joint) for joint in range(3)]) @ self.binds
        weights = np.array(self.ARM_WEIGHTS)[:, :3]
        return np.einsum("vj,jab,vb->va", weights, matrices, self.stored)[:, :3]

    def content(self, suffix=".glb"):
        buffer = {"byteLength": len(self.binary)}
        if suffix == ".gltf":
            embedded = base64.b64encode(self.binary).decode()
            buffer["uri"] = f"data:application/octet-stream;base64,{embedded}"
        text = json.dumps({"buffers": [buffer], **self}).encode()
        if suffix == ".gltf":
            return text
        chunks = [(text + b" " * (-len(text) % 4), b"JSON"), (self.binary, b"BIN\0")]
        body = b"".join(struct.pack("<I", len(data)) + kind + data for data, kind in chunks)
        return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body

    def save(self, folder, name="sample.glb"):
        path = folder / name
        path.write_bytes(self.content(path.suffix))
        return path


@pytest.fixture(scope="session")
def gltf():
    return Gltf


@pytest.fixture(scope="session")
def gltf_sample(gltf):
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
