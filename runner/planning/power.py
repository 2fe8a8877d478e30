"""Power, from studies that are drawn with replacement out of one pool of simulated observers.

Where somebody lacks a threshold, the analysis tests by its mixed model, which is too slow to fit to
every study. A t test stands in; a sample is analysed in full, and shows how the two tests relate.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from ...analysis.curves import Array
from ...analysis.population.inference import ALPHA, Row
from ...experiments.draws import generator
from .accuracy import Z
from .cells import Cell, Comparison
from .people import Population
from .pools import Pool
from .significance import holm_bar, score, t_tests
from .weights import measure_effect

SIZES = (3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 50, 60, 80, 100, 140, 200)  # a group
_STUDIES, _FEWEST_STUDIES, _MOST_TESTS = 10_000, 500, 100_000
_FEWEST_CHECKS, _MOST_PARTS, _FOR_THE_ERROR = 8, 40, 1000
_RARE = 0.005  # a share of studies whose test is not worth checking
# A pool's skew and tails are luck too. In normal pools they add up to this share of a binomial's
# variance: so much for each unit of power, and so much besides.
_SHAPE = (0.3, 0.05)


class Studies:
    """Many studies of one design, at each number of participants."""

    def __init__(
        self, comparison: Comparison, pool: Pool, population: Population, planned: int, seed: int
    ) -> None:
        """`planned` is a number of participants in each group."""
        self._groups, self._sizes = len(population.groups), sorted({*SIZES, planned})
        self._planned, self._pool = self._sizes.index(planned), pool
        count = min(max(_MOST_TESTS // len(comparison.pairs), _FEWEST_STUDIES), _STUDIES)
        cells = dict.fromkeys(cell for pair in comparison.pairs for cell in pair)
        values = {cell: cell.place(pool.filled(cell, undetermined=False)) for cell in cells}
        self.effect = measure_effect(comparison, values, pool, population)
        self._draws = [
            generator(seed, "studies", group).choice(
                len(pool.shown) // self._groups,
                (count, self._sizes[-1]),
                p=self.effect.weights.get(group),
            )
            for group in range(self._groups)
        ]

        def drawn(cell: Cell, figures: Array) -> Array:
            return figures[self._draws[cell.group]]

        scores = np.array(
            [
                t_tests(drawn(a, values[a]), drawn(b, values[b]), a.group == b.group, self._sizes)
                for a, b in comparison.pairs
            ]
        )
        self._scores = np.nan_to_num(scores[0])
        self._bars = np.stack(np.broadcast_arrays(holm_bar(scores[1:]), score(ALPHA)))
        lacking = np.any([drawn(cell, pool.lacks(cell)) for cell in comparison.pairs[0]], axis=0)
        self._modelled = np.logical_or.accumulate(lacking, axis=1)[:, np.subtract(self._sizes, 1)]
        self._checkable = np.flatnonzero(self._modelled[:, self._planned])

    def to_check(self, most: int) -> list[list[bytes]]:
        """The sessions of some studies of the planned size that the mixed model would test."""
        share = len(self._checkable) / len(self._scores)
        count = max(math.ceil(most * math.sqrt(share)), _FEWEST_CHECKS)
        if share < _RARE or len(self._checkable) < _FEWEST_CHECKS:
            return []
        return [
            [
                self._pool.sessions[draws[study, place] * self._groups + group]
                for place in range(self._sizes[self._planned])
                for group, draws in enumerate(self._draws)
            ]
            for study in self._checkable[:count]
        ]

    def rows(self, checked: Sequence[float] = ()) -> list[Row]:
        """`checked` has the analysis's score for each study of `to_check`."""
        pairs = np.array([self._scores[self._checkable[: len(checked)], self._planned], checked])
        rates = self._rates(pairs, len(self._scores))
        variances = (rates * (1 - rates) + 1 / len(self._scores)) / len(self._scores)
        variances += rates * (1 - rates) * np.polyval(_SHAPE, rates) / len(self._pool.shown)
        errors = np.hypot(Z * np.sqrt(variances), self._error_of_checks(pairs))
        rows = []
        for index, size in enumerate(self._sizes):
            row = {"participants": size * self._groups}
            for name, rate, error in zip(
                ("power", "uncorrected"), rates[:, index], errors[:, index], strict=True
            ):
                row |= {
                    name: rate,
                    f"{name}_error": min(math.hypot(error, self._pool_error(rate, size)), 1),
                }
            rows.append(row | {"mixed_model": self._modelled[:, index].mean()})
        return rows

    def _rates(self, pairs: Array, studies: int) -> Array:
        """With Holm's correction and without, by size. `pairs` has stand-ins over true scores."""
        scores, bars = self._scores[:studies], self._bars[:, :studies]
        clear = np.abs(scores) > bars
        if not pairs.size:
            return clear.mean(1)
        stand_in, true = pairs[:, tested := ~np.isnan(pairs[1])]
        chances = np.zeros(bars.shape)
        if len(true) > 2:
            offs = stand_in - stand_in.mean()
            slope = offs @ true / (offs @ offs) if offs.any() else 0.0
            scatter = math.sqrt((true - slope * offs).var(ddof=2)) + 1e-9
            # The mean of a score grows with the root of the number of participants.
            growth = np.sqrt(np.divide(self._sizes, self._sizes[self._planned]))
            shift = true.mean() - slope * stand_in.mean()
            expected = slope * scores + shift * growth
            chances = special.ndtr((expected - bars) / scatter)
            chances += special.ndtr((-expected - bars) / scatter)
        return np.where(self._modelled[:studies], tested.mean() * chances, clear).mean(1)

    def _error_of_checks(self, pairs: Array) -> Array | float:
        """By the jackknife."""
        if not (parts := min(pairs.shape[1], _MOST_PARTS)):
            return 0.0
        part = np.arange(pairs.shape[1]) % parts
        rates = [self._rates(pairs[:, part != out], _FOR_THE_ERROR) for out in range(parts)]
        return special.stdtrit(parts - 1, 0.975) * np.sqrt((parts - 1) * np.var(rates, axis=0))

    def _pool_error(self, power: float, size: int) -> float:
        """How far a two-sided test of that power moves, if the effect is off by its doubt."""
        effect = self.effect
        if not effect.sd > 0:
            return 0.0
        shift, doubt = math.sqrt(size) * np.array([abs(effect.mean) / effect.sd, Z * effect.doubt])
        power = min(max(power, 0.5 / _STUDIES), 1 - 0.5 / _STUDIES)

        def excess(bar: float, shift: float) -> float:
            return special.ndtr(shift - bar) + special.ndtr(-shift - bar) - power

        bar: float = optimize.brentq(excess, 0, shift + 10, (shift,))  # pyright: ignore
        return max(abs(excess(bar, shift + sign * doubt)) for sign in (-1, 1))


def participants_needed(rows: Sequence[Row], target: float, groups: int) -> Row:
    """The fewest in even groups, and the ends of its simulation error; NaN past the most tried."""
    sizes, found = [row["participants"] / groups for row in rows], {}
    for name, sign in (("participants", 0), ("participants_low", 1), ("participants_high", -1)):
        power = np.maximum.accumulate([row["power"] + sign * row["power_error"] for row in rows])
        found[name] = groups * np.ceil(np.interp(target, power, sizes, right=np.nan) - 1e-9)
    return found
