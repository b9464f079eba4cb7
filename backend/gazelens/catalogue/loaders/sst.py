"""The Stanford Sentiment Treebank's sentences, with ZuCo's three classes and in its spelling."""

import re

from gazelens.catalogue.loaders.published import SPLITS, Files
from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

_CLASSES = {1: "negative", 2: "negative", 3: "neutral", 4: "positive", 5: "positive"}
# Spaces that the treebank's tokeniser put in. ZuCo's readers saw `` and '' as they are.
_ADDED_SPACE = re.compile(
    r"(?<=[(`$#]) "
    r"| (?=(?:n't|'(?:s|re|ve|ll|d|m)|[.,;:?!%)']+)(?: |$))"
    r"|(?:(?<=\bgon)|(?<=\bwan)) (?=na\b)|(?<=\bgot) (?=ta\b)",
    re.IGNORECASE,
)


def detokenise(sentence: str) -> str:
    """The sentence with punctuation and contractions joined to their words again."""
    return _ADDED_SPACE.sub("", sentence)


def read_sst(files: Files) -> Dataset:
    """An item for each sentence, with its split and a rating of 1 to 5 (Socher et al., 2013)."""
    items = []
    for split in SPLITS:
        for number, line in enumerate(files[f"sst_{split}.txt"].splitlines(), start=1):
            label, sentence = line.decode().split("\t")
            rating = int(label.removeprefix("__label__"))
            text = Text.split(f"{split}-{number}", detokenise(sentence))
            variables = {"split": split, "rating": rating}
            items.append(Item(text.key, text, labels=(_CLASSES[rating],), variables=variables))
    return Dataset(items)
