"""`measure_clip`, what it writes, and its command."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx

from limen.stimuli import StimulusError, measure_clip
from limen.stimuli.measures.physical import UNITS
from limen.stimuli.measures.result import Measure
from limen.stimuli.measures.series import write_series

pytestmark = pytest.mark.slow


def test_alone_a_clip_has_its_own_measures(puppet):
    found = measure_clip(puppet())
    assert list(found) == ["foot-skating", "jerk", *UNITS]
    document = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert document["measures"]["foot-skating"] == {"value": 0, "unit": "m/s", "note": ""}


def test_the_table_holds_each_series(puppet, tmp_path):
    found = measure_clip(puppet(shift=lambda t: t * (0.25, 0, 0)), puppet())
    for _ in range(2):  # it replaces its own
        found.write(tmp_path / "new" / "series.csv")
    table = pd.read_csv(tmp_path / "new" / "series.csv")
    path = table[table.measure == "path-deviation"]
    assert path.value.to_numpy() == approx(np.arange(241) / 120 * 0.25, abs=1e-6)
    assert path.time.max() == 2
    assert table[table.measure == "jerk"].value.isna().any()


@pytest.mark.parametrize("suffix", [".png", ".PDF", ".svg"])
def test_plots_replace_only_their_own_kind(tmp_path, suffix):
    jerk = Measure("jerk", "m/s³", 2.0, np.arange(4.0), np.array([1, 2, np.nan, 3]))
    for _ in range(2):
        write_series([jerk], "a$b_$.bvh", out := tmp_path / f"plots{suffix}")
    assert suffix != ".svg" or "a$b_$.bvh" in out.read_text("utf-8")
    assert suffix != ".png" or len(Image.open(out).getcolors(10**5)) > 10
    out.write_text("my figure")
    with pytest.raises(StimulusError, match="not known to be a file of measures"):
        write_series([jerk], "", out)
    assert out.read_text() == "my figure"


def test_nothing_is_written_without_a_series(tmp_path):
    with pytest.raises(StimulusError, match="is defined over time"):
        write_series([Measure("jerk", "m/s³", None)], "still.c3d", tmp_path / "plots.png")
    assert not list(tmp_path.iterdir())


def test_the_command(limen, shared_data):
    first, second = (shared_data / f"motion/c3d/vicon_{n}.c3d" for n in ("movement", "static"))
    document = json.loads(limen("measure", first, "--against", second, "--json").stdout)
    assert document == measure_clip(first, second).to_dict()
    assert "extensions .png" in limen("measure", first, "--out", "a.jpg", status=2).stderr
    assert "needs --natural" in limen("measure", first, "--model", "hmm", status=2).stderr
