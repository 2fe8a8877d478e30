"""Thurstone's case V: paired comparisons to a scale, by maximum likelihood.

P(A is chosen over B) = Phi((A - B) / 1.4826), so a difference of 1 is a preference of 75%: one
just-objectionable difference (JOD).
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse.csgraph import connected_components

from ..curves import TINY, Array
from ..errors import DataError
from .inference import ALPHA, with_holm

MOST_ITEMS = 200
FEWEST_TO_JACKKNIFE = 3
_MOST_JACKKNIVES = 50
_JOD = 1 / special.ndtri(0.75)


def scale(choices: pd.DataFrame, items: Sequence[str]) -> tuple[pd.DataFrame, list[set[str]]]:
    """The scale, and the pairs of items that clearly differ after Holm's correction.

    The scale has a row for each item: its `jod` above its `anchor`, with `se` and a 95% interval.

    `choices` has the columns `winner`, `loser`, `participant` and `count`.

    Distances are finite only within a set of items that each beat the others, directly or
    through a chain. Each such set is anchored at the first of `items` in it; an item alone in
    its set has no value. `se` takes trials as independent. The interval is the wider of the one
    from `se` and, with three participants or more, a jackknife's over participants.
    """
    if len(items) > MOST_ITEMS:
        raise DataError(
            f"The pairs name {len(items)} different things, and a scale holds at most "
            f"{MOST_ITEMS}. Check that the two columns name conditions."
        )
    size, known = len(items), pd.Index(items)
    people = pd.factorize(choices["participant"])[0] % _MOST_JACKKNIVES
    each = np.zeros((people.max() + 1, size, size))
    winners, losers = (known.get_indexer(pd.Index(choices[side])) for side in ("winner", "loser"))
    np.add.at(each, (people, winners, losers), choices["count"].to_numpy())
    each *= 1 - np.eye(size)  # an item against itself says nothing of the scale
    wins = each.sum(0)
    table = pd.DataFrame({"condition": items, "anchor": None})
    table[["jod", "se", "low", "high"]] = np.nan
    tests = []
    sets = connected_components(wins, connection="strong")[1]
    for members in (np.flatnonzero(sets == number) for number in np.unique(sets)):
        if len(members) > 1:
            values, errors, reach, p = _one_set(each[:, members][:, :, members])
            table.loc[members, "anchor"] = items[members[0]]
            figures = np.column_stack([values, errors, values - reach, values + reach])
            table.loc[members, ["jod", "se", "low", "high"]] = _JOD * figures
            tests += [
                {"pair": {items[members[a]], items[members[b]]}, "p": p[a, b]}
                for a, b in combinations(range(len(members)), 2)
            ]
    table = table.assign(wins=wins.sum(1).astype(int), trials=(wins + wins.T).sum(1).astype(int))
    return table, [test["pair"] for test in with_holm(tests) if test["p_holm"] < ALPHA]


def _one_set(each: Array) -> tuple[Array, Array, Array, Array]:
    """Values, standard errors and half-widths of intervals, in probits; and each pair's p."""
    wins = each.sum(0)
    values = np.zeros(len(wins))
    for _ in range(100):
        step = _step(wins, values)
        values += step
        if np.abs(step).max() < 1e-10:
            break
    gaps = values[:, None] - values
    weights = (wins + wins.T) * _hazard(gaps) * _hazard(-gaps)
    errors = _pair_errors(np.pad(np.linalg.inv(_laplacian(weights)).astype(float), (1, 0)))
    reach, p = special.ndtri(0.975) * errors, 2 * special.ndtr(-np.abs(gaps) / (errors + TINY))
    each = each[each.any((1, 2))]
    if (people := len(each)) >= FEWEST_TO_JACKKNIFE:
        # One step from the full fit: it stays finite even where a refit would have no maximum.
        moves = np.array([_step(wins - own, values) for own in each])
        spread = _pair_errors((people - 1) * np.cov(moves.T, bias=True))
        reach = np.maximum(reach, special.stdtrit(people - 1, 0.975) * spread)
        p = np.maximum(p, 2 * special.stdtr(people - 1, -np.abs(gaps) / (spread + TINY)))
    return values, errors[0], reach[0], p


def _pair_errors(covariance: Array) -> Array:
    """The standard error of the difference between each two items."""
    variances = covariance.diagonal()
    return np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))


def _hazard(gaps: Array) -> Array:
    return np.exp(-gaps * gaps / 2 - special.log_ndtr(gaps)) / np.sqrt(2 * np.pi)


def _laplacian(weights: Array) -> Array:
    """The information about all items but the anchor, from that about each pair."""
    return (np.diag(weights.sum(1)) - weights)[1:, 1:]


def _step(wins: Array, values: Array) -> Array:
    """Newton's, on a log-likelihood that is concave."""
    gaps = values[:, None] - values
    pull = wins * _hazard(gaps)
    bend = pull * (gaps + _hazard(gaps))
    step = np.linalg.lstsq(_laplacian(bend + bend.T), (pull - pull.T).sum(1)[1:])[0]
    return np.append(0, step)
