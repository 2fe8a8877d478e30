"""Run a study on simulated observers who differ as people do, through limen's own sessions."""

from pathlib import Path

import numpy as np

from limen.experiments import load_study
from limen.runner import run_session

_STUDY = """\
name = "throws"
task = { question = "Was this throw natural or modified?" }
session = { catch_rate = 0.15 }
"""
_CONDITION = """
[[condition]]
name = "{name}"
scene = {{ kind = "throw", style = "{style}" }}
edit = "throw-speed"
range = [1.0, {end}]
expected = {{ pse = {pse:.4f}, jnd = {jnd:.4f}, lapse = 0.02 }}
"""
# The end of the range, and the population's PSE.
CONDITIONS = {
    "overarm faster": (1.8, 1.31),
    "overarm slower": (0.5, 0.82),
    "underarm faster": (1.6, 1.45),
    "underarm slower": (0.5, 0.72),
}


def run_group(folder: Path, people: int, display: str = "none") -> Path:
    """Run one session per person, and return the data folder. Only the first uses `display`."""
    random = np.random.default_rng(7)
    folder.mkdir(parents=True, exist_ok=True)
    for person in range(people):
        text, caution = _STUDY, random.normal(0, 0.18)
        for name, (end, typical) in CONDITIONS.items():
            pse = typical ** np.exp(caution + random.normal(0, 0.1))
            jnd = 0.045 * pse * random.lognormal(0, 0.2)
            text += _CONDITION.format(name=name, style=name.split()[0], end=end, pse=pse, jnd=jnd)
        (path := folder / "throws.toml").write_text(text, "utf-8")
        run_session(
            load_study(path),
            f"S{person + 1:02d}",
            data=folder / "data",
            seed=person,
            observer="expected",
            display="none" if person else display,
        )
    return folder / "data"
