"""Cross-validation: what each system learns from in each fold, and what it says of the rest."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.misreadings.compute.ensemble import Ensemble, best_threshold
from gazelens.features.misreadings.compute.perceptrons import Cases, Watcher
from gazelens.features.misreadings.compute.presets import ABLATIONS, GROUPS, Sizes
from gazelens.features.misreadings.compute.words import Words

TOTAL_TIME = "word.total_time"


def numbers_of(names: Sequence[str]) -> Ints:
    return np.unique(names, return_inverse=True)[1]


class Validation:
    """A fold is the test set once, and the development set for the fold before it."""

    def __init__(self, words: Words, labels: Floats, units: Ints, sizes: Sizes, seed: int) -> None:
        self.words, self.labels, self.sizes, self.seed = words, labels, sizes, seed
        self.readers = np.array([trial.reader for trial, _ in words.readings])[words.reading]
        self.folds = min(sizes.folds, int(units.max()) + 1)
        self.fold = np.random.default_rng(seed).permutation(units.max() + 1)[units] % self.folds

    def _splits(self, fold: int) -> tuple[Mask, Mask, Mask]:
        """The fold -1 has no test set."""
        test, dev = self.fold == fold, self.fold == (fold + 1) % self.folds
        known = ~np.isnan(self.labels)
        return known & ~test & ~dev, known & dev, test

    def by_time(self, fold: int) -> Mask:
        """Whether a word of the fold reaches the time that serves the other folds best."""
        (train, dev, test), time = (
            self._splits(fold),
            np.nan_to_num(self.words.features[TOTAL_TIME]),
        )
        return time[test] >= best_threshold(time[train | dev], self.labels[train | dev])[0]

    def _tasks(self, system: str, train: Mask) -> Ints:
        if system != "multi-task":
            return np.zeros(len(train), dtype=int)
        heads = {reader: head for head, reader in enumerate(np.unique(self.readers[train]))}
        return np.array([heads.get(reader, -1) for reader in self.readers])

    def fit(self, system: str, fold: int, reader: str | None, watch: Watcher) -> Ensemble | None:
        """None if there is nothing to learn from."""
        train, dev, _ = self._splits(fold)
        if reader is not None:
            train, dev = (
                own & ((self.readers == reader) == (system == "own")) for own in (train, dev)
            )
        if not train.any() or not dev.any():
            return None
        names = self.words.names(ABLATIONS.get(system, GROUPS))
        x, tasks = self.words.matrix(names), self._tasks(system, train)
        data = [Cases(x[rows], self.labels[rows], tasks[rows]) for rows in (train, dev)]
        seed = int(np.random.default_rng([self.seed, fold + 1]).integers(2**31))
        return Ensemble.fit(names, data, self.sizes, seed, watch)

    def predict(self, system: str, fold: int, reader: str | None, watch: Watcher) -> Floats:
        """(2, words): the risk and the flag; NaN outside the fold, and for other readers."""
        found = np.full((2, len(self.labels)), np.nan)
        train, _, test = self._splits(fold)
        test &= ~np.isnan(self.words.is_seen) & (reader is None or self.readers == reader)
        if test.any() and (ensemble := self.fit(system, fold, reader, watch)):
            x, tasks = self.words.matrix(ensemble.features), self._tasks(system, train)
            found[:, test] = ensemble.predict(x[test], tasks[test])
        return found
