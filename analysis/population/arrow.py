"""The linear algebra of the mixed model's random effects, whose matrix `A` laplace.py describes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..curves import Array

Indices = NDArray[np.intp]


class Arrow:
    """Inverts I + A'WA, which is a block for each participant, bordered by the exemplars.

    So the time grows with the number of participants, not with its cube.
    """

    def __init__(self, participant: Indices, condition: Indices, exemplar: Indices) -> None:
        self.people = people = int(participant.max()) + 1
        self.own = own = 2 * int(condition.max()) + 4
        self.shared = shared = int(exemplar.max()) + 1
        within = np.column_stack(np.broadcast_arrays(0, 1, 2 + 2 * condition, 3 + 2 * condition))
        rows = participant[:, None] * own + within
        self.columns = np.column_stack([rows, people * own + exemplar])
        self.size = people * own + shared
        # Where each product of two of a row's entries lies, in the three parts laid end to end.
        self.ends = np.cumsum([people * own * own, people * own * shared, shared * shared])
        self.places = np.empty((len(rows), 5, 5), np.intp)
        self.places[:, :4, :4] = rows[:, :, None] * own + within[:, None, :]
        border = self.ends[0] + rows * shared + exemplar[:, None]
        self.places[:, :4, 4] = self.places[:, 4, :4] = border
        self.places[:, 4, 4] = self.ends[1] + exemplar * (shared + 1)

    def gather(self, entries: Array, weights: Array) -> Array:
        """A' @ weights."""
        products = (entries * weights[:, None]).ravel()
        return np.bincount(self.columns.ravel(), products, self.size).astype(float)

    def factor(
        self, entries: Array, weights: Array
    ) -> tuple[Callable[[Array], Array], Callable[[], Array], float]:
        """A solver, each row's 5 x 5 part of the inverse, and the log-determinant.

        Raises LinAlgError unless the matrix is positive definite.
        """
        products = (entries * weights[:, None])[:, :, None] * entries[:, None, :]
        flat = np.bincount(self.places.ravel(), products.ravel(), self.ends[-1])
        blocks, border, corner = np.split(flat, self.ends[:2])
        blocks = blocks.reshape(self.people, self.own, self.own) + np.eye(self.own)
        border = border.reshape(self.people, self.own, self.shared) / 2  # summed from both sides
        inverses = np.linalg.inv(blocks)
        passed = inverses @ border
        tall = passed.reshape(-1, self.shared)
        corner = corner.reshape(self.shared, -1) + np.eye(self.shared)
        corner -= border.reshape(tall.shape).T @ tall
        roots = (np.linalg.cholesky(part).diagonal(0, -2, -1) for part in (blocks, corner))
        log_determinant = 2 * sum(float(np.log(root).sum()) for root in roots)
        corner = np.linalg.inv(corner)

        def solver(vector: Array) -> Array:
            head, tail = np.split(vector, [len(tall)])
            tail = corner @ (tail - tall.T @ head)
            head = (inverses @ head.reshape(self.people, self.own, 1)).ravel() - tall @ tail
            return np.concatenate([head, tail], dtype=float)

        def inverse() -> Array:
            side = passed @ corner
            parts = (inverses + side @ passed.transpose(0, 2, 1), -side, corner)
            return np.concatenate([part.ravel() for part in parts], dtype=float)[self.places]

        return solver, inverse, log_determinant
