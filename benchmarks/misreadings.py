"""The job `misreadings` on ETSA-II's real gaze, with planted labels.

    python benchmarks/misreadings.py FOLDER

FOLDER holds ETSA-II's files. The labelled copy joins the data folder as planted-misreadings,
marked as simulated. A word is misread with a chance that rises with its reading time, its passes
and its length, so the rule's own F1 is about the most that any system can reach.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import expit

from gazelens.arrays import Floats
from gazelens.catalogue.entries import CATALOGUE, About
from gazelens.catalogue.fetch import read_folder
from gazelens.features.misreadings.compute.ensemble import best_threshold
from gazelens.features.misreadings.compute.gaze_features import on_word
from gazelens.features.misreadings.params import Misreadings
from gazelens.gaze.trials import Trial
from gazelens.store.imports.datasets import create_corpus
from gazelens.text.words import Text
from gazelens.ui.terminal import launch, open_store

NAME, TEXTS = "planted-misreadings", 120


def chance_of_misreading(trial: Trial, text: Text) -> Floats:
    """The planted rule: each word's probability of being misread."""
    features, length = on_word(trial, text), np.diff(text.spans).ravel()
    seconds = np.nan_to_num(features["total_time"]) / 1000
    chance: Floats = expit(-6.2 + 2 * seconds + 0.7 * features["passes"] + 0.2 * length)
    return chance


def main() -> None:
    """Plant the labels, store the corpus, and run the job on it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    entry, rng = CATALOGUE["etsa2"], np.random.default_rng(0)
    dataset = entry.read(read_folder(entry.files, parser.parse_args().folder))
    dataset.items, dataset.simulated = dataset.items[:TEXTS], True
    texts = {item.key: item.text for item in dataset.items}
    dataset.trials = [trial for trial in dataset.trials if trial.item in texts]
    chances = []
    for trial in dataset.trials:
        chance = chance_of_misreading(trial, texts[trial.item])
        chances.append(chance)
        dataset.misreadings[trial.reading] = (rng.random(len(chance)) < chance).astype(float)
    labels = np.concatenate(list(dataset.misreadings.values()))
    _, ceiling = best_threshold(np.concatenate(chances), labels)
    print(
        f"{labels.mean():.1%} of {len(labels):,} words are misread; the rule's F1 is {ceiling:.3f}"
    )
    with open_store().write() as session:
        create_corpus(session, NAME, About(NAME, "ETSA-II's gaze with planted labels."), dataset)
    launch(Misreadings(corpus=NAME), False)


if __name__ == "__main__":
    main()
