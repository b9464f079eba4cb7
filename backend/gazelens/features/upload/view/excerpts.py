"""Small stand-ins for an upload's files and dataset, with only what its preview shows.

A preview is cached and may come from another process, so it must not hold whole recordings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, get_args

from typing_extensions import TypedDict

from gazelens.errors import GazelensError
from gazelens.formats.contents import Contents, Recording
from gazelens.formats.files import BadFile
from gazelens.formats.reading import ReadFile
from gazelens.importing.dataset import Dataset
from gazelens.store.imports.reports import (
    AnnotationCounts,
    ReportedDataset,
    annotation_counts,
    report_on,
)
from gazelens.text.word_tables import WordTable

_WORD_TABLE_ROWS = 6
_WORD_TABLE_COLUMNS = 100
# The optional counts that add up over files.
_SummedCount = Literal[
    "tokens", "dictionary_words", "feature_words", "labelled_readings", "misread_words", "maps"
]


class _MainCounts(TypedDict):
    trials: int
    fixations: int
    keystrokes: int
    samples: int
    texts: int
    layouts: int


class _FileCounts(_MainCounts, AnnotationCounts):
    maps: int


class _OptionalCounts(TypedDict, total=False):
    """Those of zero are absent."""

    tokens: int
    dictionary_words: int
    feature_words: int
    labelled_readings: int
    misread_words: int
    maps: int
    features: int


class ContentsSummary(_MainCounts, _OptionalCounts):
    """What one or more files hold together."""

    format: str  # several are joined by commas
    readers: int
    eyes: list[str]
    warnings: list[str]


@dataclass(kw_only=True)
class ContentsExcerpt(Contents):
    """A file's contents with counts and names in place of its recordings, layouts and texts.

    Its warnings include the file's open questions.
    """

    counts: _FileCounts
    readers: set[str]
    eyes: set[str]
    variables: set[str]  # the names of the trial variables
    has_samples: bool
    features: set[str]  # the names of the features of words


def contents_excerpt(contents: Contents) -> ContentsExcerpt:
    """Count a file's contents as recorded: one eye, before any cleaning or fixation detection."""
    if isinstance(contents, ContentsExcerpt):
        return contents
    recordings, misreadings = contents.recordings, contents.misreadings
    labels = [reading.values for reading in misreadings]
    counts: _FileCounts = {
        "trials": len(recordings),
        "fixations": sum(len(recording.fixations or ()) for recording in recordings),
        "keystrokes": sum(map(_keystroke_count, recordings)),
        "samples": sum(len(recording.samples or ()) for recording in recordings),
        "texts": len(contents.items) or len(contents.segmented),
        "layouts": len(contents.stimuli),
        "maps": len({scores.whose for scores in contents.maps}),
        **annotation_counts(contents.parses, contents.word_tables, labels),
    }
    readers = {recording.reader for recording in recordings}
    readers |= {reading.whose for reading in misreadings}
    feature_tables = [table for table in contents.word_tables if table.kind == "features"]
    return ContentsExcerpt(
        contents.format,
        warnings=[*contents.questions.values(), *contents.warnings],
        counts=counts,
        readers=readers,
        eyes={recording.eye for recording in recordings if recording.eye},
        variables={name for recording in recordings for name in recording.variables},
        has_samples=any(recording.samples is not None for recording in recordings),
        features={name for table in feature_tables for name in table.columns},
    )


def _keystroke_count(recording: Recording) -> int:
    """A paste is one keystroke, though it is stored as one entry for each character."""
    if not recording.keystrokes:
        return 0
    key_events: int = recording.variables.get("key_events", len(recording.keystrokes))
    return key_events


def summarise(contents: Sequence[Contents]) -> ContentsSummary:
    """Add up several files' contents, or their excerpts. A reader in two files counts once."""
    files = list(map(contents_excerpt, contents))
    # The format is that of the files with gaze or features, and not that of their sidecars.
    main_files = [file for file in files if file.counts["trials"] or file.features] or files
    return {
        "format": ", ".join(dict.fromkeys(file.format for file in main_files)),
        "readers": len({reader for file in files for reader in file.readers}),
        "trials": sum(file.counts["trials"] for file in files),
        "fixations": sum(file.counts["fixations"] for file in files),
        "keystrokes": sum(file.counts["keystrokes"] for file in files),
        "samples": sum(file.counts["samples"] for file in files),
        "texts": sum(file.counts["texts"] for file in files),
        "layouts": sum(file.counts["layouts"] for file in files),
        **_optional_counts(files),
        "eyes": sorted({eye for file in files for eye in file.eyes}),
        "warnings": list(dict.fromkeys(warning for file in files for warning in file.warnings)),
    }


def _optional_counts(files: Sequence[ContentsExcerpt]) -> _OptionalCounts:
    counts: _OptionalCounts = {}
    names: tuple[_SummedCount, ...] = get_args(_SummedCount)
    for name in names:
        if total := sum(file.counts[name] for file in files if name in file.counts):
            counts[name] = total
    if features := {name for file in files for name in file.features}:
        counts["features"] = len(features)
    return counts


class _ErrorExcerpt(BadFile):
    """An error's message alone. It keeps no traceback alive, and can pass between processes."""

    def __init__(self, message: str) -> None:
        GazelensError.__init__(self, message)


def file_excerpt(file: ReadFile) -> ReadFile:
    """The file with an excerpt of its contents, or with only the message of its error."""
    contents = contents_excerpt(file.contents) if file.contents else None
    error = _ErrorExcerpt(str(file.error)) if file.error else None
    return replace(file, contents=contents, error=error)


def dataset_excerpt(dataset: Dataset) -> ReportedDataset:
    """One trial, with words if any has them, and its item; or else the first item.

    It also has the first parse, the opening of the first word table, and the report on the whole.
    """
    excerpt = ReportedDataset(
        dataset.items[:1],
        parses=dict(islice(dataset.parses.items(), 1)),
        word_tables=list(map(_word_table_excerpt, dataset.word_tables[:1])),
        report=report_on(dataset),
    )
    if not dataset.trials:
        return excerpt
    trial = max(dataset.trials, key=lambda trial: (trial.has_words, not trial.problem))
    item = next(item for item in dataset.items if item.key == trial.item)
    return replace(excerpt, items=[item], trials=[trial])


def _word_table_excerpt(table: WordTable) -> WordTable:
    rows, columns = slice(_WORD_TABLE_ROWS), slice(_WORD_TABLE_COLUMNS)
    values = table.values[rows, columns].copy()  # a view would keep the whole array alive
    return replace(table, columns=table.columns[columns], words=table.words[rows], values=values)
