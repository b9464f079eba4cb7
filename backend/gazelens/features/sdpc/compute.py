"""The saliency-distance performance curve (SDPC; Ikhwantri 2024, 3.7.1).

Items are ordered from the smallest distance to the largest, and performance is measured on the
first 10%, 20% and so on. A curve that falls says that the model does better where it looks
like people.
"""

from collections.abc import Callable

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide

# Performance on the first `sizes` items of an order.
Performance = Callable[[Ints, Ints], Floats]


def cutoff_sizes(items: int, bins: int = 10) -> Ints:
    return -(-np.arange(1, bins + 1) * items // bins)


def mean_of(scores: Floats) -> Performance:
    return lambda order, sizes: np.cumsum(scores[order])[sizes - 1] / sizes


def macro_f1(gold: Ints, predicted: Ints) -> Performance:
    """Over the classes that occur as gold or predicted; -1 is a prediction of no class."""
    classes = np.arange(max(gold.max(), predicted.max()) + 1)
    is_gold, is_predicted = gold[:, None] == classes, predicted[:, None] == classes

    def performance(order: Ints, sizes: Ints) -> Floats:
        def running(flags: Mask) -> Floats:
            return np.cumsum(flags[order], axis=0, dtype=float)[sizes - 1]

        f1 = divide(2 * running(is_gold & is_predicted), running(is_gold) + running(is_predicted))
        result: Floats = np.nanmean(f1, axis=1)
        return result

    return performance


def overlap_f1(predicted: Mask, marked: Mask) -> float:
    """The F1 of two sets of words."""
    return float(2 * (predicted & marked).sum() / max(1, predicted.sum() + marked.sum()))


def curve(distances: Floats, performance: Performance) -> Floats:
    # Ties fall at random, since a corpus may be sorted by label.
    lots = np.random.default_rng(0).random(len(distances))
    return performance(np.lexsort((lots, distances)), cutoff_sizes(len(distances)))
