"""The saliency-distance performance curve (SDPC; Ikhwantri 2024, 3.7.1).

Items are ordered from the smallest distance to the largest, and performance is measured on the
first 10%, 20% and so on. A curve that falls says that the model does better where it looks
like people.
"""

from collections.abc import Callable

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide

# From an order of the items, and `sizes`: for each size, the performance on that many first items.
Performance = Callable[[Ints, Ints], Floats]


def cutoff_sizes(items: int, bins: int = 10) -> Ints:
    """(bins,): the number of items up to each cutoff, rounded up."""
    return -(-np.arange(1, bins + 1) * items // bins)


def mean_of(scores: Floats) -> Performance:
    """The mean of a score for each item. For scores of 0 and 1, that is accuracy."""
    return lambda order, sizes: np.cumsum(scores[order])[sizes - 1] / sizes


def macro_f1(gold: Ints, predicted: Ints) -> Performance:
    """The mean F1 of the classes that occur as gold or predicted up to a cutoff.

    Both arrays have a class number for each item; -1 is a prediction of no class.
    """
    classes = np.arange(max(gold.max(), predicted.max()) + 1)
    is_gold, is_predicted = gold[:, None] == classes, predicted[:, None] == classes

    def performance(order: Ints, sizes: Ints) -> Floats:
        def counts(is_class: Mask) -> Floats:
            return np.cumsum(is_class[order], axis=0, dtype=float)[sizes - 1]

        f1 = divide(2 * counts(is_gold & is_predicted), counts(is_gold) + counts(is_predicted))
        result: Floats = np.nanmean(f1, axis=1)
        return result

    return performance


def overlap_f1(predicted: Mask, marked: Mask) -> float:
    """The F1 of two sets of words, given as masks. It is 0 if both are empty."""
    return float(2 * (predicted & marked).sum() / max(1, predicted.sum() + marked.sum()))


def curve(distances: Floats, performance: Performance) -> Floats:
    """The performance at each of the ten `cutoff_sizes`, from each item's distance."""
    # Ties fall at random, since a corpus may be sorted by label.
    tie_breakers = np.random.default_rng(0).random(len(distances))
    return performance(np.lexsort((tie_breakers, distances)), cutoff_sizes(len(distances)))
