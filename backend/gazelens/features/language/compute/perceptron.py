"""Weights for the averaged perceptron (Collins 2002), over named features and real-valued ones."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gazelens.arrays import Floats, Ints

_MOST_FEATURES = 300_000


class Vocabulary:
    """Numbers the most frequent named features from 1. Any other is 0, whose weights stay 0."""

    def __init__(self, cases: Iterable[Sequence[object]]) -> None:
        counts = Counter(name for case in cases for name in enumerate(case))
        self._numbers = {
            name: n for n, (name, _) in enumerate(counts.most_common(_MOST_FEATURES), 1)
        }

    def __len__(self) -> int:
        return len(self._numbers) + 1

    def numbers(self, case: Sequence[object]) -> list[int]:
        """A case has one value for each template, in a fixed order."""
        find = self._numbers.get
        return [find(name, 0) for name in enumerate(case)]


class Averaged:
    """An array, and its mean over all steps so far, kept up without touching all of it."""

    def __init__(self, *shape: int) -> None:
        self.now = np.zeros(shape, dtype=np.float32)
        self._timed = np.zeros(shape)

    def add(self, where: tuple[Ints | slice | int, ...], amount: Floats | float, step: int) -> None:
        np.add.at(self.now, where, amount)  # type: ignore[arg-type]
        np.add.at(self._timed, where, step * amount)  # type: ignore[arg-type]

    def mean(self, steps: int) -> Floats:
        return (self.now - self._timed / max(1, steps)).astype(np.float32)
