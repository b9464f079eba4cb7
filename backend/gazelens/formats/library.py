"""The texts that an import can draw on: the corpus's, the uploaded ones, and those it finds."""

from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Spans
from gazelens.formats.contents import SOURCE_ID
from gazelens.formats.linking import plain_name
from gazelens.text.areas import spelling
from gazelens.text.locating import likeness, match_characters, visible
from gazelens.text.words import Item, Text, fingerprint

WORDLESS = " (no words)"
_NEAR = 0.75
_NAMED_NEAR = 0.5  # a name that agrees is evidence too
_NEAR_MISS_PAIRS = 200_000  # beyond this many comparisons, near misses are not looked for


def _free(wanted: str, taken: Container[str]) -> str:
    wanted = " ".join(wanted.split())[:100] or "text"
    key, number = wanted, 1
    while key in taken:
        number += 1
        key = f"{wanted} ({number})"
    return key


def _condition(item: Item) -> str | None:
    found = (
        str(v) for name, v in item.variables.items() if name.casefold() in ("condition", "cond")
    )
    return next(found, None)


def are_regions(units: Sequence[str]) -> bool:
    return 5 * sum(" " in unit.strip() for unit in units) > len(units)


class Library:
    def __init__(self, existing: Sequence[Item]) -> None:
        self.items: dict[str, Item] = {}
        self.touched: dict[str, Item] = {}  # new, completed, or used by this import
        self.warnings: list[str] = []
        self.notes: Counter[str] = Counter()
        self._texts: dict[str, Text] = {}
        self._by_print: dict[str, Text] = {}
        self._by_letters: dict[str, Text] = {}
        self._of_text: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._uploaded: set[str] = set()
        self._by_spelling: dict[str, list[str]] = {}  # of uploaded items
        self._regional: dict[tuple[str, bytes], Text] = {}
        for item in existing:
            self._file(item, item.key)
        self._before = dict(self.items)
        self._read = {spelling(item.text.content): item.text.key for item in existing}

    def _file(self, item: Item, *names: str) -> Item:
        text = item.text
        if item.key not in self.items:
            self._of_text.setdefault(text.key, []).append(item.key)
        self.items[item.key], self._texts[text.key] = item, text
        if are_regions(text.words):
            self._regional[text.content, text.spans.tobytes()] = text
        elif len(text):
            self._by_print.setdefault(fingerprint(text.content), text)
            self._by_letters.setdefault(visible(text.content), text)
        for name in {
            plain_name(name) for name in (*names, item.variables.get(SOURCE_ID, item.key))
        }:
            if item.key not in self._by_name.setdefault(name, []):
                self._by_name[name].append(item.key)
        return item

    def use(self, item: Item) -> Item:
        self.touched[item.key] = item
        return item

    def changed(self) -> list[Item]:
        return [item for key, item in self.touched.items() if item is not self._before.get(key)]

    def add(self, item: Item) -> Item:
        """An uploaded item. If the corpus has its text and question, it completes that item."""
        text = self._by_print.get(fingerprint(item.text.content))
        if text is None:
            text = replace(item.text, key=_free(item.text.key, self._texts))
            if (other := self._read.get(spelling(text.content))) is not None:
                self.warnings.append(
                    f"Text {text.key} is text {other} but for case or punctuation, and was kept "
                    "apart. To join them, delete both imports and import the gaze with its texts."
                )
        elif text.content != item.text.content and item.answer_spans:
            offsets = match_characters(item.text.content, text).offsets
            moved = tuple(
                (int(offsets[start]), int(offsets[end - 1]) + 1) for start, end in item.answer_spans
            )
            item = replace(item, answer_spans=moved)
        own = self.of_text(text)
        asked = [other for other in own if other.question == item.question]
        # "Which is true?" may be asked twice, with other options.
        fitting = [other for other in asked if other.choices == item.choices] or [
            other
            for other in asked
            if not (other.choices and item.choices and other.key in self._uploaded)
        ]
        twin = next(iter(fitting), None)
        if (
            twin is None
            and len(own) == 1
            and own[0].question is None
            and own[0].key not in self._uploaded
        ):
            twin = own[0]  # gaze came first, and this is its question
        if twin is None:
            added = replace(item, key=_free(item.key, self.items), text=text)
        else:
            task = ("question", "choices", "labels", "answer_spans", "references")
            # A later import corrects an earlier one; within an import, the first counts.
            settled = twin.key in self._uploaded
            new = {
                name: value
                for name in task
                if (value := getattr(item, name)) and value != getattr(twin, name)
                if not (settled and getattr(twin, name))
            }
            if settled and twin.references:  # a table often has a row for each summary
                references = tuple(dict.fromkeys([*twin.references, *item.references]))
                new |= {"references": references} if references != twin.references else {}
            if variables := {k: v for k, v in item.variables.items() if k not in twin.variables}:
                new["variables"] = {**twin.variables, **variables}
            right = item.variables.get("right_choice")
            if not settled and (
                "choices" in new or right not in (None, twin.variables.get("right_choice"))
            ):
                # The earlier position would point at another option now.
                new["variables"] = {**variables, **twin.variables, "right_choice": right}
            added = replace(twin, **new) if new else twin
            if item.labels and twin.labels and item.labels != twin.labels:
                self.warnings.append(
                    f"Item {item.key} has the text of item {twin.key} but another label. Its "
                    f"label is now {', '.join(added.labels)}."
                )
            self.notes["texts that were there already"] += 1
        self._uploaded.add(added.key)
        self._by_spelling.setdefault(spelling(text.content), []).append(added.key)
        return self.use(self._file(added, item.key, item.text.key))

    def texts(self) -> list[Text]:
        return [text for text in self._texts.values() if len(text)]

    def withdraw(self, keys: Collection[str]) -> None:
        """Forget items that this import added, each with a text of its own."""
        for key in keys:
            text = self.items.pop(key).text
            del self.touched[key], self._texts[text.key], self._of_text[text.key]
            self._uploaded.discard(key)
        for texts in (self._by_print, self._by_letters):
            for name in [name for name, text in texts.items() if text.key not in self._texts]:
                del texts[name]
        for lists in (self._by_name, self._by_spelling):
            for own in lists.values() if keys else ():
                own[:] = [key for key in own if key in self.items]

    def of_text(self, text: Text) -> list[Item]:
        return [self.items[key] for key in self._of_text.get(text.key, [])]

    def named(self, names: Sequence[str], condition: str) -> list[Item]:
        """One item for each text that the first known name fits; uploaded texts go first.

        In a controlled experiment, one id has a text for each condition.
        """
        for name in names:
            keys = self._by_name.get(name, [])
            keys = [key for key in keys if key in self._uploaded] or keys
            if found := [self.items[key] for key in keys if len(self.items[key].text)]:
                fitting = [
                    item for item in found if not condition or _condition(item) in (condition, None)
                ]
                return list({item.text.key: item for item in reversed(fitting)}.values())[::-1]
        return []

    def only_upload(self) -> list[Item]:
        return [self.items[key] for key in self._uploaded] if len(self._uploaded) == 1 else []

    def same_text(self, shown: str, spaced: bool = True) -> Text | None:
        exact = self._by_print.get(fingerprint(shown)) if spaced else None
        return exact or self._by_letters.get(visible(shown))

    def near_text(self, shown: str, names: Sequence[str], condition: str) -> Text | None:
        """A text that was uploaded for the purpose and differs a little from the screen.

        Two conditions may differ in a word or a comma. So the corpus's own texts never match
        nearly, and neither does a text that lacks the condition which the trial has.
        """
        alike = [self.items[key] for key in self._by_spelling.get(spelling(shown), [])]
        if len({item.text.key for item in alike}) != 1:
            alike = [
                item
                for item in self.named(names, condition)
                if item.key in self._uploaded and likeness(shown, item.text.content) >= _NAMED_NEAR
            ]
            alike = alike if len(alike) == 1 else []
        if not alike or (condition and _condition(alike[0]) != condition):
            return None
        self.notes["trials matched to an uploaded text that differs from their labels"] += 1
        return alike[0].text

    def regional_text(self, name: str, content: str, spans: Spans) -> Text:
        """A text whose units are areas of several words. It never stands for the word-level one."""
        key = (content, spans.tobytes())
        if key not in self._regional:
            self._regional[key] = self.new_text(name, content, spans)
            self.warnings.append(
                "Interest areas hold several words, so each area counts as one word here, also "
                "for word length and frequency. For word-level measures, import word boxes, and "
                "define regions on the Contrast page."
            )
        return self._regional[key]

    def new_text(self, name: str, content: str, spans: Spans) -> Text:
        text = Text(_free(name, self._texts), content, spans)
        alias = {SOURCE_ID: name} if text.key != name else {}
        if content and len(self._texts) * (len(self.touched) + 1) < _NEAR_MISS_PAIRS:
            self._warn_of_near_miss(text)
        self.use(self._file(Item(_free(text.key, self.items), text, variables=alias), name))
        return text

    def _warn_of_near_miss(self, text: Text) -> None:
        for other in self._texts.values():
            close = abs(len(other.content) - len(text.content)) <= 0.2 * len(text.content)
            if close and likeness(text.content, other.content) >= _NEAR:
                pairs = zip(text.words, other.words, strict=False)
                ours, theirs = next(
                    ((a, b) for a, b in pairs if a != b), (text.words[-1], other.words[-1])
                )
                self.warnings.append(
                    f"Text {text.key} is nearly text {other.key} (“{ours}” against “{theirs}”). "
                    "They were kept apart."
                )
                return

    def wordless(self, name: str) -> Text:
        """Stands for a stimulus whose words are unknown, so that its recordings can be kept."""
        key = f"{' '.join(name.split())[:80] or 'stimulus'}{WORDLESS}"
        known = self._texts.get(key)
        return (
            known if known is not None else self.new_text(key, "", np.zeros((0, 2), dtype=np.int32))
        )

    def item_for(self, text: Text, names: Sequence[str], variables: Mapping[str, object]) -> Item:
        """Of several questions on a text, the one that the trial names or quotes."""
        own = self.of_text(text)
        quoted = {" ".join(str(value).split()) for value in variables.values()}
        for fitting in (
            own if len(own) == 1 else [],
            [item for item in own if item.question and " ".join(item.question.split()) in quoted],
            [
                item
                for item in own
                if any(item.key in self._by_name.get(name, ()) for name in names)
            ],
            [item for item in own if item.question is None],
        ):
            if len(fitting) == 1:
                return self.use(fitting[0])
        self.warnings.append(
            f"Text {text.key} has several questions, and its trials do not say which was asked. "
            "They were put on an item without a question."
        )
        return self.use(self._file(Item(_free(text.key, self.items), text)))
