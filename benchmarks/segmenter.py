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
INVERSE_PENALTY = 0.01  # scikit-learn's C


def fit(segmenter: Segmenter, documents: Sequence[Segmented]) -> None:
    """Fit the regression to the gaps inside gold sentences, and save it as `WEIGHTS`."""
    features, is_boundary = [], []
    for document in documents:
        text = document.item.text
        gold_edus = units_from(document.pieces["edu"], text)
        gold_sentences = units_from(document.pieces["sentence"], text)
        features.append(segmenter.features(text, gold_sentences))
        is_boundary.append(starts_of(gold_edus)[~starts_of(gold_sentences)])
    gaps = np.concatenate(features).astype(np.float64)
    mean, standard_deviation = gaps.mean(axis=0), gaps.std(axis=0)
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=500)
    regression.fit((gaps - mean) / standard_deviation, np.concatenate(is_boundary))
    # The standardisation is folded into the weights.
    weights = regression.coef_[0] / standard_deviation
    fitted = {"weights": weights, "bias": regression.intercept_ - weights @ mean}
    save_file({name: values.astype(np.float32) for name, values in fitted.items()}, WEIGHTS)


def _offsets(pieces: Sequence[str]) -> Ints:
    """Where each piece starts and where the last one ends, in visible characters."""
    return np.cumsum([0, *(len(visible(piece)) for piece in pieces)])


def report(
    name: str, documents: Sequence[Segmented], segment: Callable[[Text], Ints], unit: str
) -> None:
    """Print a table row: how well `segment` finds the gold boundaries of "edu" or "sentence"."""
    correct = predicted = gold = 0
    for document in documents:
        text = document.item.text
        enclosing = document.pieces["sentence"] if unit == "edu" else [text.content]
        ignored = set(_offsets(enclosing).tolist())
        word_starts = _offsets(text.words)[:-1]
        predicted_boundaries = set(word_starts[starts_of(segment(text))].tolist()) - ignored
        gold_boundaries = set(_offsets(document.pieces[unit]).tolist()) - ignored
        correct += len(predicted_boundaries & gold_boundaries)
        predicted += len(predicted_boundaries)
        gold += len(gold_boundaries)
    precision, recall, f1 = correct / predicted, correct / gold, 2 * correct / (predicted + gold)
    print(f"| {name} | {gold} | {precision:.3f} | {recall:.3f} | {f1:.3f} |")


def main() -> None:
    """Print the table, after fitting the weights if asked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--fit", action="store_true")
    arguments, pins = parser.parse_args(), CATALOGUE["gum"].files
    if arguments.folder:
        files = read_folder(pins, arguments.folder)
    else:
        files = download(pins, Settings(), lambda _: None)
    documents = [conllu.read(InputFile.of(*file), Hints()).segmented[0] for file in files.items()]
    tested = [document for document in documents if document.item.key.endswith(HELD_OUT)]
    segmenter = Segmenter(ENCODER, REVISION)
    if arguments.fit:
        fit(segmenter, [document for document in documents if document not in tested])
    print("| | Gold boundaries | Precision | Recall | F1 |\n|---|---|---|---|---|")
    report("EDUs: segmenter", tested, lambda text: segmenter(text, sentences(text)), "edu")
    report("EDUs: punctuation", tested, lambda text: at_punctuation(text, sentences(text)), "edu")
    report("Sentences", tested, sentences, "sentence")


if __name__ == "__main__":
    main()
