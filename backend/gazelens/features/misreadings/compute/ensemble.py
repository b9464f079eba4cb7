"""Forests and perceptrons that together say whether a word was misread.

They vote with their probabilities. With the thesis's yes-or-no votes, a weak system would have to
flag every word or none, which would flatter gaze.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.models.hub import MISREADING_TYPE, TRAINING_KEY
from gazelens.features.misreadings.compute import forests, perceptrons
from gazelens.features.misreadings.compute.forests import Arrays
from gazelens.features.misreadings.compute.perceptrons import Cases, Watcher
from gazelens.features.misreadings.compute.presets import Sizes

_PARTS = ("scale", "forests", "perceptrons")


def best_threshold(scores: Floats, y: Floats) -> tuple[float, float]:
    """The one with the highest F1, halfway to the next lower score, and that F1."""
    levels, level = np.unique(-scores, return_inverse=True)
    f1 = 2 * np.cumsum(np.bincount(level, y)) / (np.cumsum(np.bincount(level)) + y.sum())
    return float(-levels[f1.argmax() :][:2].mean()), float(f1.max())


def _scale_of(x: Floats) -> Arrays:
    known = np.where(np.isnan(x).all(axis=0), 0, x)
    low, high = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
    return {"mean": np.nanmean(known, axis=0), "low": low, "range": high - low}


def _scaled(scale: Arrays, x: Floats) -> Floats:
    """From -1 to 1 over the training words, whose mean stands in for what is unknown."""
    shifted = np.where(np.isnan(x), scale["mean"], x) - scale["low"]
    scaled: Floats = np.where(
        scale["range"], 2 * shifted / np.maximum(scale["range"], 1e-12) - 1, 0
    )
    return scaled


@dataclass(frozen=True, eq=False)
class Ensemble:
    features: Sequence[str]
    scale: Arrays
    forests: Arrays
    perceptrons: Arrays
    threshold: float  # the lowest risk that is flagged

    @classmethod
    def fit(
        cls, features: Sequence[str], data: Sequence[Cases], sizes: Sizes, seed: int, watch: Watcher
    ) -> "Ensemble":
        """The development cases, which come second, choose the shape and the threshold."""
        scale = _scale_of(data[0].x)
        train, dev = (each._replace(x=_scaled(scale, each.x)) for each in data)
        grown = forests.grow(train.x, train.y, sizes.members, sizes.trees, seed)
        by_forests, tried = forests.probabilities(grown, dev.x), []
        for layers in sizes.layers:
            own = perceptrons.train(train, dev, layers, sizes, seed, watch)
            members = np.vstack([by_forests, perceptrons.probabilities(own, dev.x, dev.task)])
            threshold, f1 = best_threshold(members.mean(axis=0), dev.y)
            tried.append((f1, cls(features, scale, grown, own, threshold)))
        return max(tried, key=lambda each: each[0])[1]

    def predict(self, x: Floats, task: Ints) -> tuple[Floats, Mask]:
        """Each word's risk, which is the members' mean probability, and whether it is flagged."""
        x = _scaled(self.scale, x)
        own = perceptrons.probabilities(self.perceptrons, x, task)
        risk = np.vstack([forests.probabilities(self.forests, x), own]).mean(axis=0)
        return risk, risk >= self.threshold

    def save(self, folder: Path, note: Mapping[str, Any]) -> None:
        config = {
            "model_type": MISREADING_TYPE,
            "features": self.features,
            "threshold": self.threshold,
        }
        (folder / "config.json").write_text(json.dumps(config | {TRAINING_KEY: note}), "utf-8")
        arrays = {f"{p}.{n}": own for p in _PARTS for n, own in getattr(self, p).items()}
        save_file(arrays, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Ensemble":
        config = json.loads((folder / "config.json").read_bytes())
        parts: dict[str, Arrays] = {part: {} for part in _PARTS}
        for key, values in load_file(folder / "model.safetensors").items():
            part, _, name = key.partition(".")
            parts[part][name] = values
        return cls(config["features"], **parts, threshold=config["threshold"])
