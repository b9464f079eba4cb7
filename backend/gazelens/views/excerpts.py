"""Stand-ins for what an upload holds, with only what its preview shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gazelens.errors import GazelensError
from gazelens.formats.contents import Contents
from gazelens.formats.dataset import Dataset
from gazelens.formats.files import BadFile
from gazelens.formats.reading import ReadFile
from gazelens.store.imports import ReportedDataset, report_on
from gazelens.store.schema import Json

_COUNTED = ("trials", "fixations", "keystrokes", "samples", "texts", "layouts")


@dataclass
class Counted(Contents):
    """A file's contents without its recordings, layouts and texts."""

    counts: dict[str, int] = field(default_factory=dict)
    readers: set[str] = field(default_factory=set)
    eyes: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    has_samples: bool = False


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
    }
    return Counted(
        contents.format,
        warnings=contents.warnings,
        counts=counts,
        readers={recording.reader for recording in recordings},
        eyes={recording.eye for recording in recordings if recording.eye},
        variables={name for recording in recordings for name in recording.variables},
        has_samples=any(recording.samples is not None for recording in recordings),
    )


def summarise(contents: Sequence[Contents]) -> Json:
    files = list(map(counted, contents))
    # A file that holds gaze says more than its sidecars do.
    telling = [each for each in files if each.counts["trials"]] or files
    return {
        "format": ", ".join(dict.fromkeys(each.format for each in telling)),
        "readers": len({reader for each in files for reader in each.readers}),
        **{name: sum(each.counts[name] for each in files) for name in _COUNTED},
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


def dataset_excerpt(dataset: Dataset) -> ReportedDataset:
    """One trial, with words if any has them, and its item; or else the first item."""
    report = report_on(dataset)
    if not dataset.trials:
        return ReportedDataset(dataset.items[:1], report=report)
    trial = max(dataset.trials, key=lambda trial: (trial.has_words, not trial.problem))
    item = next(item for item in dataset.items if item.key == trial.item)
    return ReportedDataset([item], [trial], report=report)
