"""Training data that comes as train.csv, dev.csv and test.csv."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from gazelens.text.words import Item

_NAMES = {"train": "train", "training": "train", "test": "test"}
_NAMES |= dict.fromkeys(("dev", "val", "valid", "validation"), "dev")


def splits_by_file(names: Iterable[str]) -> dict[str, str]:
    """By file name: train, dev or test. Only a training file with another split beside it counts,
    so test.csv alone is just a name."""
    splits = {}
    for name in names:
        words = re.findall("[a-z]+", PurePosixPath(name).stem.lower())
        named = {_NAMES[word] for word in words if word in _NAMES}
        if len(named) == 1:
            splits[name] = named.pop()
    return splits if set(splits.values()) > {"train"} else {}


def in_split(item: Item, split: str | None) -> Item:
    """The item with the variable `split`, unless a column has given it one."""
    if split is None or any(name.casefold() == "split" for name in item.variables):
        return item
    return replace(item, variables={**item.variables, "split": split})
