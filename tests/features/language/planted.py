"""A made-up language with trees and chunks, read by simulated people who may dwell on nouns."""

import numpy as np

from gazelens.catalogue.entries import About
from gazelens.importing.dataset import Dataset
from gazelens.store.imports.datasets import create_corpus
from gazelens.text.syntax import Token
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text
from tests.made_up import read

# A tag, its head, its relation and its chunk. Gaze alone tells the tags apart: words look alike.
_SHAPES = (
    [
        "DET 2 det B-NP",
        "NOUN 3 nsubj I-NP",
        "VERB 0 root B-VP",
        "DET 5 det B-NP",
        "NOUN 3 obj I-NP",
    ],
    ["NOUN 2 nsubj B-NP", "VERB 0 root B-VP", "NOUN 2 obj B-NP", "VERB 2 conj B-VP"],
    ["VERB 0 root B-VP", "DET 3 det B-NP", "NOUN 1 obj I-NP", "DET 5 det B-NP", "NOUN 1 obj I-NP"],
)
_STEMS = [f"q{a}{b}x" for a in "bcdfghjk" for b in "bcdfgh"]
WORDS = {tag: _STEMS[first::3] for first, tag in enumerate(("DET", "NOUN", "VERB"))}


def treebank(dwell, seed=0, readers=("ana", "bo", "cy"), texts=60):
    """Readers stay `dwell` ms longer on a noun, and half as much longer on a verb."""
    rng, dataset = np.random.default_rng(seed), Dataset([], simulated=True)
    longer = {"DET": 0, "NOUN": dwell, "VERB": dwell / 2}
    for number in range(texts):
        shape = [line.split() for line in _SHAPES[number % 3]]
        forms = [str(rng.choice(WORDS[tag])) for tag, *_ in shape]
        text = Text.split(f"s{number}", " ".join(forms))
        dataset.items.append(item := Item(text.key, text))
        rows = zip(text.spans.tolist(), forms, shape, strict=True)
        tokens = [
            Token(*span, form, tag, int(head), relation, chunk)
            for span, form, (tag, head, relation, chunk) in rows
        ]
        dataset.annotate(text, [tokens])
        for reader in readers:
            times = [rng.uniform(150, 250) + longer[tag] for tag, *_ in shape]
            dataset.trials.append(read(item, reader, range(len(shape)), times))
    return dataset


def signal():
    values = np.random.default_rng(3).normal(size=(len(_STEMS), 4))
    return Dataset([], word_tables=[WordTable("features", "made up", list("abcd"), _STEMS, values)])


def add(store, name, dataset, language="en"):
    with store.write() as session:
        create_corpus(session, name, About(name, "Made up for tests.", language=language), dataset)
