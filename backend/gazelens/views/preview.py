"""What a set of files holds, and what importing it would do. Nothing is stored."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.formats.assembly import Assembly, Present, assemble
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.reading import Given, ImportSettings, ReadFile, read_files
from gazelens.gaze.recipe import Recipe
from gazelens.gaze.trials import Trial
from gazelens.store.corpora import find_corpus, load_items
from gazelens.store.mappings import remembered_mappings
from gazelens.store.schema import CorpusRow, Json
from gazelens.store.trials import load_trials
from gazelens.store.uploads import Upload
from gazelens.text.words import Item


def remembered_hints(session: Session) -> dict[str, Hints]:
    return {key: Hints(**hints) for key, hints in remembered_mappings(session).items()}


def present_in(session: Session, corpus: CorpusRow | None) -> Present:
    if corpus is None:
        return Present()
    trials = list(load_trials(session, corpus.id, with_excluded=True))
    return Present(load_items(session, corpus.id), trials, Recipe(**corpus.recipe))


def read_given(
    given: Sequence[Given],
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
    progress: Callable[[float, str], None] = lambda share, name: None,
) -> list[ReadFile]:
    with tempfile.TemporaryDirectory(prefix="gazelens-") as scratch:
        return list(read_files(given, settings, remembered, Path(scratch), progress))


@dataclass(frozen=True)
class Preview:
    files: list[ReadFile]
    assembly: Assembly | None  # of the files that could be read
    error: str | None = None  # of the files together

    @property
    def is_ready(self) -> bool:
        readable = not any(file.error for file in self.files)
        return bool(readable and self.assembly and self.assembly.changes_anything)

    def first_trial(self) -> tuple[Trial, Item] | None:
        """One with words, if there is any."""
        if not self.assembly or not self.assembly.dataset.trials:
            return None
        dataset = self.assembly.dataset
        trial = max(dataset.trials, key=lambda trial: (trial.has_words, not trial.problem))
        return trial, next(item for item in dataset.items if item.key == trial.item)


def preview(session: Session, upload: Upload, corpus: str) -> Preview:
    settings, files = upload.settings(), []
    try:
        files = read_given(upload.files(), settings, remembered_hints(session))
        return Preview(
            files, assemble(files, settings, present_in(session, find_corpus(session, corpus)))
        )
    except GazelensError as error:
        return Preview(files, None, str(error))


def summarise(contents: Sequence[Contents]) -> Json:
    """Counts as recorded: one eye, before any cleaning or detection."""
    recordings = [recording for each in contents for recording in each.recordings]
    # A file that holds gaze says more than its sidecars do.
    formats = [each.format for each in contents if each.recordings] or [
        each.format for each in contents
    ]
    return {
        "format": ", ".join(dict.fromkeys(formats)),
        "readers": len({recording.reader for recording in recordings}),
        "trials": len(recordings),
        "fixations": sum(len(recording.fixations or ()) for recording in recordings),
        # A paste is one keystroke, though it is stored as one entry for each character.
        "keystrokes": sum(
            r.variables.get("key_events", len(r.keystrokes)) for r in recordings if r.keystrokes
        ),
        "samples": sum(len(recording.samples or ()) for recording in recordings),
        "texts": sum(len(each.items) for each in contents),
        "layouts": sum(len(each.stimuli) for each in contents),
        "eyes": sorted({recording.eye for recording in recordings if recording.eye}),
        "warnings": list(dict.fromkeys(warning for each in contents for warning in each.warnings)),
    }
