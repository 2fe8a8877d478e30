"""Random draws that can be made again from a session's seed."""

import hashlib

import numpy as np


def generator(seed: int, purpose: str, number: int) -> np.random.Generator:
    """A stream of its own for each purpose and presentation, so no draw depends on another."""
    digest = hashlib.sha256(f"{seed}/{number}/{purpose}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


class Deck:
    """Deals 0 to `size` - 1 equally often, in shuffled runs whose ends cannot be foreseen."""

    def __init__(self, size: int, seed: int, purpose: str) -> None:
        self._size, self._seed, self._purpose = size, seed, purpose
        self._cards: list[int] = []

    def deal(self, number: int) -> int:
        if not self._cards:
            random = generator(self._seed, self._purpose, number)
            # With few values, single copies would simply alternate.
            copies = int(random.integers(2, 4)) if self._size < 4 else 1
            self._cards = random.permutation(list(range(self._size)) * copies).tolist()
        return self._cards.pop()
