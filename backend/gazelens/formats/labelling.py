"""Give a table's labels of misread words to the readings that it names."""

from collections.abc import Mapping, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import SOURCE_ID, Marked
from gazelens.formats.dataset import Dataset
from gazelens.formats.files import BadFile
from gazelens.formats.linking import plain_name
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.text.areas import spelling
from gazelens.text.words import Item, Text
from gazelens.wording import count


class Labelling:
    def __init__(
        self, trials: Sequence[Trial], items: Mapping[str, Item], dataset: Dataset
    ) -> None:
        self.items, self.dataset = items, dataset
        self._by_name: dict[tuple[str, str, str], dict[ReadingKey, Trial]] = {}
        for trial in (trial for trial in trials if trial.has_words):
            item = items[trial.item]
            called = {item.key, item.text.key, item.variables.get(SOURCE_ID, item.key)}
            names = [(role, name) for role in ("item_id", "text_id") for name in called]
            names += [("trial", trial.name), ("condition", trial.condition)]
            for role, name in [*names, ("repetition", trial.repetition)]:
                own = self._by_name.setdefault((trial.reader, role, _plain(role, name)), {})
                own[trial.reading] = trial

    def add(self, file: str, marked: Sequence[Marked], stored: Mapping[ReadingKey, Floats]) -> None:
        trials = [self._trial(file, each) for each in marked]
        if lost := [each for each, trial in zip(marked, trials, strict=True) if trial is None]:
            first = min(lost, key=lambda each: each.lines[0])
            self.dataset.warnings.append(
                f"{file}: the corpus has no gaze for {count(len(lost), 'reading')}, first reader "
                f"{first.reader} with {', '.join(first.names.values())} (line {first.lines[0]:,}). "
                "Import the gaze first (with --kind measures if this table has it), and name "
                "readers and texts as the corpus does."
            )
        found = [(m, t, self.items[t.item].text) for m, t in zip(marked, trials, strict=True) if t]
        base = _base(file, [(each, text) for each, _, text in found]) if found else 0
        for each, trial, text in found:
            if trial.reading in self.dataset.misreadings:
                problem = f"reader {trial.reader}'s reading of {trial.item} is labelled twice"
                raise BadFile(file, problem, "Keep one set of labels", int(each.lines[0]))
            labels = _labels(file, each, text, base)
            if np.array_equal(labels, stored.get(trial.reading, ()), equal_nan=True):
                self.dataset.notes["readings that had these labels already"] += 1
            else:
                self.dataset.misreadings[trial.reading] = labels

    def _trial(self, file: str, marked: Marked) -> Trial | None:
        fitting = [
            self._by_name.get((marked.reader, role, _plain(role, name)), {})
            for role, name in marked.names.items()
        ]
        fewest = min(fitting, key=len, default={})
        found = [trial for key, trial in fewest.items() if all(key in own for own in fitting)]
        if len(found) > 1:
            problem = f"reader {marked.reader} has {len(found)} readings that this row could mean"
            cure = "Add a column that tells them apart: item_id, condition, repetition or trial"
            raise BadFile(file, problem, cure, int(marked.lines[0]))
        return found[0] if found else None


def _plain(role: str, name: object) -> str:
    return plain_name(name) if role.endswith("_id") else str(name)


def _misfits(marked: Marked, text: Text, base: int) -> list[int]:
    """The rows whose word is not the text's word of that number."""
    return [
        row
        for row, index in enumerate((marked.numbers - base).tolist())
        if not 0 <= index < len(text)
        or (marked.words and spelling(marked.words[row]) not in ("", spelling(text.words[index])))
    ]


def _base(file: str, found: Sequence[tuple[Marked, Text]]) -> int:
    """A label on the wrong word would go unnoticed, so the base is never guessed."""
    if (stated := found[0][0].base) is not None:
        return stated
    misfits = [sum(len(_misfits(each, text, base)) for each, text in found) for base in (0, 1)]
    if misfits[0] == misfits[1]:
        cure = "Say which with --index-base, or add a column with the words"
        raise BadFile(file, "its word numbers could count from 0 or from 1", cure)
    return int(np.argmin(misfits))


def _labels(file: str, marked: Marked, text: Text, base: int) -> Floats:
    for row in _misfits(marked, text, base)[:1]:
        index = int(marked.numbers[row]) - base
        problem = f"text {text.key} has no word {marked.numbers[row]}, counting from {base}"
        if marked.words and 0 <= index < len(text):
            problem = (
                f"word {marked.numbers[row]} of text {text.key} is “{text.words[index]}”, not "
                f"“{marked.words[row][:40]}”"
            )
        cure = "Number the words as `gazelens export --table trials` does"
        raise BadFile(file, problem, cure, int(marked.lines[row]))
    labels = np.full(len(text), marked.rest)
    labels[marked.numbers - base] = marked.misread
    given = np.nan_to_num(marked.misread, nan=-1)
    for row in np.flatnonzero(np.nan_to_num(labels, nan=-1)[marked.numbers - base] != given)[:1]:
        problem = f"word {marked.numbers[row]} of this reading has another label further down"
        raise BadFile(file, problem, "Keep one row for each word", int(marked.lines[row]))
    return labels
