"""Made-up tasks that a tiny model learns in seconds."""

import numpy as np

from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

FILLERS = ["the", "film", "and", "is", "did", "she"]
NAMES = list("abcdefgh")


def lesson(task, size=240):
    """A label is told by one word. An answer is the word after "row", or is the one in the text."""
    random, items = np.random.default_rng(0), []
    for number in range(size):
        words = random.choice(FILLERS, random.integers(5, 9)).tolist()
        names, place = random.permutation(NAMES).tolist(), int(random.integers(len(words)))
        mood = ["negative", "positive"][number % 2]
        words[place:place] = (
            [["row", "light"][number % 2]]
            if task == "classification"
            else [
                "row",
                names[0],
            ]
        )
        text = Text.split(str(number), " ".join(words))
        fields = {
            "classification": {"labels": (mood,)},
            "span": {"question": "she did row?", "answer_spans": (tuple(text.spans[place + 1]),)},
            "choice": {"question": "she did?", "choices": tuple(names[:3])},
        }[task]
        fields = {
            name: tuple((int(a), int(b)) for a, b in value) if name == "answer_spans" else value
            for name, value in fields.items()
        }
        items.append(Item(text.key, text, **fields, variables={"right_choice": 0}))
    return Dataset(items, simulated=True)
