"""Forests and perceptrons that together say whether a word was misread.

They vote with their probabilities. With the yes-or-no votes of Barrett (2018), a weak system would
have to flag every word or none, which would flatter gaze.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.models.hub import MISREADING_TYPE, TRAINING_KEY
from gazelens.features.misreadings.compute import forests, perceptrons
from gazelens.features.misreadings.compute.forests import Arrays
from gazelens.features.misreadings.compute.perceptrons import Cases, OnCheck
from gazelens.features.misreadings.compute.presets import Sizes

_PARTS = ("scale", "forests", "perceptrons")  # the attributes that are saved, under these names


def best_threshold(scores: Floats, labels: Floats) -> tuple[float, float]:
    """The threshold with the highest F1, halfway to the next lower score, and that F1."""
    # F1 at every threshold at once, from counts. Derived from scikit-learn's curve of precision and
    # recall, equal F1s would differ by rounding, which would then choose among them.
    negated_scores, rank = np.unique(-scores, return_inverse=True)
    hits, flagged = np.cumsum(np.bincount(rank, labels)), np.cumsum(np.bincount(rank))
    f1 = 2 * hits / (flagged + labels.sum())
    best = f1.argmax()
    return float(-negated_scores[best : best + 2].mean()), float(f1[best])


def _scale_of(x: Floats) -> Arrays:
    """Each feature's mean, minimum and range; all 0 for one that is unknown throughout."""
    known = np.where(np.isnan(x).all(axis=0), 0, x)
    low, high = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
    return {"mean": np.nanmean(known, axis=0), "low": low, "range": high - low}


def _scaled(scale: Arrays, x: Floats) -> Floats:
    """From -1 to 1 over the training words, whose mean stands in for what is unknown."""
    shifted = np.where(np.isnan(x), scale["mean"], x) - scale["low"]
    scaled = 2 * shifted / np.maximum(scale["range"], 1e-12) - 1
    return np.where(scale["range"] != 0, scaled, 0)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Random forests and as many perceptrons, after Barrett (2018, chapter 10)."""

    features: Sequence[str]  # the names of its input's columns
    scale: Arrays
    forests: Arrays
    perceptrons: Arrays
    threshold: float  # the lowest risk that is flagged

    @classmethod
    def fit(
        cls,
        features: Sequence[str],
        train: Cases,
        dev: Cases,
        sizes: Sizes,
        seed: int,
        on_check: OnCheck,
    ) -> "Ensemble":
        """The F1 on `dev` chooses the perceptrons' shape and the threshold."""
        scale = _scale_of(train.x)
        train, dev = (cases._replace(x=_scaled(scale, cases.x)) for cases in (train, dev))
        grown = forests.grow(train.x, train.y, sizes.members, sizes.trees, seed)
        by_forests = forests.probabilities(grown, dev.x)
        candidates = []
        for layers in sizes.layers:
            weights = perceptrons.train(train, dev, layers, sizes, seed, on_check)
            by_perceptrons = perceptrons.probabilities(weights, dev.x, dev.task)
            risk = np.vstack([by_forests, by_perceptrons]).mean(axis=0)
            threshold, f1 = best_threshold(risk, dev.y)
            candidates.append((f1, cls(features, scale, grown, weights, threshold)))
        _, best = max(candidates, key=lambda candidate: candidate[0])
        return best

    def predict(self, x: Floats, task: Ints) -> tuple[Floats, Mask]:
        """Each word's risk, which is the members' mean probability, and whether it is flagged.

        `x` is (words, features) with NaN for what is unknown, and `task` has each word's head.
        """
        x = _scaled(self.scale, x)
        by_forests = forests.probabilities(self.forests, x)
        by_perceptrons = perceptrons.probabilities(self.perceptrons, x, task)
        risk = np.vstack([by_forests, by_perceptrons]).mean(axis=0)
        return risk, risk >= self.threshold

    def save(self, folder: Path, note: Mapping[str, object]) -> None:
        """Write config.json, with the note on its training, and model.safetensors."""
        config = {
            "model_type": MISREADING_TYPE,
            "features": self.features,
            "threshold": self.threshold,
        }
        (folder / "config.json").write_text(json.dumps(config | {TRAINING_KEY: note}), "utf-8")
        arrays = {
            f"{part}.{name}": values
            for part in _PARTS
            for name, values in getattr(self, part).items()
        }
        save_file(arrays, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Ensemble":
        config = json.loads((folder / "config.json").read_bytes())
        parts: dict[str, Arrays] = {part: {} for part in _PARTS}
        for key, values in load_file(folder / "model.safetensors").items():
            part, _, name = key.partition(".")
            parts[part][name] = values
        return cls(config["features"], **parts, threshold=config["threshold"])
