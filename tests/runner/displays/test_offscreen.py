import pytest

from benchmarks.flat_memory import samples
from limen.experiments import load_study
from limen.experiments.trials.trial import Stimulus
from limen.runner.displays.headless import Offscreen

pytestmark = [pytest.mark.usefixtures("renderer"), pytest.mark.slow]


def test_sizes_are_those_of_the_panel_and_no_times_are_made_up():
    stimulus = Stimulus(load_study("demo").conditions[0], 1, 1.2)
    small, large = (Offscreen((16 * n, 9 * n)).present([stimulus], "") for n in (5, 10))
    assert large.height_px == pytest.approx(2 * small.height_px, abs=0.15)
    assert large.distance_m == small.distance_m > 2
    assert (large.onset, large.flips, large.height_deg) == (None, (), None)


def test_trials_leave_no_objects_behind(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'name = "flat"\n[[condition]]\nname = "walk"\nscene = "walk"\n'
        'edit = "lod"\nrange = [0.1, 0.02]'
    )
    early, late = samples([load_study(path)], 40, (96, 64), 2)
    assert late.gl_objects <= early.gl_objects
    assert late.python_objects - early.python_objects < 20  # fewer than one a trial
