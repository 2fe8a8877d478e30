import json

import numpy as np
import pytest

# A person in a T-pose facing +Z, in metres: name, parent, offset. The limbs are the left ones.
TRUNK = [
    ("Hips", None, (0, 0, 0)),
    ("Spine", "Hips", (0, 0.15, 0)),
    ("Chest", "Spine", (0, 0.2, 0)),
    ("Head", "Chest", (0, 0.3, 0)),
]
LIMBS = [
    ("{}Arm", "Chest", (0.18, 0.15, 0)),
    ("{}ForeArm", "{}Arm", (0.3, 0, 0)),
    ("{}Hand", "{}ForeArm", (0.25, 0, 0)),
    ("{}UpLeg", "Hips", (0.09, 0, 0)),
    ("{}Leg", "{}UpLeg", (0, -0.44, 0)),
    ("{}Foot", "{}Leg", (0, -0.42, 0)),
]
PERSON = TRUNK + [
    (name.format(side), parent.format(side), (sign * x, y, z))
    for side, sign in (("Left", 1), ("Right", -1))
    for name, parent, (x, y, z) in LIMBS
]


@pytest.fixture(scope="session")
def person_bvh():
    """Makes the text of a BVH file in which a person glides along +Z, 1 cm a frame, at 50 Hz."""

    def text(metres_per_unit=0.01, z_up=False, hips_height=0.94):
        def vector(x, y, z):
            place = np.divide((x, -z, y) if z_up else (x, y, z), metres_per_unit)
            return " ".join(f"{value:.6f}" for value in place)

        def joint(name, parent, offset):
            turns = "Zrotation Xrotation Yrotation"
            channels = f"3 {turns}" if parent else f"6 Xposition Yposition Zposition {turns}"
            yield from (f"{'JOINT' if parent else 'ROOT'} {name}", "{")
            yield from (f"OFFSET {vector(*offset)}", f"CHANNELS {channels}")
            children = [child for child in PERSON if child[1] == name]
            for child in children:
                yield from joint(*child)
            if not children:
                yield from ("End Site", "{", "OFFSET 0 0 0", "}")
            yield "}"

        rows = [vector(0, hips_height, n / 100) + " 0 0 0" * len(PERSON) for n in range(5)]
        header = ["HIERARCHY", *joint(*PERSON[0]), "MOTION", "Frames: 5", "Frame Time: 0.02"]
        return "\n".join([*header, *rows, ""])

    return text


@pytest.fixture
def saved(tmp_path):
    def save(content, name="clip.bvh"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def recordings(shared_data):
    """Every real BVH file, with what is known about it from other readers."""
    folder = shared_data / "motion"
    files = json.loads((folder / "reference.json").read_text(encoding="utf-8"))["files"]
    known = {folder / name: facts for name, facts in files.items() if facts["format"] == "bvh"}
    assert set(known) == set(folder.glob("*/*.bvh"))
    return known
