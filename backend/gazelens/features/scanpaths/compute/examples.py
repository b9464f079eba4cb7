"""People's scanpaths, split by text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.errors import GazelensError
from gazelens.gaze.measures import FIXATED, fixated_words
from gazelens.gaze.trials import Trial
from gazelens.text.words import Item, Text, fingerprint
from gazelens.training.examples import SPLITS, split_by_text
from gazelens.wording import count

_FEWEST_TEXTS = 10


@dataclass(frozen=True, eq=False)
class ReadText:
    text: Text
    paths: list[Ints] = field(default_factory=list)  # of each trial: the fixated words in order
    known: list[Mask] = field(default_factory=list)  # of each trial: the words with a box

    @property
    def fixations(self) -> int:
        return sum(map(len, self.paths))


def read_texts(items: Sequence[Item], trials: Iterable[Trial]) -> list[ReadText]:
    """From the fixations that the corpus's recipe kept, without those on no word."""
    texts = {item.text.key: ReadText(item.text) for item in items}
    of_item = {item.key: texts[item.text.key] for item in items}
    for trial in trials:
        fixations = trial.cleaned
        if fixations is None or not trial.has_words:
            continue
        own = of_item[trial.item]
        words = fixated_words(fixations, own.text.spans)
        if (words >= 0).any():
            own.paths.append(words[words >= 0].astype(np.int64))
            own.known.append(~np.isnan(trial.measures[FIXATED]))
    return [each for each in texts.values() if each.paths]


def require_enough_texts(name: str, texts: int) -> None:
    if texts < _FEWEST_TEXTS:
        raise GazelensError(
            f"{name} has the order of fixations for {count(texts, 'text')}, and a model needs "
            f"{_FEWEST_TEXTS}, so that some can be held out. Choose another corpus, such as etsa2."
        )


def text_mark(text: Text) -> str:
    """The same for a text in any corpus, and short enough to list thousands."""
    return fingerprint(text.content)[:12]


def split_texts(
    name: str, items: Sequence[Item], texts: Sequence[ReadText], most_paths: int | None = None
) -> dict[str, list[ReadText]]:
    """A tenth each for development and test. No seed enters, so all models meet the same texts."""
    require_enough_texts(name, len(texts))
    first = {item.text.key: item for item in reversed(items)}
    splits = split_by_text([first[each.text.key] for each in texts])
    found = {
        split: [each for each, own in zip(texts, splits, strict=True) if own == split]
        for split in SPLITS
    }
    return found | {"train": _at_most(found["train"], most_paths)}


def _at_most(texts: list[ReadText], most: int | None) -> list[ReadText]:
    """Fewer readers of each text rather than fewer texts, while every text keeps one."""
    total, random = sum(len(each.paths) for each in texts), np.random.default_rng(0)
    if most is None or total <= most:
        return texts

    def thinned(each: ReadText) -> ReadText:
        kept = random.permutation(len(each.paths))[: max(1, len(each.paths) * most // total)]
        return replace(
            each, paths=[each.paths[n] for n in kept], known=[each.known[n] for n in kept]
        )

    return [thinned(texts[n]) for n in sorted(random.permutation(len(texts))[:most])]


def split_counts(splits: Mapping[str, Sequence[ReadText]]) -> list[dict[str, str | int]]:
    return [
        {
            "split": split,
            "texts": len(texts),
            "scanpaths": sum(len(each.paths) for each in texts),
            "fixations": sum(each.fixations for each in texts),
        }
        for split, texts in splits.items()
    ]
