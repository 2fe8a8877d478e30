"""`fit`: from a table to one psychometric fit for each group, with only the figures it supports."""

from collections.abc import Sequence

from .dataset import read_data
from .model import Model, Percents, Rate
from .results import Fits
from .sources import Tables
from .where import Where


def fit(
    table: Tables,
    *,
    level: str | None = None,
    response: str | None = None,
    trials: str | None = None,
    yes: str | float | None = None,
    by: str | Sequence[str] | None = None,
    participant: str | None = None,
    where: Where = None,
    guess: Rate = None,
    lapse: Rate = None,
    curve: str = "normal",
    scale: str | None = None,
    method: str = "bayes",
    priors: str = "limen",
    overdispersion: bool = True,
    at: Percents = None,
    two_sided: bool | None = None,
) -> Fits:
    """Fit a psychometric curve to each group of trials.

    Args:
        table: A DataFrame, a data folder, a table's path, or several of them.
        level: The column of stimulus levels; by default `level`.
        response: The column of answers; by default `outcome`, or else `response`.
        trials: For a table of counts, the column of trials; `response` then counts the 1s.
        yes: The answer that counts as 1, unless answers are 0/1, yes/no or true/false.
        by: The columns that tell groups apart; by default `participant` and `condition`.
        participant: The column that tells people apart, or "file". It is always among `by`.
        where: Which rows to use, as in "block>1", a list of such, or {"task": ["a", "b"]}.
        guess: The curve's floor, "free", or "equal" to the lapse rate; by default the table's
            `chance`, or else free.
        lapse: The gap between its ceiling and 1, or "free", the default. For either rate,
            "free:0.1" is free up to 0.1.
        curve: "normal", "logistic", "weibull", "gumbel", or for two-sided data "bell".
        scale: "linear", or "log" to fit on the level's logarithm. Figures stay in levels.
        method: "bayes", or "ml" for maximum likelihood with bootstrap intervals.
        priors: "limen" or "psignifit".
        overdispersion: Whether `bayes` lets answers scatter more than a binomial's.
        at: Percentages of 1s at which to give the level, such as 75.
        two_sided: Whether to fit a window; by default only where limen's own condition ranges
            across its neutral level, and its answers do not just rise or just fall.

    Raises:
        DataError: If a table or an option cannot be used.
    """
    model = Model(
        guess=guess,
        lapse=lapse,
        curve=curve,
        scale=scale,
        method=method,
        priors=priors,
        overdispersion=overdispersion,
        at=at,
        two_sided=two_sided,
    )
    data = read_data(
        table,
        level=level,
        response=response,
        trials=trials,
        yes=yes,
        by=by,
        participant=participant,
        where=where,
    )
    data.require_curves()
    return Fits(map(model.fit, data.groups))
