"""Stand-ins for what an upload holds, with only what its preview shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from gazelens.errors import GazelensError
from gazelens.formats.contents import Contents
from gazelens.formats.files import BadFile
from gazelens.formats.reading import ReadFile
from gazelens.importing.dataset import Dataset
from gazelens.store.imports.reports import ReportedDataset, annotation_counts, report_on
from gazelens.tables import Json
from gazelens.text.word_tables import WordTable

_COUNTED = ("trials", "fixations", "keystrokes", "samples", "texts", "layouts")
_RARER = (
    "tokens",
    "dictionary_words",
    "feature_words",
    "labelled_readings",
    "misread_words",
    "maps",
)


@dataclass
class Counted(Contents):
    """A file's contents without its recordings, layouts and texts."""

    counts: dict[str, int] = field(default_factory=dict)
    readers: set[str] = field(default_factory=set)
    eyes: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    has_samples: bool = False
    features: set[str] = field(default_factory=set)


def counted(contents: Contents) -> Counted:
    """As recorded: one eye, before any cleaning or detection."""
    if isinstance(contents, Counted):
        return contents
    recordings = contents.recordings
    counts = {
        "trials": len(recordings),
        "fixations": sum(len(recording.fixations or ()) for recording in recordings),
        # A paste is one keystroke, though it is stored as one entry for each character.
        "keystrokes": sum(
            r.variables.get("key_events", len(r.keystrokes)) for r in recordings if r.keystrokes
        ),
        "samples": sum(len(recording.samples or ()) for recording in recordings),
        "texts": len(contents.items) or len(contents.segmented),
        "layouts": len(contents.stimuli),
        "maps": len({each.whose for each in contents.maps}),
        **annotation_counts(
            contents.parses, contents.word_tables, [each.values for each in contents.misreadings]
        ),
    }
    return Counted(
        contents.format,
        warnings=[*contents.questions.values(), *contents.warnings],
        counts=counts,
        readers={r.reader for r in recordings} | {each.whose for each in contents.misreadings},
        eyes={recording.eye for recording in recordings if recording.eye},
        variables={name for recording in recordings for name in recording.variables},
        has_samples=any(recording.samples is not None for recording in recordings),
        features={n for t in contents.word_tables if t.kind == "features" for n in t.columns},
    )


def summarise(contents: Sequence[Contents]) -> Json:
    files = list(map(counted, contents))
    # A file that holds gaze says more than its sidecars do.
    telling = [each for each in files if each.counts["trials"] or each.features] or files
    rarer = {name: sum(each.counts.get(name, 0) for each in files) for name in _RARER}
    rarer["features"] = len({name for each in files for name in each.features})
    return {
        "format": ", ".join(dict.fromkeys(each.format for each in telling)),
        "readers": len({reader for each in files for reader in each.readers}),
        **{name: sum(each.counts[name] for each in files) for name in _COUNTED},
        **{name: number for name, number in rarer.items() if number},
        "eyes": sorted({eye for each in files for eye in each.eyes}),
        "warnings": list(dict.fromkeys(warning for each in files for warning in each.warnings)),
    }


class _Message(BadFile):
    """It keeps no traceback alive, and can pass between processes."""

    def __init__(self, message: str) -> None:
        GazelensError.__init__(self, message)


def file_excerpt(file: ReadFile) -> ReadFile:
    contents = counted(file.contents) if file.contents else None
    return replace(file, contents=contents, error=_Message(str(file.error)) if file.error else None)


def _table_excerpt(table: WordTable, rows: int = 6, columns: int = 100) -> WordTable:
    values = table.values[:rows, :columns].copy()
    return replace(table, columns=table.columns[:columns], words=table.words[:rows], values=values)


def dataset_excerpt(dataset: Dataset) -> ReportedDataset:
    """One trial, with words if any has them, and its item; or else the first item.

    Also the first parse and the opening of the first word table.
    """
    excerpt = ReportedDataset(
        dataset.items[:1],
        parses=dict(islice(dataset.parses.items(), 1)),
        word_tables=list(map(_table_excerpt, dataset.word_tables[:1])),
        report=report_on(dataset),
    )
    if not dataset.trials:
        return excerpt
    trial = max(dataset.trials, key=lambda trial: (trial.has_words, not trial.problem))
    item = next(item for item in dataset.items if item.key == trial.item)
    return replace(excerpt, items=[item], trials=[trial])
