"""The report on an import: what its dataset holds, and what was wrong with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired

from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.importing.dataset import Dataset
from gazelens.text.syntax import Parse
from gazelens.text.word_tables import WordTable


class AnnotationCounts(TypedDict, total=False):
    """Counts of what a dataset has besides texts and gaze. Those of zero are absent."""

    annotated_texts: int
    tokens: int
    dictionary_words: int
    feature_words: int
    features: int
    labelled_readings: int
    misread_words: int


class ImportCounts(AnnotationCounts):
    """The size of an import. The versions of an item count as one item."""

    texts: int
    items: int
    words: int
    readers: int
    trials: int
    fixations: int
    keystrokes: int
    items_without_gaze: int
    unaligned_words: int
    maps: NotRequired[int]


class ImportNote(TypedDict):
    """Something that happened during an import, and how often."""

    what: str
    count: int


class SuspectTrial(TypedDict):
    """A trial that was imported despite a problem."""

    reader: str
    trial: str
    item: str
    problem: str


class MisalignedItem(TypedDict):
    """An item whose text and recordings disagree."""

    item: str
    words: list[str]  # that are left without gaze
    labels: list[str]  # of the areas that fit no word


class ImportReport(TypedDict):
    """What an import holds and what was wrong with it, as it is stored and shown."""

    counts: ImportCounts
    notes: list[ImportNote]
    warnings: list[str]
    suspect_trials: list[SuspectTrial]
    misalignments: list[MisalignedItem]


@dataclass
class ReportedDataset(Dataset):
    """An excerpt of a dataset, with the report on all of it."""

    report: ImportReport = field(kw_only=True)


def annotation_counts(
    parses: Mapping[str, Parse], tables: Sequence[WordTable], labels: Collection[Floats]
) -> AnnotationCounts:
    """Count parses, word tables, and labels of misread words (an array for each reading)."""
    dictionaries = [table for table in tables if table.kind == "dictionary"]
    feature_tables = [table for table in tables if table.kind == "features"]
    counts: AnnotationCounts = {}
    if parses:
        counts["annotated_texts"] = len(parses)
    if tokens := sum(len(sentence) for parse in parses.values() for sentence in parse):
        counts["tokens"] = tokens
    if dictionary_words := sum(len(table.words) for table in dictionaries):
        counts["dictionary_words"] = dictionary_words
    if feature_words := sum(len(table.words) for table in feature_tables):
        counts["feature_words"] = feature_words
    if features := {name for table in feature_tables for name in table.columns}:
        counts["features"] = len(features)
    if labels:
        counts["labelled_readings"] = len(labels)
    if misread_words := sum(int((reading == 1).sum()) for reading in labels):
        counts["misread_words"] = misread_words
    return counts


def report_on(dataset: Dataset) -> ImportReport:
    """The report that importing this dataset gives. For an excerpt, it is that of the whole."""
    if isinstance(dataset, ReportedDataset):
        return dataset.report
    misaligned = dataset.misalignments()
    keys_with_trials = {trial.item for trial in dataset.trials}
    ids_with_trials = {item.id for item in dataset.items if item.key in keys_with_trials}
    item_ids = {item.id for item in dataset.items}
    counts: ImportCounts = {
        "texts": len({item.text.key for item in dataset.items}),
        "items": len(item_ids),
        "words": sum(len(item.text) for item in dataset.items),
        "readers": len({trial.reader for trial in dataset.trials}),
        "trials": len(dataset.trials),
        "fixations": sum(len(trial.fixations or ()) for trial in dataset.trials),
        "keystrokes": sum(len(trial.keystrokes or ()) for trial in dataset.trials),
        "items_without_gaze": len(item_ids - ids_with_trials),
        "unaligned_words": sum(len(entry.words) for entry in misaligned),
    }
    if dataset.maps:
        counts["maps"] = len(dataset.maps)
    annotated = annotation_counts(dataset.parses, dataset.word_tables, dataset.misreadings.values())
    return {
        "counts": {**counts, **annotated},
        "notes": [
            {"what": what, "count": count} for what, count in dataset.notes.most_common() if count
        ],
        "warnings": dataset.warnings,
        "suspect_trials": [
            {
                "reader": trial.reader,
                "trial": trial.name,
                "item": trial.item,
                "problem": trial.problem,
            }
            for trial in dataset.trials
            if trial.problem
        ],
        "misalignments": [
            {"item": entry.item, "words": list(entry.words), "labels": list(entry.labels)}
            for entry in misaligned
        ],
    }
