"""Compares the group statistics with R's, on the published data in ../shared/data/responses.

python -m benchmarks.group_references
"""

import numpy as np
import pandas as pd

from limen.analysis import analyse
from tests.helpers.r_results import RESPONSES, r_results

PLAIN = {"guess": 0, "lapse": 0, "overdispersion": False}  # the model of glmer; the last is quicker


def against_lme4(name: str, which: int) -> dict[str, float | bool]:
    """The worst gap of a fixed effect in lme4's standard errors, and of those errors as a share."""
    wanted, table = r_results(name)["lme4"][which], pd.read_csv(RESPONSES / f"{name}.csv")
    if name == "chen2018_ternus":
        table["z"] = (table["soa"] - 140) / 100
        level, factor, columns = "z", "mIntv", {"response": "resp", "participant": "sub"}
    else:
        level, factor = "speed", "vibration"
        columns = {"response": "faster", "trials": "n", "participant": "subject"}
    random = "intercepts" if "(1 |" in wanted["formula"] else "slopes"
    result = analyse(table, level=level, by=factor, random=random, **columns, **PLAIN)
    terms = result.coefficients["term"].str.replace(" = ", "").str.replace(" × ", ":")
    found = result.coefficients.set_index(terms.str.replace("^x", level, regex=True))
    fixed, errors = pd.Series(wanted["fixed"]), pd.Series(wanted["se"])
    (model,) = result.models.to_dict("records")
    spreads = [model["sd_intercept"], model["sd_slope"]]
    return {
        "effects": np.abs((found["estimate"] - fixed) / errors).max(skipna=False),
        "errors": np.abs(found["se"] / errors - 1).max(skipna=False),
        "spreads": max(
            abs(a - b) for a, b in zip(wanted["random_sd"].values(), spreads, strict=False)
        ),
        "log_likelihood": abs(model["log_likelihood"] - wanted["loglik"]),
        "singular_agrees": model["singular"] == wanted["singular"],
    }


def against_glm_scales() -> tuple[float, float]:
    """The worst gaps in a scale value and in its standard error, in JOD, over all six scales."""
    name = "pwcmp_tone_mapping_pairs"
    options = {"pair": "condition_A,condition_B", "response": "is_A_selected"}
    scales = pd.concat(
        analyse(RESPONSES / f"{name}.csv", by=by, **options).scales for by in (None, "scene")
    ).set_index(["scale", "condition"])
    gaps = [
        scales.loc[
            (f"scene = {group['key']['scene']}" if group["key"] else "", item), ["jod", "se"]
        ]
        - [value, group["se_jod"][item]]
        for group in r_results(name)["groups"]
        for item, value in group["jod"].items()
    ]
    worst = np.abs(np.array(gaps, float)).max(0)
    return worst[0], worst[1]


if __name__ == "__main__":
    for name in ("chen2018_ternus", "dallmann2015_vibro"):
        for which, model in enumerate(r_results(name)["lme4"]):
            gaps = against_lme4(name, which)
            print(name, model["formula"], *(f"\n  {key}: {x:.2g}" for key, x in gaps.items()))
    print(
        "Thurstone scales: values within {:.1g} JOD, errors within {:.1g}".format(
            *against_glm_scales()
        )
    )
    chen = {"level": "soa", "response": "resp", "by": "sub,mIntv", "method": "ml"}
    for label, key, measure, rates in (
        ("No lapses", "probit_location_summary", "pse", {"guess": 0, "lapse": 0}),
        ("The authors' model", "published", "level_50", {"guess": "free:0.3", "lapse": "free:0.3"}),
    ):
        result = analyse(RESPONSES / "chen2018_ternus.csv", **chen, **rates)
        wanted = r_results("chen2018_ternus")[key]
        means = result.means[result.means.measure == measure]["mean"].round(2).tolist()
        anova = result.anova[result.anova.measure == measure][["F", "epsilon"]].round(4).to_numpy()
        print(f"{label}: means {means}, F and epsilon {anova}")
        print(f"  reference: {wanted.get('mean') or wanted['mean_pse']}, {wanted['rm_anova']}")
