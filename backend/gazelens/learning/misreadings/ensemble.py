"""Forests and perceptrons that vote on whether a word was misread."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.hub import MISREADING_TYPE, TRAINING_KEY
from gazelens.learning.misreadings import forests, perceptrons
from gazelens.learning.misreadings.forests import Arrays
from gazelens.learning.misreadings.perceptrons import Cases, Watcher
from gazelens.learning.misreadings.presets import Sizes

_PARTS = ("scale", "forests", "perceptrons")


def best_threshold(scores: Floats, y: Floats) -> tuple[float, float]:
    """The lowest score to flag that gives the highest F1, and that F1."""
    levels, level = np.unique(-scores, return_inverse=True)
    f1 = 2 * np.cumsum(np.bincount(level, y)) / (np.cumsum(np.bincount(level)) + y.sum())
    return float(-levels[f1.argmax()]), float(f1.max())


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
    votes: float  # how many members must call a word misread

    @classmethod
    def fit(
        cls, features: Sequence[str], data: Sequence[Cases], sizes: Sizes, seed: int, watch: Watcher
    ) -> "Ensemble":
        """The development cases, which come second, choose the shape and the number of votes."""
        scale = _scale_of(data[0].x)
        train, dev = (each._replace(x=_scaled(scale, each.x)) for each in data)
        grown = forests.grow(train.x, train.y, sizes.members, sizes.trees, seed)
        votes, tried = (forests.probabilities(grown, dev.x) > 0.5).sum(axis=0), []
        for layers in sizes.layers:
            own = perceptrons.train(train, dev, layers, sizes, seed, watch)
            more = (perceptrons.probabilities(own, dev.x, dev.task) > 0.5).sum(axis=0)
            needed, f1 = best_threshold(votes + more, dev.y)
            tried.append((f1, cls(features, scale, grown, own, needed)))
        return max(tried, key=lambda each: each[0])[1]

    def predict(self, x: Floats, task: Ints) -> tuple[Floats, Mask]:
        """Each word's risk, which is the members' mean probability, and whether it is flagged."""
        x = _scaled(self.scale, x)
        own = perceptrons.probabilities(self.perceptrons, x, task)
        members = np.vstack([forests.probabilities(self.forests, x), own])
        return members.mean(axis=0), (members > 0.5).sum(axis=0) >= self.votes

    def save(self, folder: Path, note: Mapping[str, Any]) -> None:
        config = {"model_type": MISREADING_TYPE, "features": self.features, "votes": self.votes}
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
        return cls(config["features"], **parts, votes=config["votes"])
