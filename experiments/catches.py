"""When a condition's catch trials come."""

from .draws import generator

# Where catch trials are common, one to a stretch would tell what the next trial is.
_COMMON, _TO_A_STRETCH = 0.2, 8


class Catches:
    """They fall at random within stretches of its trials, so their share is exact.

    Each condition has its own, or a scene that is seldom shown would more often be a catch trial.
    """

    def __init__(self, rate: float, seed: int, condition: str) -> None:
        self.rate, self._seed, self._purpose = rate, seed, f"catch {condition}"
        self._trials = self._catches = 0
        self._due: float | None = None  # the next catch trial comes once trials * rate passes this

    def deal(self) -> bool:
        """Takes the condition's next trial, and says whether it is to be a catch trial."""
        if not self.rate:
            return False
        self._trials += 1
        if self._due is None:
            size = _TO_A_STRETCH if self.rate > _COMMON else 1
            stretch, index = divmod(self._catches, size)
            within = sorted(generator(self._seed, self._purpose, stretch).random(size))[index]
            self._due = size * (stretch + float(within))
        if self._trials * self.rate <= self._due:
            return False
        self._catches, self._due = self._catches + 1, None
        return True
