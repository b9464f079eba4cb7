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


class MisreadingPlacer:
    """Finds the reading that each set of labels is about."""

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
        """Adds one file's labels to `dataset`. `rank` is its import's place in time.

        Raises `BadFile` if they could land on the wrong reading or word.
        """
        matched, lost = [], []
        for labels in marked:
            if trial := self._trial(file, rank, labels):
                matched.append((labels, trial, self.items[trial.item].text))
            else:
                lost.append(labels)
        if lost:
            first = min(lost, key=lambda labels: labels.lines[0])
            dataset.warnings.append(
                f"{file}: the corpus has no gaze for {count(len(lost), 'reading')}, first reader "
                f"{first.whose} with {', '.join(first.names.values())} (line {first.lines[0]:,}). "
                "Import the gaze first (with --kind measures if this table has it), and name "
                "readers and texts as the corpus does."
            )
        base = base_of(file, [(labels, text) for labels, _, text in matched]) if matched else 0
        for labels, trial, text in matched:
            if trial.reading in dataset.misreadings:
                problem = f"reader {trial.reader}'s reading of {trial.item} is labelled twice"
                raise BadFile(file, problem, "Keep one set of labels", int(labels.lines[0]))
            dataset.misreadings[trial.reading] = by_word(file, labels, text, base)

    def _trial(self, file: str, rank: int, labels: NumberedWords) -> Trial | None:
        """Labels mean the readings that were there when they came, as those were numbered then.
        Only if none of those fits do they mean a later one."""
        names = {"reader": "", **labels.names}
        repetition = names.pop("repetition", None)
        by_role = [self._named(labels.whose, role, name) for role, name in names.items()]
        earlier, later = [], []
        for reading, trial in min(by_role, key=len).items():
            if not all(reading in named for named in by_role):
                continue
            if self._ranks[reading] <= rank:
                if repetition in (None, str(self._repetition_at(rank, trial))):
                    earlier.append(trial)
            elif repetition in (None, str(trial.repetition)):
                later.append(trial)
        trials = earlier or later
        if len(trials) > 1:
            problem = f"reader {labels.whose} has {len(trials)} readings that this row could mean"
            advice = "Add a column that tells them apart: item_id, condition, repetition or trial"
            raise BadFile(file, problem, advice, int(labels.lines[0]))
        return trials[0] if trials else None

    def _repetition_at(self, rank: int, trial: Trial) -> int:
        """The number that a reading had before the imports after `rank` came."""
        item, reader, condition, repetition = trial.reading
        before = ((item, reader, condition, number) for number in range(1, repetition))
        return repetition - sum(self._ranks.get(reading, rank) > rank for reading in before)

    def _named(self, reader: str, role: str, name: str) -> dict[ReadingKey, Trial]:
        if not role.endswith("_id"):
            return self._by_name.get((reader, role, name), {})
        trials: dict[ReadingKey, Trial] = {}
        for key in self._names.find(role, name):
            trials |= self._by_name.get((reader, "item", key), {})
        return trials
