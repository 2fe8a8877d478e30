"""Everything that is worked out for one family of conditions."""

from dataclasses import dataclass
from functools import cached_property

from . import comparisons
from .families import Condition, Family
from .inference import Row
from .mixed import MixedModel
from .ratings import Scale
from .wording import joined, known


@dataclass(frozen=True, eq=False)
class Findings:
    family: Family
    model: MixedModel | None
    scale: Scale | None  # of ratings
    means: list[Row]
    population: list[Row]
    comparisons: list[Row]
    anova: list[Row]
    notes: list[str]

    def mean(self, condition: Condition, measure: str) -> Row:
        return self._rows[0].get((condition.name, measure), {})

    def modelled(self, condition: Condition, measure: str) -> Row:
        return self._rows[1].get((condition.name, measure), {})

    @cached_property
    def _rows(self) -> list[dict[tuple[str, str], Row]]:
        tables = self.means, self.population
        return [{(row["condition"], row["measure"]): row for row in rows} for rows in tables]

    def best(self, condition: Condition, measure: str) -> tuple[float, float, float, bool]:
        """The figure to quote, its interval's ends, and whether they are the mixed model's.

        It is the mean, unless that is withheld or somebody lacks the figure: those who do are not
        a random few. A JND is the model's wherever it has one.
        """
        found = self.modelled(condition, measure)
        has_mean = "mean" in self.mean(condition, measure) and not condition.lacks(measure)
        if known(found.get("estimate")):
            modelled = measure == "jnd" or not has_mean
        else:
            modelled = bool(found.get("beyond")) and not has_mean
        row = (self.modelled if modelled else self.mean)(condition, measure)
        names = ("estimate" if modelled else "mean", "low", "high")
        value, low, high = (float(row.get(name, "nan")) for name in names)
        return value, low, high, modelled


def find(
    family: Family,
    model: MixedModel | None = None,
    scale: Scale | None = None,
    notes: list[str] | None = None,
) -> Findings:
    notes, compared = notes or [], family.measures if family.is_group else ()
    if compared and len(family.conditions) > comparisons.MOST_CONDITIONS:
        compared = ()
        notes.append(
            f"The {len(family.conditions)} conditions are not compared, as the limit is "
            f"{comparisons.MOST_CONDITIONS}. Pick some with --where, or pool them with --by."
        )
    anova = [row for measure in compared for row in comparisons.anova(family, measure, model)]
    if any(row["test"] == "ANOVA" for row in anova) and (out := comparisons.incomplete(family)):
        tests = "The ANOVA leaves" if len(family.conditions) > 2 else "The tests leave"
        notes.append(
            f"{tests} out {len(out)} of {len(family.participants)} participants, who lack a "
            f"condition: {joined(out)}."
        )
    return Findings(
        family,
        model,
        scale,
        comparisons.means(family, scale and (1, len(scale.steps)), model),
        model.population() if model else [],
        [row for measure in compared for row in comparisons.comparisons(family, measure, model)],
        anova,
        notes,
    )
