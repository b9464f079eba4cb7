"""Cross-validation: what each system learns from in a fold, and its predictions for that fold."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.misreadings.compute.ensemble import Ensemble, best_threshold
from gazelens.features.misreadings.compute.perceptrons import Cases, OnCheck
from gazelens.features.misreadings.compute.presets import ABLATIONS, GROUPS, Sizes
from gazelens.features.misreadings.compute.words import Words

TOTAL_TIME = "word.total_time"
NO_TEST_FOLD = -1  # for a model that is kept: it stops early on fold 0, and learns from the others


def numbers_of(names: Sequence[str]) -> Ints:
    """Each name's index among the distinct names, sorted."""
    return np.unique(names, return_inverse=True)[1]


class Validation:
    """Deals whole units, such as texts, into folds. `labels` and `units` are by word.

    A fold is the test set once, and the development set for the fold before it.
    """

    def __init__(self, words: Words, labels: Floats, units: Ints, sizes: Sizes, seed: int) -> None:
        self.words, self.labels, self.sizes, self.seed = words, labels, sizes, seed
        self.folds = min(sizes.folds, int(units.max()) + 1)
        # Each word's reader and fold.
        self.readers = np.array([trial.reader for trial, _ in words.readings])[words.reading]
        self.fold = np.random.default_rng(seed).permutation(units.max() + 1)[units] % self.folds

    def fit(self, system: str, fold: int, reader: str | None, on_check: OnCheck) -> Ensemble | None:
        """The system's ensemble for testing on `fold`, or None if there is nothing to learn from.

        With a `reader`, the system "own" learns from that reader, and "others" from all others.
        """
        train, dev, _ = self._splits(fold)
        if reader is not None:
            allowed = self.readers == reader if system == "own" else self.readers != reader
            train, dev = train & allowed, dev & allowed
        if not train.any() or not dev.any():
            return None
        names = self.words.names(ABLATIONS.get(system, GROUPS))
        x, tasks = self.words.matrix(names), self._tasks(system, train)
        train_cases = Cases(x[train], self.labels[train], tasks[train])
        dev_cases = Cases(x[dev], self.labels[dev], tasks[dev])
        seed = int(np.random.default_rng([self.seed, fold + 1]).integers(2**31))
        return Ensemble.fit(names, train_cases, dev_cases, self.sizes, seed, on_check)

    def predict(self, system: str, fold: int, reader: str | None, on_check: OnCheck) -> Floats:
        """(2, words): the risk and the flag; NaN outside the fold, and for other readers."""
        predictions = np.full((2, len(self.labels)), np.nan)
        train, _, test = self._splits(fold)
        test &= ~np.isnan(self.words.fixated)
        if reader is not None:
            test &= self.readers == reader
        if test.any() and (ensemble := self.fit(system, fold, reader, on_check)):
            x, tasks = self.words.matrix(ensemble.features), self._tasks(system, train)
            predictions[:, test] = ensemble.predict(x[test], tasks[test])
        return predictions

    def predict_by_time(self) -> Floats:
        """(2, words): the total reading time in ms as the risk, and the flag.

        A word is flagged if its time reaches the threshold that is best in the other folds.
        """
        predictions = np.array([self.words.features[TOTAL_TIME]] * 2)
        time = np.nan_to_num(self.words.features[TOTAL_TIME])
        for fold in range(self.folds):
            train, dev, test = self._splits(fold)
            threshold, _ = best_threshold(time[train | dev], self.labels[train | dev])
            predictions[1, test] = time[test] >= threshold
        return predictions

    def _splits(self, fold: int) -> tuple[Mask, Mask, Mask]:
        """The training, development and test words. Only the last may lack a label."""
        test, dev = self.fold == fold, self.fold == (fold + 1) % self.folds
        labelled = ~np.isnan(self.labels)
        return labelled & ~test & ~dev, labelled & dev, test

    def _tasks(self, system: str, train: Mask) -> Ints:
        """Each word's head of the perceptrons: its reader's if multi-task, else the only one."""
        if system != "multi-task":
            return np.zeros(len(train), dtype=int)
        heads = {reader: head for head, reader in enumerate(np.unique(self.readers[train]))}
        return np.array([heads.get(reader, -1) for reader in self.readers])
