"""From corpora to training, development and test items, none of which people were seen to read."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.errors import GazelensError
from gazelens.text.overlap import overlapping
from gazelens.text.words import Item, Text, fingerprint
from gazelens.training.recipes import TASK_TITLES, LearnedTask, Recipe
from gazelens.wording import count

SPLITS = ("train", "dev", "test")
_SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev")
_NEEDS = {
    "classification": "a label",
    "span": "a question and a marked answer",
    "choice": "options, one of them marked as right",
}
MAX_LABELS = 1000


@dataclass(frozen=True, eq=False)
class Examples:
    task: LearnedTask
    splits: dict[str, list[Item]]
    counts: list[dict[str, str | int]]  # a row for each corpus and split
    gaze_texts_found: int

    @property
    def labels(self) -> list[str]:
        if self.task != "classification":
            return []
        return sorted({label for item in self.splits["train"] for label in item.labels})

    @property
    def learned_from(self) -> list[str]:
        """The development texts too, since they choose the weights that stay."""
        return [item.text.content for split in ("train", "dev") for item in self.splits[split]]


def suits(item: Item, task: LearnedTask) -> bool:
    if task == "choice":
        return len(item.choices) > 1 and item.right_choice is not None
    return bool(item.question and item.answer_spans) if task == "span" else bool(item.labels)


def guess_task(items: Sequence[Item]) -> LearnedTask | None:
    """The first that suits half of the items. Those with options often mark a span too."""
    tasks: tuple[LearnedTask, ...] = ("choice", "span", "classification")
    suited = {task: sum(suits(item, task) for item in items) for task in tasks}
    return next((t for t in tasks if suited[t] and 2 * suited[t] >= max(suited.values())), None)


def prepare(
    data: Mapping[str, Sequence[Item]], gaze: Sequence[Item], task: LearnedTask, recipe: Recipe
) -> Examples:
    """No seed enters here, so that models of all seeds are scored on the same items."""
    named = [(name, item) for name, items in data.items() for item in items]
    given = [split for name, items in data.items() for split in _splits(name, items)]
    overlap = overlapping([item for _, item in named], gaze)
    fates = [
        "unsuited" if not suits(item, task) else "in_gaze_corpus" if removed else "usable"
        for (_, item), removed in zip(named, overlap.removed, strict=True)
    ]
    seen: dict[str, str] = {}
    for split in SPLITS:  # a text that is in an earlier split must not be scored in a later one
        for index in (n for n, own in enumerate(given) if own == split and fates[n] == "usable"):
            if seen.setdefault(fingerprint(named[index][1].text.content), split) != split:
                fates[index] = "in_earlier_split"
    held_out = recipe.max_held_out
    caps = {"train": recipe.max_examples, "dev": held_out, "test": held_out and 3 * held_out}
    splits = {}
    for split, cap in caps.items():
        usable = [n for n, own in enumerate(given) if own == split and fates[n] == "usable"]
        chosen = sorted(np.random.default_rng(0).permutation(usable)[:cap].tolist())
        for index in chosen:
            fates[index] = "used"
        splits[split] = [named[index][1] for index in chosen]
    tally = Counter(zip((name for name, _ in named), given, fates, strict=True))
    counts: list[dict[str, str | int]] = [
        {"data": name, "split": split, "items": sum(row.values()), **row}
        for name in data
        for split in SPLITS
        for row in [
            {
                fate: tally[name, split, fate]
                for fate in ("in_gaze_corpus", "unsuited", "in_earlier_split", "usable", "used")
            }
        ]
        if any(row.values())
    ]
    for row in counts:
        row["usable"] = int(row["usable"]) + int(row["used"])
    examples = Examples(task, splits, counts, overlap.found)
    _require_enough(examples, " and ".join(data), Counter(fates))
    return examples


def _splits(name: str, items: Sequence[Item]) -> list[str]:
    """As their `split` variable says. A split that is absent gets a tenth of the training texts."""
    given = []
    for item in items:
        variables = {key.casefold(): value for key, value in item.variables.items()}
        written = str(variables.get("split") or "train")
        if (split := _SPLIT_NAMES.get(written.strip().casefold())) is None:
            raise GazelensError(
                f"In {name}, item {item.key} has the split {written!r}. Use train, dev or test, "
                "or leave the column out."
            )
        given.append(split)
    groups = [str(i.variables.get("article") or fingerprint(i.text.content)) for i in items]
    spare = {group for group, split in zip(groups, given, strict=True) if split == "train"}
    order = iter(sorted(spare, key=lambda group: (zlib.crc32(group.encode()), group)))
    moved = {
        next(order): split
        for split in SPLITS[1:]
        if split not in given and len(spare) > 2
        for _ in range(max(1, len(spare) // 10))
    }
    pairs = zip(groups, given, strict=True)
    return [moved.get(group, split) if split == "train" else split for group, split in pairs]


def split_by_text(items: Sequence[Item], dev: float = 0.1, test: float = 0.1) -> list[str]:
    """For gaze, which has no splits of its own. An article stays whole if there are ten of them."""
    groups = texts = [fingerprint(item.text.content) for item in items]
    article = {text: i.variables.get("article") for text, i in zip(texts, items, strict=True)}
    if len(set(articles := [str(article[text] or text) for text in texts])) >= 10:
        groups = articles
    order = sorted(set(groups), key=lambda group: (zlib.crc32(group.encode()), group))
    sizes = {"dev": len(order) * dev, "test": len(order) * test}
    held = [split for split, size in sizes.items() if size for _ in range(round(size) or 1)]
    moved = dict(zip(order, held, strict=False))
    return [moved.get(group, "train") for group in groups]


def _require_enough(examples: Examples, names: str, fates: Counter[str]) -> None:
    if not fates["used"] and not fates["in_gaze_corpus"]:
        raise GazelensError(
            f"{TASK_TITLES[examples.task]} needs items with {_NEEDS[examples.task]}, and {names} "
            "has none. Choose another task or other training data."
        )
    for split, items in examples.splits.items():
        if not items:
            raise GazelensError(
                f"Nothing of {names} is left for the {split} split, with "
                f"{count(fates['in_gaze_corpus'], 'item')} removed for being in the gaze corpus. "
                "Choose training data with other texts, from at least three texts or articles."
            )
    if examples.task == "classification" and not 2 <= len(examples.labels) <= MAX_LABELS:
        raise GazelensError(
            f"A classifier needs from 2 to {MAX_LABELS:,} different labels, and {names} has "
            f"{len(examples.labels):,}. Check which column was imported as the label."
        )


def focused(item: Item, task: LearnedTask, words: int | None) -> Item:
    """The item on at most about this many words in a row, since cost grows with the text.

    They hold the marked answer, or share most with the question and all of its options.
    """
    spans = item.text.spans
    if words is None or task == "classification" or len(spans) <= words:
        return item
    if task == "span":
        start, end = item.answer_spans[0]
        first = int(np.searchsorted(spans[:, 1], start, side="right"))
        last = int(np.searchsorted(spans[:, 0], end))
        words = max(words, last - first)
        lots = np.random.default_rng(zlib.crc32(f"{item.question}".encode()))
        begin = int(lots.integers(max(0, last - words), min(first, len(spans) - words) + 1))
    else:
        asked = set(re.findall(r"\w+", " ".join([item.question or "", *item.choices]).casefold()))
        own = ["".join(re.findall(r"\w+", word.casefold())) for word in item.text.words]
        repeats = Counter(own)
        shared = [(word in asked) / repeats[word] for word in own]
        begin = int(np.argmax(np.convolve(shared, np.hanning(words + 2)[1:-1] ** 0.25, "valid")))
    kept = spans[begin : begin + words]
    left, right = int(kept[0, 0]), int(kept[-1, 1])
    text = Text(item.text.key, item.text.content[left:right], kept - left)
    marked = [(max(s, left) - left, e - left) for s, e in item.answer_spans[:1] if task == "span"]
    return replace(item, text=text, answer_spans=tuple(marked))
