"""Boundary F1 of the discourse segmenter on GUM's news, beside a split at punctuation.

    python benchmarks/segmenter.py [FOLDER] [--fit]

FOLDER holds GUM's files, as for `gazelens corpus add --from`; without it they are downloaded.
--fit first fits the segmenter's weights to the 20 training documents and saves them in the package.
The test is on the other four, GUM's development and test documents. Only boundaries inside gold
sentences count, the segmenter finds its own sentences, and a gold boundary inside a word is missed.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from gazelens.arrays import Ints
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import download, read_folder
from gazelens.features.annotate.compute.edus import WEIGHTS, Segmenter
from gazelens.features.annotate.params import ENCODER, REVISION
from gazelens.formats.annotations import conllu
from gazelens.formats.contents import Hints, Segmented
from gazelens.formats.files import InputFile
from gazelens.settings import Settings
from gazelens.text.locating import visible
from gazelens.text.units import at_punctuation, sentences, starts_of, units_from
from gazelens.text.words import Text

HELD_OUT = ("homeopathic", "iodine", "nasa", "sensitive")
PENALTY = 0.01


def fit(segmenter: Segmenter, documents: Sequence[Segmented]) -> None:
    features, labels = [], []
    for each in documents:
        text = each.item.text
        edus, gold = (units_from(each.pieces[unit], text) for unit in ("edu", "sentence"))
        features.append(segmenter.features(text, gold))
        labels.append(starts_of(edus)[~starts_of(gold)])
    gaps = np.concatenate(features).astype(np.float64)
    mean, spread = gaps.mean(axis=0), gaps.std(axis=0)
    found = LogisticRegression(C=PENALTY, max_iter=500)
    found.fit((gaps - mean) / spread, np.concatenate(labels))
    weights = found.coef_[0] / spread
    probe = {"weights": weights, "bias": found.intercept_ - weights @ mean}
    save_file({name: values.astype(np.float32) for name, values in probe.items()}, WEIGHTS)


def _cuts(pieces: Sequence[str]) -> set[int]:
    """In visible characters from the start."""
    return set(np.cumsum([0, *(len(visible(piece)) for piece in pieces)]).tolist())


def report(
    name: str, documents: Sequence[Segmented], segment: Callable[[Text], Ints], unit: str
) -> None:
    right = found = gold = 0
    for each in documents:
        text = each.item.text
        given = _cuts(each.pieces["sentence"] if unit == "edu" else [text.content])
        places = np.cumsum([0, *(len(visible(word)) for word in text.words)])[:-1]
        ours = set(places[starts_of(segment(text))].tolist()) - given
        theirs = _cuts(each.pieces[unit]) - given
        right, found, gold = right + len(ours & theirs), found + len(ours), gold + len(theirs)
    scores = (right / found, right / gold, 2 * right / (found + gold))
    print(f"| {name} | {gold} | {' | '.join(f'{score:.3f}' for score in scores)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--fit", action="store_true")
    given, pins = parser.parse_args(), CATALOGUE["gum"].files
    files = (
        read_folder(pins, given.folder)
        if given.folder
        else download(pins, Settings(), lambda _: None)
    )
    documents = [conllu.read(InputFile.of(*file), Hints()).segmented[0] for file in files.items()]
    tested = [each for each in documents if each.item.key.endswith(HELD_OUT)]
    segmenter = Segmenter(ENCODER, REVISION)
    if given.fit:
        fit(segmenter, [each for each in documents if each not in tested])
    print("| | Gold boundaries | Precision | Recall | F1 |\n|---|---|---|---|---|")
    report("EDUs: segmenter", tested, lambda text: segmenter(text, sentences(text)), "edu")
    report("EDUs: punctuation", tested, lambda text: at_punctuation(text, sentences(text)), "edu")
    report("Sentences", tested, sentences, "sentence")


if __name__ == "__main__":
    main()
