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
from gazelens.text.locating import match_characters, ngram_similarity, visible
from gazelens.text.words import Item, Text, fingerprint

WORDLESS = " (no words)"  # ends the key of a text whose words are not known yet
_MIN_LIKENESS = 0.5  # how alike two texts of one name must be
_TASK = ("question", "choices", "labels", "answer_spans", "references")


def are_regions(units: Sequence[str]) -> bool:
    """Whether over a fifth of these interest areas' labels hold several words."""
    return 5 * sum(" " in unit.strip() for unit in units) > len(units)


@dataclass(frozen=True)
class ImportedFile:
    """A file of an import, as the origin of an item or of a part of its task."""

    import_id: str = ""
    rank: int = 0  # of its import in time
    file: str = ""
    has_ids: bool = False


class Library:
    """An index of texts and items, to which the files of all imports add one after another.

    Set `current_file` before each. Equal texts become one, and a key that is taken gets a number.
    An item is *uploaded* if a file of texts gave it, and not the labels in a recording.
    """

    def __init__(self, pinned: Sequence[Text] = ()) -> None:
        """`pinned` texts keep their white space, since something stored has offsets into it."""
        self.items: dict[str, Item] = {}
        self.current_file = ImportedFile()
        self.first_files: dict[str, ImportedFile] = {}  # by item key: the file that brought it
        self.warnings: dict[str, list[str]] = {}  # by import
        self.notes: dict[str, Counter[str]] = {}  # by import
        self._pinned = {fingerprint(text.content): text for text in pinned}
        # Texts: by key, and by their content in three degrees of strictness.
        self._texts: dict[str, Text] = {}
        self._by_wording: dict[tuple[str, bytes], Text] = {}
        self._by_fingerprint: dict[str, Text] = {}
        self._by_letters: dict[str, Text] = {}
        # Item keys: by text key, by plain name, and for uploaded items by spelling and by import.
        self._of_text: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        self._by_spelling: dict[str, list[str]] = {}
        self._uploads: dict[str, set[str]] = {}
        self._uploaded_ids: dict[str, dict[ImportedFile, str]] = {}  # by item key: each file's id
        # By item key and field of its task: the rank of the import that gave the value.
        self._ranks: dict[tuple[str, str], int] = {}

    def _warn(self, sentence: str) -> None:
        self.warnings.setdefault(self.current_file.import_id, []).append(sentence)

    def _note(self, what: str) -> None:
        self.notes.setdefault(self.current_file.import_id, Counter())[what] += 1

    def _register(self, item: Item, *names: str) -> Item:
        """Adds or replaces an item, which can then be found by these names too."""
        text = item.text
        if item.key not in self.items:
            self._of_text.setdefault(text.key, []).append(item.key)
            self.first_files[item.key] = self.current_file
        self.items[item.key], self._texts[text.key] = item, text
        self._by_wording.setdefault(text.wording, text)
        if len(text) and not are_regions(text.words):
            self._by_fingerprint.setdefault(fingerprint(text.content), text)
            self._by_letters.setdefault(visible(text.content), text)
        for name in {*names, item.variables.get(SOURCE_ID, item.key)}:
            keys = self._by_name.setdefault(plain_name(name), [])
            if item.key not in keys:
                keys.append(item.key)
        return item

    def _make_text(self, name: str, content: str, spans: Spans) -> Text:
        text = Text(free_name(name, self._texts), content, spans)
        pinned = self._pinned.get(fingerprint(content)) if self._pinned else None
        if pinned is None:
            return text
        has_same_words = list(map(visible, pinned.words)) == list(map(visible, text.words))
        return replace(pinned, key=text.key) if has_same_words else text

    def is_pinned(self, content: str) -> bool:
        return fingerprint(content) in self._pinned

    def settle(self, item: Item) -> None:
        """Adds an item that is in the corpus's terms already. It keeps its key if that is free."""
        known = self._texts.get(item.text.key)
        if known is not None and known.wording != item.text.wording:
            item = replace(item, text=replace(item.text, key=free_name(known.key, self._texts)))
        if (existing := self.items.get(item.key)) and existing.text.key != item.text.key:
            item = replace(item, key=free_name(item.key, self.items))
        if item.key not in self.items:
            self._register(item, item.key)
            self._ranks |= {(item.key, name): self.current_file.rank for name in _TASK}

    def as_shown(self, shown: Item) -> Item:
        """Finds or adds the item of a settled trial, whose offsets need this very text.

        Its question only finds the item, since keys shift. The question is not added, so that it
        goes with the import that gave it.
        """
        known = self.items.get(shown.key)
        has_same_text = known is not None and known.text.wording == shown.text.wording
        if known and has_same_text and shown.question in (None, known.question):
            return known
        if not len(shown.text):
            return self.of_text(self.wordless(shown.key.removesuffix(WORDLESS)))[0]
        if (text := self._by_wording.get(shown.text.wording)) is None:
            text = replace(shown.text, key=free_name(shown.text.key, self._texts))
        elif shown.question is None:
            return self.item_for(text, [plain_name(shown.key)], {})
        for question in (shown.question, None):
            if asked := [item for item in self.of_text(text) if item.question == question]:
                return asked[0]
        key = free_name(shown.key, self.items)
        return self._register(replace(shown, key=key, text=text, question=None))

    def add(self, item: Item) -> Item:
        """Adds an uploaded item. If its text and question are there, it completes that item."""
        name = source_id(item)
        text = self._by_fingerprint.get(fingerprint(item.text.content))
        if text is None:
            text = self._make_text(item.text.key, item.text.content, item.text.spans)
        if text.content != item.text.content and item.answer_spans:
            offsets = match_characters(item.text.content, text).offsets
            moved = tuple(
                (int(offsets[start]), int(offsets[end - 1]) + 1) for start, end in item.answer_spans
            )
            item = replace(item, answer_spans=moved)
        if (existing := self._matching_item(item, name, text)) is None:
            added = replace(item, key=free_name(item.key, self.items), text=text)
            if text.key != name and (added.key != item.key or self.current_file.has_ids):
                added = replace(added, variables={SOURCE_ID: name, **added.variables})
            self._ranks |= {(added.key, part): self.current_file.rank for part in _TASK}
        else:
            added = self._completed(existing, item)
        self._uploaded_ids.setdefault(added.key, {}).setdefault(self.current_file, name)
        self._uploads.setdefault(self.current_file.import_id, set()).add(added.key)
        self._by_spelling.setdefault(spelling(text.content), []).append(added.key)
        return self._register(added, item.key, item.text.key)

    def _matching_item(self, item: Item, name: str, text: Text) -> Item | None:
        """The item on this text that an uploaded one with the id `name` repeats or completes."""
        file, on_text = self.current_file, self.of_text(text)
        same_question = [other for other in on_text if other.question == item.question]
        if file.has_ids and item.question is None:
            # What one file calls by two ids are two items, whatever their wording.
            same_question = [
                other
                for other in same_question
                if self._uploaded_ids.get(other.key, {}).get(file, name) == name
            ]
            same_question.sort(key=lambda other: source_id(other) != name)
        for other in same_question:
            if other.choices == item.choices:
                return other
        for other in same_question:
            # "Which is true?" may be asked twice with other options; another import corrects them.
            is_asked_again = other.key in self._uploads.get(file.import_id, ())
            if not (other.choices and item.choices and is_asked_again):
                return other
        # One file may give a text, and another its question.
        if len(on_text) != 1 or file in self._uploaded_ids.get(on_text[0].key, {}):
            return None
        return on_text[0] if None in (on_text[0].question, item.question) else None

    def _completed(self, existing: Item, item: Item) -> Item:
        """Where they contradict each other, the later import counts; within one, the first."""
        rank = self.current_file.rank
        changes: dict[str, Any] = {}
        for name in _TASK:
            new, old = getattr(item, name), getattr(existing, name)
            if new and (not old or rank > self._ranks.get((existing.key, name), -1)):
                changes[name] = new
                self._ranks[existing.key, name] = rank
        if "references" not in changes and self._ranks.get((existing.key, "references")) == rank:
            # A table often has a row for each summary.
            changes["references"] = tuple(dict.fromkeys([*existing.references, *item.references]))
        variables = {name: value for name, value in item.variables.items() if name != SOURCE_ID}
        variables.update(existing.variables)
        right = item.variables.get("right_choice")
        if "choices" in changes and (right is not None or item.choices != existing.choices):
            variables["right_choice"] = right  # the earlier one would point at another option
        completed = replace(existing, **changes, variables=variables)
        if item.labels and existing.labels and item.labels != existing.labels:
            files = (self.current_file, self.first_files[existing.key])
            for import_id in {file.import_id for file in files}:
                self.warnings.setdefault(import_id, []).append(
                    f"Item {item.key} has the text of item {existing.key} but another label. Its "
                    f"label is now {', '.join(completed.labels)}."
                )
        return completed

    def texts(self) -> list[Text]:
        """Those that have words."""
        return [text for text in self._texts.values() if len(text)]

    def withdraw(self, keys: Collection[str]) -> None:
        """Forget items that each have a text of their own."""
        for key in keys:
            text = self.items.pop(key).text
            del self._texts[text.key], self._of_text[text.key]
            self._by_wording.pop(text.wording, None)
            self._uploaded_ids.pop(key, None)
        for texts in (self._by_fingerprint, self._by_letters):
            for name in [name for name, text in texts.items() if text.key not in self._texts]:
                del texts[name]
        if keys:
            for listed in (*self._by_name.values(), *self._by_spelling.values()):
                listed[:] = [key for key in listed if key in self.items]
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
            same_import = [
                key for key in keys if key in self._uploads.get(self.current_file.import_id, ())
            ]
            keys = same_import or [key for key in keys if key in self._uploaded_ids] or keys
            by_text: dict[str, Item] = {}
            for key in keys:
                item = self.items[key]
                if not condition or stated_condition(item) in (condition, None):
                    by_text.setdefault(item.text.key, item)
            if keys:
                return list(by_text.values())
        return []

    def has_uploads(self, import_id: str) -> bool:
        """Whether an import has uploaded any item."""
        return bool(self._uploads.get(import_id))

    def has_uploaded(self, names: Sequence[str]) -> bool:
        """Whether an uploaded item has any of these plain names."""
        return any(
            key in self._uploaded_ids for name in names for key in self._by_name.get(name, ())
        )

    def only_upload(self) -> list[Item]:
        """The one item that the current import uploaded, or that all did if it has none. Empty if
        there are several."""
        keys = self._uploads.get(self.current_file.import_id) or self._uploaded_ids.keys()
        return [self.items[key] for key in keys] if len(keys) == 1 else []

    def same_text(self, shown: str, spaced: bool = True) -> Text | None:
        """The text with this content, whatever its white space. Without `spaced`, the content has
        no spaces to go by."""
        exact = self._by_fingerprint.get(fingerprint(shown)) if spaced else None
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
                if item.key in self._uploaded_ids
                and ngram_similarity(shown, item.text.content) >= _MIN_LIKENESS
            ]
            if len(alike) != 1:
                return None
        if condition and stated_condition(alike[0]) != condition:
            return None
        self._note("trials matched to an uploaded text that differs from their labels")
        return alike[0].text

    def regional_text(self, name: str, content: str, spans: Spans) -> Text:
        """A text whose units are areas of several words. It never stands for the word-level one."""
        if (known := self._by_wording.get(Text(name, content, spans).wording)) is not None:
            return known
        self._warn(
            "Interest areas hold several words, so each area counts as one word here, also "
            "for word length and frequency. For word-level measures, import word boxes, and "
            "define regions on the Contrast page."
        )
        return self.new_text(name, content, spans)

    def new_text(self, name: str, content: str, spans: Spans) -> Text:
        """Adds a text that a recording brings, with an item that has no task."""
        text = self._make_text(name, content, spans)
        alias = {SOURCE_ID: name} if text.key != name else {}
        self._register(Item(free_name(text.key, self.items), text, variables=alias), name)
        return text

    def wordless(self, name: str) -> Text:
        """Stands for a stimulus whose words are unknown, so that its recordings can be kept."""
        key = f"{' '.join(name.split())[:80] or 'stimulus'}{WORDLESS}"
        if key in self._texts:
            return self._texts[key]
        return self.new_text(key, "", np.zeros((0, 2), dtype=np.int32))

    def item_named(self, text: Text, name: str, ids: Collection[str]) -> Item | None:
        """Finds or adds the item with the id `name`, on a text that one file has under several
        `ids`. None if questions tell the text's items apart."""
        on_text = self.of_text(text)
        if any(item.question for item in on_text):
            return None
        for item in on_text:
            if item.key in self._by_name.get(plain_name(name), ()):
                return item
        # An item from a file with other ids stands for the first of them.
        for item in on_text:
            if not any(item.key in self._by_name.get(plain_name(id_), ()) for id_ in ids):
                return self._register(item, name)
        key = free_name(name, self.items)
        return self._register(Item(key, text, variables={SOURCE_ID: name}), name)

    def item_for(self, text: Text, names: Sequence[str], variables: Mapping[str, object]) -> Item:
        """Of several items on a text, the one that the trial names, or whose question it quotes."""
        on_text = self.of_text(text)
        if len(on_text) == 1:
            return on_text[0]
        quoted = {" ".join(str(value).split()) for value in variables.values()}
        named = {key for name in names for key in self._by_name.get(name, ())}
        by_question = [
            item for item in on_text if item.question and " ".join(item.question.split()) in quoted
        ]
        by_name = [item for item in on_text if item.key in named]
        without_question = [item for item in on_text if item.question is None]
        for fitting in (by_question, by_name, without_question[:1]):
            if len(fitting) == 1:
                return fitting[0]
        self._warn(
            f"Text {text.key} has several questions, and its trials do not say which was asked. "
            "They were put on an item without a question."
        )
        return self._register(Item(free_name(text.key, self.items), text))
