"""The Bayesian fit, beside psignifit."""

import json
import warnings
from functools import partial

import numpy as np

from .data import real_data
from .kinds import Agreement, Job, Row

# Every real data set with a one-sided curve. The first is psignifit's quickest, to warm it up.
_DATA_SETS = (
    "psignifit_demo_2afc",
    "mpdir_staircase_3down1up",
    "white2019_weighted_staircases",
    "yssaad2006_letters_4afc",
    "chen2018_ternus",
    "dallmann2015_vibro",
    "linares2006_asynchrony",
    "sun2008_vernier",
)
_CSV = {"delimiter": ",", "names": True, "dtype": None, "encoding": "utf-8", "deletechars": ""}


def _data_sets(quick: bool) -> tuple[str, ...]:
    real_data("responses")
    return _DATA_SETS[:1] if quick else _DATA_SETS


def _first_group(name: str) -> tuple[np.ndarray, float]:
    """Rows of a level, its 1s and its trials; and the guess rate."""
    folder = real_data("responses")
    about = json.loads((folder / "reference.json").read_text("utf-8"))["datasets"][name]
    key = next(group["key"] for group in about["groups"] if "psignifit" in group)
    named, rows = about["columns"], np.genfromtxt(folder / about["file"], **_CSV)
    for column, value in key.items():
        rows = rows[rows[column] == value]
    levels, index = np.unique(rows[named["level"]], return_inverse=True)
    yes = np.bincount(index, rows[named.get("response") or named["n_yes"]])
    trials = np.bincount(index, rows[named["n_total"]] if "n_total" in named else None)
    levels = np.log10(levels) if about["level_transform"] == "log10" else levels
    return np.column_stack([levels, yes, trials]), about["guess_rate"]


def _bayes(overdispersion: bool, name: str, quick: bool) -> Job:
    import pandas as pd

    from limen.analysis import fit
    from limen.analysis.psychometric.priors import _flat_width

    table, guess = _first_group(name)
    frame = pd.DataFrame(table, columns=["level", "yes", "trials"])
    model = {"priors": "psignifit", "guess": guess or "free", "overdispersion": overdispersion}

    def job() -> list[list[float]]:
        _flat_width.cache_clear()  # it depends on the levels, so new data would not find it
        (found,) = fit(frame, response="yes", trials="trials", **model)
        return [[getattr(found, name), *found.interval[name]] for name in ("pse", "width")]

    return job


def _psignifit(overdispersion: bool, name: str, quick: bool) -> Job:
    from psignifit import psignifit
    from scipy.integrate import cumulative_trapezoid

    table, guess = _first_group(name)
    task = f"{round(1 / guess)}AFC" if guess else "yes/no"
    fixed = None if overdispersion else {"eta": 0.0}

    def job() -> list[list[float]]:
        with warnings.catch_warnings(action="ignore"):
            found = psignifit(table, experiment_type=task, fixed_parameters=fixed)
        figures = []
        for name in ("threshold", "width"):  # the intervals that it prints lie half a step low
            grid = found.parameter_values[name]
            below = cumulative_trapezoid(found.marginal_posterior_values[name], grid, initial=0)
            ends = np.interp([0.025, 0.975], below / below[-1], grid)
            figures.append([found.parameter_estimate_MAP[name], *ends])
        return figures

    return job


def _same_figures(ours: list, theirs: list) -> Agreement:
    """The threshold, the width, and the ends of their intervals."""
    errors = np.abs(np.subtract(ours, theirs)) / np.diff(theirs)[:, 1:]
    return Agreement.within(errors.max(), 0.06, "intervals")


ROWS = [
    Row(
        name="fit",
        work="the Bayesian fit",
        peer="psignifit",
        ours=partial(_bayes, True),
        theirs=partial(_psignifit, True),
        agree=_same_figures,
        target=5,
        median_target=15,
        most_megabytes=200,
        cases=_data_sets,
        repeats=(9, 1),
    ),
    Row(
        name="fit-binomial",
        work="the same without overdispersion",
        peer="psignifit",
        ours=partial(_bayes, False),
        theirs=partial(_psignifit, False),
        agree=_same_figures,
        target=50,
        cases=_data_sets,
        repeats=(9, 3),
    ),
]
