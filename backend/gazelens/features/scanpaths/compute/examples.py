"""People's scanpaths by text, and their split into training, development and test texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints, Mask
from gazelens.errors import GazelensError
from gazelens.gaze.measures import FIXATED, fixated_words
from gazelens.gaze.trials import Trial
from gazelens.text.words import Item, Text, fingerprint
from gazelens.training.examples import SPLITS, split_by_text
from gazelens.wording import count

_MIN_TEXTS = 10


@dataclass(frozen=True, eq=False)
class TextScanpaths:
    """A text, with an entry in each list for each trial on it."""

    text: Text
    paths: list[Ints] = field(default_factory=list)  # the fixated words in order
    has_box: list[Mask] = field(default_factory=list)  # (words,): those that were on the screen

    @property
    def fixation_count(self) -> int:
        return sum(map(len, self.paths))

    @property
    def move_count(self) -> int:
        """A scanpath has a move for each fixation, and its stop."""
        return self.fixation_count + len(self.paths)


Splits = Mapping[str, Sequence[TextScanpaths]]  # train, dev and test


class SplitRow(TypedDict):
    """The size of a split."""

    split: str
    texts: int
    scanpaths: int
    fixations: int


def scanpaths_by_text(items: Sequence[Item], trials: Iterable[Trial]) -> list[TextScanpaths]:
    """The texts that have a scanpath, in the items' order.

    Only those fixations count that the corpus's recipe kept, and that are on a word.
    """
    by_text = {item.text.key: TextScanpaths(item.text) for item in items}
    by_item = {item.key: by_text[item.text.key] for item in items}
    for trial in trials:
        fixations = trial.cleaned
        if fixations is None or not trial.has_words:
            continue
        example = by_item[trial.item]
        words = fixated_words(fixations, example.text.spans)
        if (words >= 0).any():
            example.paths.append(words[words >= 0].astype(np.int64))
            example.has_box.append(~np.isnan(trial.measures[FIXATED]))
    return [example for example in by_text.values() if example.paths]


def require_enough_texts(corpus: str, text_count: int) -> None:
    """Raises if too few texts have scanpaths for all three splits."""
    if text_count < _MIN_TEXTS:
        raise GazelensError(
            f"{corpus} has the order of fixations for {count(text_count, 'text')}, and a model "
            f"needs {_MIN_TEXTS}, so that some can be held out. Choose another corpus, such as "
            "etsa2."
        )


def text_mark(text: Text) -> str:
    """A hash that is the same for a text in any corpus, and short enough to list thousands."""
    return fingerprint(text.content)[:12]


def split_texts(
    corpus: str,
    items: Sequence[Item],
    examples: Sequence[TextScanpaths],
    max_training_paths: int | None = None,
) -> Splits:
    """A tenth each for development and test. No seed enters, so all models get the same texts."""
    require_enough_texts(corpus, len(examples))
    first_item = {item.text.key: item for item in reversed(items)}
    assigned = split_by_text([first_item[example.text.key] for example in examples])
    splits: dict[str, list[TextScanpaths]] = {split: [] for split in SPLITS}
    for example, split in zip(examples, assigned, strict=True):
        splits[split].append(example)
    splits["train"] = _subsample(splits["train"], max_training_paths)
    return splits


def _subsample(examples: list[TextScanpaths], max_paths: int | None) -> list[TextScanpaths]:
    """Fewer readers of each text rather than fewer texts, while every text keeps one."""
    total = sum(len(example.paths) for example in examples)
    if max_paths is None or total <= max_paths:
        return examples
    rng = np.random.default_rng(0)
    thinned = []
    for index in sorted(rng.permutation(len(examples))[:max_paths]):
        example = examples[index]
        quota = max(1, len(example.paths) * max_paths // total)
        trials = rng.permutation(len(example.paths))[:quota]
        paths = [example.paths[trial] for trial in trials]
        has_box = [example.has_box[trial] for trial in trials]
        thinned.append(TextScanpaths(example.text, paths, has_box))
    return thinned


def split_rows(splits: Splits) -> list[SplitRow]:
    """How many texts, scanpaths and fixations each split has."""
    return [
        {
            "split": split,
            "texts": len(examples),
            "scanpaths": sum(len(example.paths) for example in examples),
            "fixations": sum(example.fixation_count for example in examples),
        }
        for split, examples in splits.items()
    ]
