from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.clip import Skeleton
from limen.stimuli.motion.loading.load import load_clip
from limen.stimuli.motion.skeleton.humanoid import find_humanoid, humanoid_or_none, with_roles
from limen.stimuli.motion.skeleton.t_pose import t_pose

PARTS = ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
ROLES = ("shoulder", "elbow", "hand", "hip", "knee", "foot")


@pytest.fixture
def person(person_bvh, saved):
    return load_clip(saved(person_bvh()))


def renamed(skeleton, names):
    return replace(skeleton, names=tuple(names.get(name, name) for name in skeleton.names))


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("mixamorig:{side}{part}", "Arm ForeArm Hand UpLeg Leg Foot"),
        ("{part}_{s}", "upperarm lowerarm hand thigh calf foot"),
        ("DEF-{part}.{S}", "upper_arm forearm hand thigh shin foot"),
        ("Bip01 {S} {part}", "UpperArm Forearm Hand Thigh Calf Foot"),
        ("{s}{part}", "Shldr ForeArm Hand Thigh Shin Foot"),
        ("{s}{part}", "humerus radius wrist femur tibia foot"),
        ("Anna_{side}{part}", "Arm ForeArm Hand UpLeg Leg Foot"),
        ("CC_Base_{S}_{part}", "Upperarm Forearm Hand Thigh Calf Foot"),
        ("J_Bip_{S}_{part}", "UpperArm LowerArm Hand UpperLeg LowerLeg Foot"),
        ("{side}{part}", "Shoulder Elbow Wrist Hip Knee Ankle"),
    ],
)
def test_limbs_are_found_under_the_usual_names(pattern, parts, person):
    names = {
        side + ours: pattern.format(side=side, S=side[0], s=side[0].lower(), part=theirs)
        for side in ("Left", "Right")
        for ours, theirs in zip(PARTS, parts.split(), strict=True)
    }
    body = find_humanoid(renamed(person.skeleton, names))
    assert {role: person.skeleton.names[joint] for role, joint in body.joints.items()} == {
        f"{side.lower()}_{role}": side + part
        for side in ("Left", "Right")
        for role, part in zip(ROLES, PARTS, strict=True)
    } | {"hips": "Hips", "chest": "Chest", "head": "Head"}
    assert body.leg_length == pytest.approx(0.86)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"LeftHand": "Bone7", "Head": "Bone3"}, "identifies the head, left_hand"),
        ({"LeftHand": "RightHand", "RightHand": "LeftHand"}, "no bone from the left_elbow"),
    ],
)
def test_skeleton_that_is_not_human_is_refused_with_the_cause(names, message, person):
    with pytest.raises(StimulusError, match=f"dog.bvh: .*{message}"):
        find_humanoid(renamed(person.skeleton, names), "dog.bvh")


def test_t_pose_is_the_same_from_a_rest_pose_with_lowered_arms_that_faces_away(person):
    old = person.skeleton
    offsets = old.offsets.copy()
    for side in ("Left", "Right"):
        offsets[old.names.index(f"{side}ForeArm")] = (0, -0.3, 0)
        offsets[old.names.index(f"{side}Hand")] = (0, -0.25, 0)
    offsets = Rotation.from_euler("y", 180, degrees=True).apply(offsets)
    translations = person.translations.copy()
    translations[:, 1:] = offsets[1:]
    other = replace(
        person, skeleton=Skeleton(old.names, old.parents, offsets), translations=translations
    )
    np.testing.assert_allclose(t_pose(other).positions, person.frames.positions[0], atol=1e-6)


def test_a_manual_map_fills_in_what_names_and_shape_do_not_tell(person):
    skeleton = renamed(person.skeleton, {"LeftHand": "Bone7"})
    assert humanoid_or_none(skeleton) is None
    body = find_humanoid(with_roles(skeleton, {"left_hand": "bone7"}, "a.bvh"))
    assert body.joints == find_humanoid(person.skeleton).joints
    with pytest.raises(StimulusError, match=r"no joint 'Bone8'\. Did you mean 'Bone7'"):
        with_roles(skeleton, {"left_hand": "Bone8"}, "a.bvh")
    with pytest.raises(StimulusError, match="Did you mean 'left_hand'"):
        with_roles(skeleton, {"lefthand": "Bone7"}, "a.bvh")


@pytest.mark.slow
def test_without_names_the_shape_gives_the_same_limbs_or_none(recordings, hero):
    found = 0
    for path in [*recordings, hero]:
        skeleton = load_clip(path).skeleton
        named = find_humanoid(skeleton).joints
        blank = replace(skeleton, names=tuple(map(str, range(len(skeleton.names)))))
        if body := humanoid_or_none(blank):
            found += 1
            assert body.joints == named, path
    assert found >= 20


def test_a_fox_is_no_person(hero):
    assert humanoid_or_none(load_clip(hero.with_name("Fox.glb")).skeleton) is None
