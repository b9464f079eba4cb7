"""MCTest: stories with four questions of four options each."""

import re
from itertools import product

from gazelens.catalogue.loaders.published import SPLITS, Files
from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text


def read_mctest(files: Files) -> Dataset:
    """An item for each question of MC160 and MC500, with its split (Richardson et al., 2013)."""
    items = []
    for split, part in product(SPLITS, ("mc160", "mc500")):
        stories, answers = (
            files[f"{part}.{split}.{kind}"].decode().splitlines() for kind in ("tsv", "ans")
        )
        for line, letters in zip(stories, answers, strict=True):
            key, _, story, *cells = line.split("\t")
            text = Text.split(key, " ".join(re.sub(r"\\newline|\\tab", " ", story).split()))
            for number, letter in enumerate(letters.split()):
                typed_question, *choices = (
                    cell.strip() for cell in cells[5 * number : 5 * number + 5]
                )
                sentences_needed, question = typed_question.split(":", 1)
                variables = {
                    "split": split,
                    "article": key,
                    "sentences_needed": sentences_needed,
                    "right_choice": "ABCD".index(letter),
                }
                name = f"{key}-q{number + 1}"
                items.append(
                    Item(name, text, question.strip(), tuple(choices), variables=variables)
                )
    return Dataset(items)
