import json

import pytest

from limen.stimuli import inspect_file

pytestmark = pytest.mark.slow


def test_every_real_file_matches_its_reference(shared_data):
    folder = shared_data / "motion"
    for name, facts in json.loads((folder / "reference.json").read_text("utf-8"))["files"].items():
        if not facts.get("frames"):  # its times are not keys: the reader's own tests have it
            assert inspect_file(folder / name)["vertices"] == facts["vertex_count"]
            continue
        found = inspect_file(
            folder / name, frame=facts["frames"][-1], animation=facts.get("animation")
        )
        json.dumps(found, allow_nan=False)
        assert found["format"] == facts["format"], name
        assert (len(found["joints"]), found["frames"]) == (
            facts["joint_count"],
            facts["frame_count"],
        )
        assert found.get("vertices") == facts.get("vertex_count"), name
        assert found["up"] == facts.get("up", "Y").lower(), name
        if unit := facts.get("metres_per_unit"):
            assert found["metres_per_unit"] == pytest.approx(unit, rel=1e-4), name
        for joint, places in facts["positions"].items():
            assert found["positions"][joint] == pytest.approx(places[-1], abs=facts["tolerance"])
