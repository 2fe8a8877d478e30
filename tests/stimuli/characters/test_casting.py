import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from limen.analysis import fit
from limen.runner import run_session
from limen.stimuli import StimulusError, load_clip
from limen.stimuli.characters.casting import CharacterSettings
from limen.stimuli.motion.synthetic.throws import synthetic_throw
from limen.stimuli.scenes import ball
from limen.stimuli.scenes.throw import Throw

pytestmark = pytest.mark.slow

PEOPLE = [pytest.param(name, marks=pytest.mark.download) for name in ("man", "woman")]


@pytest.fixture(params=[*PEOPLE, "hero"])
def model(request):
    if request.param == "hero":
        return str(request.getfixturevalue("hero"))
    request.getfixturevalue("people")
    return request.param


@pytest.mark.parametrize("mirror", [False, True])
def test_the_ball_lies_in_the_hand(pitch, model, mirror):
    scene = Throw(clip={"file": pitch, "mirror": mirror}, character=model).build()
    mesh, palette = scene.meshes(-0.3)[0]
    tracks = scene.tracks(-0.3)
    centre, wrist = (
        tracks["ball", "ball"],
        tracks["thrower", f"{'left' if mirror else 'right'}_hand"],
    )
    assert np.linalg.norm(centre - wrist) < 0.15
    gap = KDTree(mesh.skinned(palette)).query(centre)[0] - ball.RADIUS
    assert -0.012 < gap < 0.006


@pytest.mark.usefixtures("renderer")
def test_the_throw_study_runs_with_the_real_pitch(study_file, pitch, model, tmp_path):
    scene = (
        f'{{ kind = "throw", clip = {json.dumps(str(pitch))}, character = {json.dumps(model)} }}'
    )
    path = study_file("[display]\nsize = [160, 90]", scene=scene, levels="[1, 1.5]")
    session = run_session(
        path, "S", data=tmp_path, seed=1, observer="expected", display="offscreen"
    )
    assert fit(session.folder)[0].pse == pytest.approx(1.25, abs=0.06)
    inputs = json.loads((session.folder / "session.json").read_text("utf-8"))["inputs"]
    assert len(inputs) == 1 + model.endswith(".glb")


def test_colours_are_set_by_part_and_keep_their_shading():
    clip = synthetic_throw("overarm", "right")
    plain = CharacterSettings().cast(clip).character.mesh
    mesh = CharacterSettings(colours={"Legs": "#0000ff"}).cast(clip).character.mesh
    heights = mesh.vertices[:, 1]
    legs, above = (heights > 0.2) & (heights < 0.7), heights > 1.1
    assert not mesh.colours[legs, :2].any()
    assert len(np.unique(mesh.colours[legs, 2].round(3))) == 2  # the wood, and the darker knees
    assert np.array_equal(mesh.colours[above], plain.colours[above])
    with pytest.raises(StimulusError, match="no part 'shirt'"):
        CharacterSettings(colours={"shirt": "red"}).cast(clip)


def test_a_point_light_person_has_13_lights():
    character = (
        CharacterSettings(model="Point Light").cast(synthetic_throw("overarm", "left")).character
    )
    assert len(character.joints) == 13


@pytest.mark.parametrize(
    ("clip", "model", "message"),
    [
        ("c3d/vicon_static.c3d", "mannequin", "holds markers"),
        ("gltf/Fox.glb", "mannequin", r"Fox\.glb: the skeleton is not recognised"),
        ("cmu/02_01.bvh", "gltf/Fox.glb", r"Fox\.glb: .* joints = "),
        ("cmu/02_01.bvh", "cmu/02_01.bvh", "Export > glTF"),
    ],
)
def test_what_cannot_be_cast_is_refused_with_the_fix(shared_data, clip, model, message):
    folder = shared_data / "motion"
    with pytest.raises(StimulusError, match=message):
        CharacterSettings(model=folder / model if "." in model else model).cast(
            load_clip(folder / clip)
        )
