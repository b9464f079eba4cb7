"""From corpora to training, development and test items, without any text of the gaze corpus."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazelens.errors import GazelensError
from gazelens.text.overlap import overlapping
from gazelens.text.words import Item, Text, fingerprint
from gazelens.training.recipes import TASK_TITLES, LearnedTask, Recipe
from gazelens.wording import count

SPLITS = ("train", "dev", "test")
_SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev")
REQUIRED_FIELDS = {
    "classification": "a label",
    "span": "a question and a marked answer",
    "choice": "options, one of them marked as right",
}
MAX_LABELS = 1000


# What becomes of an item. A "usable" one could have been used, but was not drawn.
_Status = Literal["in_gaze_corpus", "unsuited", "in_earlier_split", "usable", "used"]


class SplitCounts(TypedDict):
    """What became of the items in one split of one corpus. These keys are stored."""

    data: str  # the corpus's name
    split: str
    items: int
    in_gaze_corpus: int
    unsuited: int  # they lack what the task needs
    in_earlier_split: int
    usable: int  # all others
    used: int  # those of the usable ones that were drawn


@dataclass(frozen=True, eq=False)
class Examples:
    """The items to train and score a model on."""

    task: LearnedTask
    splits: dict[str, list[Item]]  # "train", "dev" and "test"
    counts: list[SplitCounts]
    gaze_texts_found: int  # how many of the gaze corpus's texts were in the training data

    @property
    def labels(self) -> list[str]:
        """Those of the training split, sorted. Empty unless the task is classification."""
        if self.task != "classification":
            return []
        return sorted({label for item in self.splits["train"] for label in item.labels})

    @property
    def learned_from(self) -> list[str]:
        """The training texts, and the development texts, which choose the weights that stay."""
        return [item.text.content for split in ("train", "dev") for item in self.splits[split]]


def suits(item: Item, task: LearnedTask) -> bool:
    """Whether the item has the right answer that this task learns from."""
    if task == "choice":
        return len(item.choices) > 1 and item.right_choice is not None
    if task == "span":
        return bool(item.question and item.answer_spans)
    return bool(item.labels)


def guess_task(items: Sequence[Item]) -> LearnedTask | None:
    """The first task that suits at least half as many items as the best does. None if none suits.

    Multiple choice comes first, since items with options often mark a span too.
    """
    tasks: tuple[LearnedTask, ...] = ("choice", "span", "classification")
    suited = {task: sum(suits(item, task) for item in items) for task in tasks}
    for task in tasks:
        if suited[task] and 2 * suited[task] >= max(suited.values()):
            return task
    return None


@dataclass(eq=False)
class _Candidate:
    corpus: str
    item: Item
    split: str
    status: _Status = "usable"


def prepare(
    data: Mapping[str, Sequence[Item]], gaze: Sequence[Item], task: LearnedTask, recipe: Recipe
) -> Examples:
    """Split the corpora in `data`, by name, and draw as many items as the recipe allows.

    Items that overlap a text of `gaze` are left out. No seed enters here, so that models of all
    seeds are scored on the same items. Raises if too little is left to learn from.
    """
    candidates = [
        _Candidate(name, item, split)
        for name, items in data.items()
        for item, split in zip(items, _assign_splits(name, items), strict=True)
    ]
    overlap = overlapping([candidate.item for candidate in candidates], gaze)
    for candidate, in_gaze_corpus in zip(candidates, overlap.removed, strict=True):
        if not suits(candidate.item, task):
            candidate.status = "unsuited"
        elif in_gaze_corpus:
            candidate.status = "in_gaze_corpus"
    _exclude_repeated_texts(candidates)
    max_dev = recipe.max_held_out
    max_test = None if max_dev is None else 3 * max_dev
    limits = {"train": recipe.max_examples, "dev": max_dev, "test": max_test}
    splits = {split: _draw(candidates, split, limit) for split, limit in limits.items()}
    examples = Examples(task, splits, _count(candidates, list(data)), overlap.found)
    statuses = Counter(candidate.status for candidate in candidates)
    _require_enough(examples, " and ".join(data), statuses)
    return examples


def _usable(candidates: Sequence[_Candidate], split: str) -> list[_Candidate]:
    return [c for c in candidates if c.split == split and c.status == "usable"]


def _exclude_repeated_texts(candidates: Sequence[_Candidate]) -> None:
    """A text that is in an earlier split must not be scored in a later one."""
    first_split: dict[str, str] = {}
    for split in SPLITS:
        for candidate in _usable(candidates, split):
            if first_split.setdefault(fingerprint(candidate.item.text.content), split) != split:
                candidate.status = "in_earlier_split"


def _draw(candidates: Sequence[_Candidate], split: str, limit: int | None) -> list[Item]:
    """At most `limit` of the split's usable items, in their order. They are marked as used."""
    usable = _usable(candidates, split)
    drawn = np.random.default_rng(0).permutation(len(usable))[:limit]
    chosen = [usable[index] for index in sorted(drawn)]
    for candidate in chosen:
        candidate.status = "used"
    return [candidate.item for candidate in chosen]


def _count(candidates: Sequence[_Candidate], corpora: Sequence[str]) -> list[SplitCounts]:
    """A row for each corpus and split that has any item."""
    rows: list[SplitCounts] = []
    for corpus, split in product(corpora, SPLITS):
        statuses = Counter(c.status for c in candidates if c.corpus == corpus and c.split == split)
        if statuses:
            rows.append(
                {
                    "data": corpus,
                    "split": split,
                    "items": statuses.total(),
                    "in_gaze_corpus": statuses["in_gaze_corpus"],
                    "unsuited": statuses["unsuited"],
                    "in_earlier_split": statuses["in_earlier_split"],
                    "usable": statuses["usable"] + statuses["used"],
                    "used": statuses["used"],
                }
            )
    return rows


def _stated_split(corpus: str, item: Item) -> str:
    """The split that the item's variable `split` names, or "train" without one."""
    variables = {key.casefold(): value for key, value in item.variables.items()}
    written = str(variables.get("split") or "train")
    split = _SPLIT_NAMES.get(written.strip().casefold())
    if split is None:
        raise GazelensError(
            f"In {corpus}, item {item.key} has the split {written!r}. Use train, dev or test, "
            "or leave the column out."
        )
    return split


def _in_hash_order(groups: Iterable[str]) -> list[str]:
    """The distinct groups, shuffled in a way that depends on nothing but their names."""
    return sorted(set(groups), key=lambda group: (zlib.crc32(group.encode()), group))


def _assign_splits(corpus: str, items: Sequence[Item]) -> list[str]:
    """Each item's stated split. A split that is absent gets a tenth of the training groups.

    A group is an article, or else a text.
    """
    stated = [_stated_split(corpus, item) for item in items]
    groups = [
        str(item.variables.get("article") or fingerprint(item.text.content)) for item in items
    ]
    pairs = list(zip(groups, stated, strict=True))
    training_groups = _in_hash_order(group for group, split in pairs if split == "train")
    held_out: list[str] = []
    if len(training_groups) > 2:
        for split in ("dev", "test"):
            if split not in stated:
                held_out += [split] * max(1, len(training_groups) // 10)
    moved = dict(zip(training_groups, held_out, strict=False))
    return [moved.get(group, split) if split == "train" else split for group, split in pairs]


def split_by_text(items: Sequence[Item], dev: float = 0.1, test: float = 0.1) -> list[str]:
    """Each item's split, for gaze corpora, which state none. `dev` and `test` are shares.

    Items with the same text stay together, and so does an article if there are ten or more.
    """
    texts = [fingerprint(item.text.content) for item in items]
    pairs = zip(texts, items, strict=True)
    article_of = {text: item.variables.get("article") for text, item in pairs}
    articles = [str(article_of[text] or text) for text in texts]
    groups = articles if len(set(articles)) >= 10 else texts
    order = _in_hash_order(groups)
    held_out: list[str] = []
    for split, share in (("dev", dev), ("test", test)):
        if share:
            held_out += [split] * max(1, round(len(order) * share))
    moved = dict(zip(order, held_out, strict=False))
    return [moved.get(group, "train") for group in groups]


def _require_enough(examples: Examples, names: str, statuses: Counter[_Status]) -> None:
    if not statuses["used"] and not statuses["in_gaze_corpus"]:
        raise GazelensError(
            f"{TASK_TITLES[examples.task]} needs items with {REQUIRED_FIELDS[examples.task]}, "
            f"and {names} has none. Choose another task or other training data."
        )
    for split, items in examples.splits.items():
        if not items:
            removed = count(statuses["in_gaze_corpus"], "item")
            raise GazelensError(
                f"Nothing of {names} is left for the {split} split, with {removed} removed for "
                "being in the gaze corpus. Choose training data with other texts, from at least "
                "three texts or articles."
            )
    if examples.task == "classification" and not 2 <= len(examples.labels) <= MAX_LABELS:
        raise GazelensError(
            f"A classifier needs from 2 to {MAX_LABELS:,} different labels, and {names} has "
            f"{len(examples.labels):,}. Check which column was imported as the label."
        )


def focused(item: Item, task: LearnedTask, words: int | None) -> Item:
    """The item cut to about so many words in a row, since the cost of training grows with them.

    They hold the first marked answer, or share most with the question and all of its options.
    A classifier's item is never cut.
    """
    spans = item.text.spans
    if words is None or task == "classification" or len(spans) <= words:
        return item
    stretch = _around_answer(item, words) if task == "span" else _most_like_question(item, words)
    kept = spans[stretch]
    left, right = int(kept[0, 0]), int(kept[-1, 1])
    text = Text(item.text.key, item.text.content[left:right], kept - left)
    if task == "choice":
        return replace(item, text=text, answer_spans=())
    start, end = item.answer_spans[0]
    return replace(item, text=text, answer_spans=((max(start, left) - left, end - left),))


def _around_answer(item: Item, words: int) -> slice:
    """So many words, or as many as the answer has, with it at a random place among them."""
    spans, (start, end) = item.text.spans, item.answer_spans[0]
    first = int(np.searchsorted(spans[:, 1], start, side="right"))
    after_last = int(np.searchsorted(spans[:, 0], end))
    words = max(words, after_last - first)
    rng = np.random.default_rng(zlib.crc32(f"{item.question}".encode()))
    begin = int(rng.integers(max(0, after_last - words), min(first, len(spans) - words) + 1))
    return slice(begin, begin + words)


def _most_like_question(item: Item, words: int) -> slice:
    """The stretch with most words of the question and options. Words that repeat count less."""
    question = " ".join([item.question or "", *item.choices]).casefold()
    question_words = set(re.findall(r"\w+", question))
    text_words = ["".join(re.findall(r"\w+", word.casefold())) for word in item.text.words]
    frequency = Counter(text_words)
    relevance = [1 / frequency[word] if word in question_words else 0.0 for word in text_words]
    taper = np.hanning(words + 2)[1:-1] ** 0.25  # which centres the stretch on what it holds
    begin = int(np.argmax(np.convolve(relevance, taper, "valid")))
    return slice(begin, begin + words)
