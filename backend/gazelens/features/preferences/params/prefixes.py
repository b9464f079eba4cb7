"""The prefixes that a language model continues: the first words of other corpora's texts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.catalogue.params import name_of_copy
from gazelens.features.preferences.compute.recipes import PREFIX_WORDS
from gazelens.features.train.params.data import catalogue_data
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.text.overlap import overlapping
from gazelens.text.words import Item
from gazelens.wording import count

_MIN_PREFIXES = 10  # of a split that is used
_SPLIT_BY_TURN = ("test", "dev", *["train"] * 8)  # for the texts that name no split


def checked_prefix_corpora(session: Session, corpus: str, requested: Sequence[str]) -> list[str]:
    """The names of the corpora to take prefixes from, by default that of SST.

    It raises for the ranked `corpus`, and for one that neither exists nor can be fetched.
    """
    names = list(dict.fromkeys(requested)) or [name_of_copy(session, "sst")]
    if corpus in names:
        raise GazelensError(f"Prompts must not come from {corpus}. Choose other --data.")
    for name in set(names) - catalogue_data(session).keys():
        corpus_row(session, name, changing=False)
    return names


def load_prefixes(
    session: Session, corpus: str, prefix_corpora: Sequence[str], counts: Mapping[str, int]
) -> dict[str, list[str]]:
    """For each split in `counts`, up to that many distinct prefixes, in a fixed random order.

    No prefix is in two splits, and none is from a text that the ranked `corpus` holds.
    """
    ranked_items = _items_of(session, corpus)
    items = [item for name in prefix_corpora for item in _items_of(session, name)]
    candidates = _prefixes_by_split(items, ranked_items)
    taken: set[str] = set()
    prefixes = {}
    for split in ("test", "dev", "train"):
        unused = [prefix for prefix in dict.fromkeys(candidates[split]) if prefix not in taken]
        taken.update(unused)
        if split not in counts:
            continue
        if len(unused) < _MIN_PREFIXES:
            raise GazelensError(
                f"The {split} split of {' and '.join(prefix_corpora)} gives "
                f"{count(len(unused), 'prompt')} that {corpus} does not hold, and "
                f"{_MIN_PREFIXES} are needed. Choose other --data."
            )
        prefixes[split] = unused[: counts[split]]
    return prefixes


def _items_of(session: Session, corpus: str) -> list[Item]:
    return load_items(session, corpus_row(session, corpus, changing=False).id)


def _prefixes_by_split(items: Sequence[Item], ranked: Sequence[Item]) -> dict[str, list[str]]:
    """Shuffled, and with repeats."""
    is_ranked = overlapping(items, ranked).removed
    prefixes: dict[str, list[str]] = defaultdict(list)
    for turn, index in enumerate(np.random.default_rng(0).permutation(len(items)).tolist()):
        item, words = items[index], items[index].text.words
        split = item.variables.get("split") or _SPLIT_BY_TURN[turn % len(_SPLIT_BY_TURN)]
        if not is_ranked[index] and len(words) >= PREFIX_WORDS:
            prefixes[split].append(" ".join(words[:PREFIX_WORDS]))
    return prefixes
