"""Random draws that can be made again from a session's seed."""

import hashlib
import math

import numpy as np


def generator(seed: int, purpose: str, number: int) -> np.random.Generator:
    """A stream of its own for each purpose and presentation, so no draw depends on another."""
    digest = hashlib.sha256(f"{seed}/{number}/{purpose}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


class Deck:
    """Deals 0 to `size` - 1 equally often, in shuffled runs whose ends cannot be foreseen."""

    def __init__(self, size: int, seed: int, purpose: str, shortest_run: int = 4) -> None:
        self._size, self._seed, self._purpose = size, seed, purpose
        self._copies = math.ceil(shortest_run / size)
        self._cards: list[int] = []

    def deal(self, number: int) -> int:
        if not self._cards:
            random = generator(self._seed, self._purpose, number)
            copies = int(random.integers(self._copies, 2 * self._copies))
            self._cards = random.permutation(list(range(self._size)) * copies).tolist()
        return self._cards.pop()
