"""The texts and items of a corpus while it is derived, and the names by which files find them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazelens.arrays import Spans
from gazelens.formats.contents import SOURCE_ID
from gazelens.formats.naming import free_name
from gazelens.importing.recordings.linking import plain_name
from gazelens.importing.versions import source_id, stated_condition
from gazelens.text.areas import spelling
from gazelens.text.locating import likeness, match_characters, visible
from gazelens.text.words import Item, Text, fingerprint

WORDLESS = " (no words)"
_NAMED_NEAR = 0.5  # how alike two texts of one name must be
_TASK = ("question", "choices", "labels", "answer_spans", "references")


def are_regions(units: Sequence[str]) -> bool:
    return 5 * sum(" " in unit.strip() for unit in units) > len(units)


@dataclass(frozen=True)
class Giver:
    """The file that is being read."""

    import_id: str = ""
    rank: int = 0  # of its import in time
    file: str = ""
    has_ids: bool = False


class Library:
    def __init__(self, pinned: Sequence[Text] = ()) -> None:
        """`pinned` texts keep their white space, since something stored has offsets into it."""
        self.items: dict[str, Item] = {}
        self.giver = Giver()
        self.givers: dict[str, Giver] = {}  # by item key: the first
        self.warnings: dict[str, list[str]] = {}  # by import
        self.notes: dict[str, Counter[str]] = {}
        self._pinned = {fingerprint(text.content): text for text in pinned}
        self._texts: dict[str, Text] = {}
        self._by_print: dict[str, Text] = {}
        self._by_letters: dict[str, Text] = {}
        self._exact: dict[tuple[str, bytes], Text] = {}
        self._of_text: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._uploaded: dict[str, dict[Giver, str]] = {}  # by item key: each file's id for it
        self._uploads: dict[str, set[str]] = {}  # by import: item keys
        self._by_spelling: dict[str, list[str]] = {}  # of uploaded items
        self._ranks: dict[tuple[str, str], int] = {}  # of who gave a part of an item's task

    def _warn(self, sentence: str) -> None:
        self.warnings.setdefault(self.giver.import_id, []).append(sentence)

    def _note(self, what: str) -> None:
        self.notes.setdefault(self.giver.import_id, Counter())[what] += 1

    def _file(self, item: Item, *names: str) -> Item:
        text = item.text
        if item.key not in self.items:
            self._of_text.setdefault(text.key, []).append(item.key)
            self.givers[item.key] = self.giver
        self.items[item.key], self._texts[text.key] = item, text
        self._exact.setdefault(text.wording, text)
        if len(text) and not are_regions(text.words):
            self._by_print.setdefault(fingerprint(text.content), text)
            self._by_letters.setdefault(visible(text.content), text)
        for name in {*names, item.variables.get(SOURCE_ID, item.key)}:
            if item.key not in (keys := self._by_name.setdefault(plain_name(name), [])):
                keys.append(item.key)
        return item

    def _new(self, name: str, content: str, spans: Spans) -> Text:
        text = Text(free_name(name, self._texts), content, spans)
        pinned = self._pinned.get(fingerprint(content)) if self._pinned else None
        if pinned is not None and list(map(visible, pinned.words)) == list(
            map(visible, text.words)
        ):
            return replace(pinned, key=text.key)
        return text

    def is_pinned(self, content: str) -> bool:
        return fingerprint(content) in self._pinned

    def settle(self, item: Item) -> None:
        """An item that is in the corpus's terms already, and keeps its key."""
        known = self._texts.get(item.text.key)
        if known is not None and known.wording != item.text.wording:
            item = replace(item, text=replace(item.text, key=free_name(known.key, self._texts)))
        if (twin := self.items.get(item.key)) and twin.text.key != item.text.key:
            item = replace(item, key=free_name(item.key, self.items))
        if item.key not in self.items:
            self._file(item, item.key)
            self._ranks |= {(item.key, name): self.giver.rank for name in _TASK}

    def as_shown(self, shown: Item) -> Item:
        """The item of a settled trial, whose offsets need this very text.

        Its question only finds the item, since keys shift. It goes with the import that gave it.
        """
        known = self.items.get(shown.key)
        is_known = known is not None and known.text.wording == shown.text.wording
        if known and is_known and shown.question in (None, known.question):
            return known
        if not len(shown.text):
            return self.of_text(self.wordless(shown.key.removesuffix(WORDLESS)))[0]
        if (text := self._exact.get(shown.text.wording)) is None:
            text = replace(shown.text, key=free_name(shown.text.key, self._texts))
        elif shown.question is None:
            return self.item_for(text, [plain_name(shown.key)], {})
        for question in (shown.question, None):
            if asked := [item for item in self.of_text(text) if item.question == question]:
                return asked[0]
        key = free_name(shown.key, self.items)
        return self._file(replace(shown, key=key, text=text, question=None))

    def add(self, item: Item) -> Item:
        """An uploaded item. If its text and question are there, it completes that item."""
        name = source_id(item)
        text = self._by_print.get(fingerprint(item.text.content))
        if text is None:
            text = self._new(item.text.key, item.text.content, item.text.spans)
        if text.content != item.text.content and item.answer_spans:
            offsets = match_characters(item.text.content, text).offsets
            moved = tuple(
                (int(offsets[start]), int(offsets[end - 1]) + 1) for start, end in item.answer_spans
            )
            item = replace(item, answer_spans=moved)
        if (twin := self._twin(item, name, text)) is None:
            added = replace(item, key=free_name(item.key, self.items), text=text)
            if text.key != name and (added.key != item.key or self.giver.has_ids):
                added = replace(added, variables={SOURCE_ID: name, **added.variables})
            self._ranks |= {(added.key, part): self.giver.rank for part in _TASK}
        else:
            added = self._completed(twin, item)
        self._uploaded.setdefault(added.key, {}).setdefault(self.giver, name)
        self._uploads.setdefault(self.giver.import_id, set()).add(added.key)
        self._by_spelling.setdefault(spelling(text.content), []).append(added.key)
        return self._file(added, item.key, item.text.key)

    def _twin(self, item: Item, name: str, text: Text) -> Item | None:
        on_text = self.of_text(text)
        asked = [other for other in on_text if other.question == item.question]
        if self.giver.has_ids and item.question is None:
            # What one file calls by two ids are two items, whatever their wording.
            asked = [
                o for o in asked if self._uploaded.get(o.key, {}).get(self.giver, name) == name
            ]
            asked.sort(key=lambda other: source_id(other) != name)
        for other in asked:
            if other.choices == item.choices:
                return other
        for other in asked:
            # "Which is true?" may be asked twice with other options; another import corrects them.
            is_asked_again = other.key in self._uploads.get(self.giver.import_id, ())
            if not (other.choices and item.choices and is_asked_again):
                return other
        if len(on_text) != 1 or self.giver in self._uploaded.get(on_text[0].key, {}):
            return None
        is_text_and_question = None in (on_text[0].question, item.question)
        return on_text[0] if is_text_and_question else None

    def _completed(self, twin: Item, item: Item) -> Item:
        """Where they contradict each other, the later import counts; within one, the first."""
        rank, changes = self.giver.rank, dict[str, Any]()
        for name in _TASK:
            given, known = getattr(item, name), getattr(twin, name)
            if given and (not known or rank > self._ranks.get((twin.key, name), -1)):
                changes[name], self._ranks[twin.key, name] = given, rank
        if "references" not in changes and self._ranks.get((twin.key, "references")) == rank:
            # A table often has a row for each summary.
            changes["references"] = tuple(dict.fromkeys([*twin.references, *item.references]))
        given_variables = {k: v for k, v in item.variables.items() if k != SOURCE_ID}
        variables = {**given_variables, **twin.variables}
        right = item.variables.get("right_choice")
        if "choices" in changes and (right is not None or item.choices != twin.choices):
            variables["right_choice"] = right  # the earlier one would point at another option
        completed = replace(twin, **changes, variables=variables)
        if item.labels and twin.labels and item.labels != twin.labels:
            for import_id in {self.giver.import_id, self.givers[twin.key].import_id}:
                self.warnings.setdefault(import_id, []).append(
                    f"Item {item.key} has the text of item {twin.key} but another label. Its "
                    f"label is now {', '.join(completed.labels)}."
                )
        return completed

    def texts(self) -> list[Text]:
        return [text for text in self._texts.values() if len(text)]

    def withdraw(self, keys: Collection[str]) -> None:
        """Forget items that each have a text of their own."""
        for key in keys:
            text = self.items.pop(key).text
            del self._texts[text.key], self._of_text[text.key]
            self._exact.pop(text.wording, None)
            self._uploaded.pop(key, None)
        for texts in (self._by_print, self._by_letters):
            for name in [name for name, text in texts.items() if text.key not in self._texts]:
                del texts[name]
        for lists in (self._by_name, self._by_spelling):
            for known in lists.values() if keys else ():
                known[:] = [key for key in known if key in self.items]
        for uploads in self._uploads.values():
            uploads.difference_update(keys)

    def of_text(self, text: Text) -> list[Item]:
        return [self.items[key] for key in self._of_text.get(text.key, [])]

    def named(self, names: Sequence[str], condition: str) -> list[Item]:
        """One item for each text that the first known name fits.

        The texts of the same import go first, then other uploaded ones. In a controlled
        experiment, one id has a text for each condition.
        """
        for name in names:
            keys = [key for key in self._by_name.get(name, []) if len(self.items[key].text)]
            beside = [key for key in keys if key in self._uploads.get(self.giver.import_id, ())]
            keys = beside or [key for key in keys if key in self._uploaded] or keys
            by_text: dict[str, Item] = {}
            for item in (self.items[key] for key in keys):
                if not condition or stated_condition(item) in (condition, None):
                    by_text.setdefault(item.text.key, item)
            if keys:
                return list(by_text.values())
        return []

    def has_uploads(self, import_id: str) -> bool:
        return bool(self._uploads.get(import_id))

    def has_uploaded(self, names: Sequence[str]) -> bool:
        return any(key in self._uploaded for name in names for key in self._by_name.get(name, ()))

    def only_upload(self) -> list[Item]:
        keys = self._uploads.get(self.giver.import_id) or self._uploaded.keys()
        return [self.items[key] for key in keys] if len(keys) == 1 else []

    def same_text(self, shown: str, spaced: bool = True) -> Text | None:
        exact = self._by_print.get(fingerprint(shown)) if spaced else None
        return exact or self._by_letters.get(visible(shown))

    def near_text(self, shown: str, names: Sequence[str], condition: str) -> Text | None:
        """An uploaded text that differs a little from the screen.

        Two conditions may differ in a word or a comma. So a text that gaze has spelled never
        matches nearly, and neither does one that lacks the condition which the trial has.
        """
        alike = [self.items[key] for key in self._by_spelling.get(spelling(shown), [])]
        if len({item.text.key for item in alike}) != 1:
            alike = [
                item
                for item in self.named(names, condition)
                if item.key in self._uploaded and likeness(shown, item.text.content) >= _NAMED_NEAR
            ]
            alike = alike if len(alike) == 1 else []
        if not alike or (condition and stated_condition(alike[0]) != condition):
            return None
        self._note("trials matched to an uploaded text that differs from their labels")
        return alike[0].text

    def regional_text(self, name: str, content: str, spans: Spans) -> Text:
        """A text whose units are areas of several words. It never stands for the word-level one."""
        if (known := self._exact.get(Text(name, content, spans).wording)) is not None:
            return known
        self._warn(
            "Interest areas hold several words, so each area counts as one word here, also "
            "for word length and frequency. For word-level measures, import word boxes, and "
            "define regions on the Contrast page."
        )
        return self.new_text(name, content, spans)

    def new_text(self, name: str, content: str, spans: Spans) -> Text:
        text = self._new(name, content, spans)
        alias = {SOURCE_ID: name} if text.key != name else {}
        self._file(Item(free_name(text.key, self.items), text, variables=alias), name)
        return text

    def wordless(self, name: str) -> Text:
        """Stands for a stimulus whose words are unknown, so that its recordings can be kept."""
        key = f"{' '.join(name.split())[:80] or 'stimulus'}{WORDLESS}"
        known = self._texts.get(key)
        return (
            known if known is not None else self.new_text(key, "", np.zeros((0, 2), dtype=np.int32))
        )

    def item_named(self, text: Text, name: str, ids: Collection[str]) -> Item | None:
        """For a text that one file has under several `ids`. None if questions tell them apart."""
        on_text = self.of_text(text)
        if any(item.question for item in on_text):
            return None
        for item in on_text:
            if item.key in self._by_name.get(plain_name(name), ()):
                return item
        # An item from a file with other ids stands for the first of them.
        for item in on_text:
            if not any(item.key in self._by_name.get(plain_name(each), ()) for each in ids):
                return self._file(item, name)
        key = free_name(name, self.items)
        return self._file(Item(key, text, variables={SOURCE_ID: name}), name)

    def item_for(self, text: Text, names: Sequence[str], variables: Mapping[str, object]) -> Item:
        """Of several items on a text, the one that the trial names, or whose question it quotes."""
        on_text = self.of_text(text)
        if len(on_text) == 1:
            return on_text[0]
        quoted = {" ".join(str(value).split()) for value in variables.values()}
        named = {key for name in names for key in self._by_name.get(name, ())}
        for fitting in (
            [i for i in on_text if i.question and " ".join(i.question.split()) in quoted],
            [item for item in on_text if item.key in named],
            [item for item in on_text if item.question is None][:1],
        ):
            if len(fitting) == 1:
                return fitting[0]
        self._warn(
            f"Text {text.key} has several questions, and its trials do not say which was asked. "
            "They were put on an item without a question."
        )
        return self._file(Item(free_name(text.key, self.items), text))
