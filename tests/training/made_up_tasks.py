"""Made-up tasks that a tiny model learns in seconds."""

import numpy as np

from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

FILLERS = ["the", "film", "and", "is", "did", "she"]
NAMES = list("abcdefgh")


def made_up_task(task, size=240):
    """A label is told by one word. An answer is the word after "row", or is the one in the text."""
    rng, items = np.random.default_rng(0), []
    for number in range(size):
        words = rng.choice(FILLERS, rng.integers(5, 9)).tolist()
        names, position = rng.permutation(NAMES).tolist(), int(rng.integers(len(words)))
        label, cue = [("negative", "row"), ("positive", "light")][number % 2]
        words[position:position] = [cue] if task == "classification" else ["row", names[0]]
        text = Text.split(str(number), " ".join(words))
        if task == "classification":
            fields = {"labels": (label,)}
        elif task == "span":
            answer = tuple(text.spans[position + 1].tolist())
            fields = {"question": "she did row?", "answer_spans": (answer,)}
        else:
            fields = {"question": "she did?", "choices": tuple(names[:3])}
        items.append(Item(text.key, text, **fields, variables={"right_choice": 0}))
    return Dataset(items, simulated=True)
