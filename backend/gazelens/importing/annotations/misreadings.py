"""Give a table's labels of misread words to the readings that it names."""

from collections.abc import Mapping, Sequence

from gazelens.formats.contents import NumberedWords
from gazelens.formats.files import BadFile
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.importing.annotations.numbering import base_of, by_word
from gazelens.importing.dataset import Dataset
from gazelens.importing.recordings.linking import ItemNames
from gazelens.text.words import Item
from gazelens.wording import count


class Labelling:
    def __init__(
        self, ranks: Mapping[ReadingKey, int], trials: Sequence[Trial], items: Mapping[str, Item]
    ) -> None:
        """`trials` are those with gaze on words. `ranks` says in which import each first came."""
        self.items, self._ranks = items, ranks
        self._names = ItemNames(items.values())
        self._by_name: dict[tuple[str, str, str], dict[ReadingKey, Trial]] = {}
        for trial in trials:
            names = {"item": trial.item, "trial": trial.name, "condition": trial.condition}
            for role, name in (*names.items(), ("reader", "")):
                self._by_name.setdefault((trial.reader, role, name), {})[trial.reading] = trial

    def add(self, file: str, rank: int, marked: Sequence[NumberedWords], dataset: Dataset) -> None:
        trials = [self._trial(file, rank, each) for each in marked]
        if lost := [each for each, trial in zip(marked, trials, strict=True) if trial is None]:
            first = min(lost, key=lambda each: each.lines[0])
            dataset.warnings.append(
                f"{file}: the corpus has no gaze for {count(len(lost), 'reading')}, first reader "
                f"{first.whose} with {', '.join(first.names.values())} (line {first.lines[0]:,}). "
                "Import the gaze first (with --kind measures if this table has it), and name "
                "readers and texts as the corpus does."
            )
        found = [(m, t, self.items[t.item].text) for m, t in zip(marked, trials, strict=True) if t]
        base = base_of(file, [(each, text) for each, _, text in found]) if found else 0
        for each, trial, text in found:
            if trial.reading in dataset.misreadings:
                problem = f"reader {trial.reader}'s reading of {trial.item} is labelled twice"
                raise BadFile(file, problem, "Keep one set of labels", int(each.lines[0]))
            dataset.misreadings[trial.reading] = by_word(file, each, text, base)

    def _trial(self, file: str, rank: int, marked: NumberedWords) -> Trial | None:
        """Labels mean the readings that were there when they came, as those were numbered then."""
        names = {"reader": "", **marked.names}
        repetition = names.pop("repetition", None)
        fitting = [self._named(marked.whose, *named) for named in names.items()]
        fewest = min(fitting, key=len)
        found = [trial for key, trial in fewest.items() if all(key in own for own in fitting)]
        earlier = [trial for trial in found if self._ranks[trial.reading] <= rank]
        if repetition is not None:
            found = [t for t in found if t not in earlier and str(t.repetition) == repetition]
            earlier = [t for t in earlier if str(self._repetition_at(rank, t)) == repetition]
        found = earlier or found
        if len(found) > 1:
            problem = f"reader {marked.whose} has {len(found)} readings that this row could mean"
            cure = "Add a column that tells them apart: item_id, condition, repetition or trial"
            raise BadFile(file, problem, cure, int(marked.lines[0]))
        return found[0] if found else None

    def _repetition_at(self, rank: int, trial: Trial) -> int:
        item, reader, condition, repetition = trial.reading
        before = ((item, reader, condition, n) for n in range(1, repetition))
        return repetition - sum(self._ranks.get(reading, rank) > rank for reading in before)

    def _named(self, reader: str, role: str, name: str) -> dict[ReadingKey, Trial]:
        if not role.endswith("_id"):
            return self._by_name.get((reader, role, name), {})
        found = (self._by_name.get((reader, "item", k), {}) for k in self._names.find(role, name))
        return {reading: trial for own in found for reading, trial in own.items()}
