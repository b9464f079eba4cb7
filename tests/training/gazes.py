"""Made-up readers with a planted habit that neither length nor frequency explains."""

import numpy as np

from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text
from tests.made_up import read

WORDS = ["the", "and", "did", "she", "row"]


def habits(texts=40, **fields):
    """Readers skip "and", fixate "did" three times, and fixate other words once."""
    rng, items = np.random.default_rng(1), []
    for number in range(texts):
        words = ["she", "and", "did", *rng.choice(WORDS, rng.integers(6, 10))]
        text = Text.split(f"t{number}", " ".join(rng.permutation(words)))
        items.append(Item(text.key, text))
    trials = [read(i, reader, habit(i.text), **fields) for i in items for reader in ("ana", "bo")]
    return Dataset(items, trials)


def habit(text):
    counts = [{"and": 0, "did": 3}.get(word, 1) for word in text.words]
    return np.repeat(np.arange(len(text)), counts).tolist()
