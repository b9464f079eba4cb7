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

from gazelens.catalogue.entries import CATALOGUE, About
from gazelens.catalogue.fetch import read_folder
from gazelens.features.misreadings.compute.ensemble import best_threshold
from gazelens.features.misreadings.compute.gaze_features import on_word
from gazelens.features.misreadings.params import Misreadings
from gazelens.store.imports.datasets import create_corpus
from gazelens.ui.terminal import launch, open_store

NAME, TEXTS = "planted-misreadings", 120


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    entry, random = CATALOGUE["etsa2"], np.random.default_rng(0)
    dataset = entry.read(read_folder(entry.files, parser.parse_args().folder))
    dataset.items, dataset.simulated = dataset.items[:TEXTS], True
    texts = {item.key: item.text for item in dataset.items}
    dataset.trials, chances = [trial for trial in dataset.trials if trial.item in texts], []
    for trial in dataset.trials:
        own, length = on_word(trial, texts[trial.item]), np.diff(texts[trial.item].spans).ravel()
        time = np.nan_to_num(own["total_time"]) / 1000
        chances.append(expit(-6.2 + 2 * time + 0.7 * own["passes"] + 0.2 * length))
        dataset.misreadings[trial.reading] = 1.0 * (random.random(len(time)) < chances[-1])
    labels = np.concatenate(list(dataset.misreadings.values()))
    ceiling = best_threshold(np.concatenate(chances), labels)[1]
    print(
        f"{labels.mean():.1%} of {len(labels):,} words are misread; the rule's F1 is {ceiling:.3f}"
    )
    with open_store().write() as session:
        create_corpus(session, NAME, About(NAME, "ETSA-II's gaze with planted labels."), dataset)
    launch(Misreadings(corpus=NAME), False)


if __name__ == "__main__":
    main()
