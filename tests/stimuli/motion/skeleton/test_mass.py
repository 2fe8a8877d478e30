import numpy as np
import pytest

from limen.stimuli import load_clip
from limen.stimuli.motion import quaternions as quat
from limen.stimuli.motion.skeleton.humanoid import find_humanoid
from limen.stimuli.motion.skeleton.mass import masses_of
from limen.stimuli.motion.skeleton.t_pose import t_pose
from limen.stimuli.motion.synthetic.rig import JOINTS, RIG

UNTURNED = np.tile(quat.IDENTITY, (len(RIG.names), 1))
STANCE = RIG.forward(UNTURNED, RIG.offsets)
MASSES = masses_of(find_humanoid(RIG), STANCE)


def test_arms_that_are_lowered_take_their_share_of_the_centre_with_them():
    rotations = UNTURNED.copy()
    for side, sign in (("left", -1), ("right", 1)):
        rotations[JOINTS[f"{side}_shoulder"]] = quat.about(quat.Z, sign * np.pi / 2)
    x, y, _ = MASSES.centre(RIG.forward(rotations, RIG.offsets))
    # De Leva's upper arm, forearm and hand, on the rig's bones.
    arm = 0.0271 * 0.5772 * 0.295 + 0.0162 * (0.295 + 0.4574 * 0.255) + 0.0061 * (0.55 + 0.068)
    assert (x, MASSES.centre(STANCE)[1] - y) == pytest.approx((0, 2 * arm), abs=1e-9)
    assert 0.54 < y / 1.75 < 0.58  # of a man's height


@pytest.mark.parametrize("name", ["blender_walk", "makehuman_tpose", "xsens_yxz", "fair_zup_dab"])
def test_other_skeletons_have_their_centre_just_above_the_hips(shared_data, name):
    clip = load_clip(shared_data / "motion" / "dialects" / f"{name}.bvh")
    body, stance = find_humanoid(clip.skeleton), t_pose(clip)
    offset = masses_of(body, stance).centre(stance) - body.middle("hip", stance.positions)
    assert offset / body.scale == pytest.approx((0, 0.08, 0), abs=0.06)
