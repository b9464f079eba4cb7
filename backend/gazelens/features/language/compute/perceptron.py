"""What the tagger and the parser share of the averaged perceptron (Collins 2002)."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gazelens.arrays import Floats, Ints

_MAX_FEATURES = 300_000
# An example's indicator features: a hashable value for each feature template, in a fixed order.
Indicators = Sequence[object]


class FeatureIndex:
    """Numbers the most frequent indicator features from 1. Any other is 0, whose weights stay 0."""

    def __init__(self, examples: Iterable[Indicators]) -> None:
        counts = Counter(feature for example in examples for feature in enumerate(example))
        ranked = (feature for feature, _ in counts.most_common(_MAX_FEATURES))
        self._ids = {feature: number for number, feature in enumerate(ranked, 1)}

    def __len__(self) -> int:
        return len(self._ids) + 1

    def ids(self, example: Indicators) -> list[int]:
        """The number of each of the example's features."""
        look_up = self._ids.get
        return [look_up(feature, 0) for feature in enumerate(example)]


class AveragedWeights:
    """Weights, and their mean over all steps so far. An update touches only those that change."""

    def __init__(self, *shape: int) -> None:
        self.current = np.zeros(shape, dtype=np.float32)
        self._step_weighted = np.zeros(shape)  # the sum of the updates, each times its step

    def add(self, index: tuple[Ints | np.intp, ...], amount: Floats | float, step: int) -> None:
        """Adds to the weights at `index`, once for each time that it names them."""
        np.add.at(self.current, index, amount)
        np.add.at(self._step_weighted, index, step * amount)

    def mean(self, steps: int) -> Floats:
        """The averaged weights after so many steps, also those without an update."""
        return (self.current - self._step_weighted / max(1, steps)).astype(np.float32)
