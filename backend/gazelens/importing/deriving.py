"""Derive a corpus from the statements of all its imports.

Files are taken in an order of their own, so the result does not depend on when they came. Time
decides only where two imports contradict each other.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gazelens.formats.contents import Recording, Segmented
from gazelens.formats.files import BadFile
from gazelens.gaze.recipe import Recipe
from gazelens.importing.annotations.maps import MapPlacer
from gazelens.importing.annotations.misreadings import MisreadingPlacer
from gazelens.importing.annotations.treebanks import Treebank, TreebankMatcher
from gazelens.importing.dataset import Dataset
from gazelens.importing.library import ImportedFile, Library
from gazelens.importing.recordings.merging import (
    DerivedTrial,
    FileTrial,
    StoredTrial,
    reader_trials,
)
from gazelens.importing.recordings.placement import Placement
from gazelens.importing.recordings.placing import place
from gazelens.importing.repeats import table_digest
from gazelens.importing.splits import in_split, splits_by_file
from gazelens.importing.statements import CORPUS_TAGS, SYNTAX, Annotation, Statement, natural_order
from gazelens.importing.versions import named_by_version, with_versions
from gazelens.text.units import units_from
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text


@dataclass(frozen=True)
class Edits:
    """What the user has added to the imports."""

    recipe: Recipe = field(default_factory=Recipe)
    trials: Sequence[StoredTrial] = ()
    scored: Sequence[Text] = ()  # by a run


@dataclass
class Derived:
    """A whole corpus, as its statements and edits give it."""

    items: list[Item] = field(default_factory=list)
    import_of_item: dict[str, str] = field(default_factory=dict)  # by item key: the first import
    trials: list[DerivedTrial] = field(default_factory=list)
    lost: list[FileTrial] = field(default_factory=list)  # tables' trials with zero on every word
    # By text key and layer, and by digest; each with its import.
    annotations: dict[tuple[str, str], tuple[str, Annotation]] = field(default_factory=dict)
    word_tables: dict[str, tuple[str, WordTable]] = field(default_factory=dict)
    # By import: its labels of misread words and its maps, with its notes and warnings.
    by_import: dict[str, Dataset] = field(default_factory=dict)
    imports_with_labels: set[str] = field(default_factory=set)
    errors: dict[str, BadFile] = field(default_factory=dict)  # by import: labels or maps that clash
    missing_words: dict[str, list[int]] = field(default_factory=dict)  # by wordless item
    spelled: set[str] = field(default_factory=set)  # items whose text is only the fixated words
    unused_boxes: dict[str, list[str]] = field(default_factory=dict)  # by import


def derive(
    statements: Sequence[Statement],
    edits: Edits,
    progress: Callable[[float], None] = lambda share: None,
) -> Derived:
    """The corpus that these statements make. They must come in the order of their imports.

    `progress` gets a share from 0 to 1. Only the trials that differ from `edits.trials` are
    measured.
    """
    deriver = _Deriver(statements, edits)
    deriver.add_texts()
    file_trials = deriver.place(lambda share: progress(share / 2))
    deriver.merge(file_trials, lambda share: progress(0.5 + share / 2))
    deriver.annotate()
    deriver.link_versions()
    deriver.add_labels_and_maps()
    return deriver.derived


class _Deriver:
    def __init__(self, statements: Sequence[Statement], edits: Edits) -> None:
        imports = list(dict.fromkeys(statement.import_id for statement in statements))
        self.ranks = {import_id: rank for rank, import_id in enumerate(imports)}
        self.chronological, self.edits = statements, edits
        # The fullest list of texts names the items.
        self.statements = sorted(
            statements, key=lambda statement: (-len(statement.items), natural_order(statement.file))
        )
        self.files: dict[Statement, ImportedFile] = {}
        parsed: set[str] = set()  # text keys
        for statement in statements:
            self.files[statement] = ImportedFile(
                statement.import_id,
                self.ranks[statement.import_id],
                statement.file,
                statement.has_ids,
            )
            for annotation in statement.annotations:
                if annotation.layer == SYNTAX:
                    parsed.add(annotation.text)
        self.derived = Derived(by_import={import_id: Dataset([]) for import_id in imports})
        shown = [item.text for statement in statements for item in statement.shown]
        self.library = Library([*edits.scored, *shown])
        self.matcher = TreebankMatcher(self.library, parsed)
        # For the items of settled trials: the key in the statement -> the key now.
        self.shown: dict[Statement, dict[str, str]] = {}
        self.splits = splits_by_file(statement.file for statement in statements if statement.items)

    def add_texts(self) -> None:
        """Settled items first, since they keep their keys; then uploaded ones."""
        library = self.library
        for statement in self.chronological:
            library.current_file = self.files[statement]
            for item in statement.settled_items:
                library.settle(item)
        for statement in self.statements:
            library.current_file = self.files[statement]
            split = self.splits.get(statement.file)
            if statement.parses:
                self.matcher.treebanks.append(Treebank(statement, library.current_file, split))
            else:
                for item in statement.items:
                    library.add(in_split(item, split))
            for table in statement.word_tables:
                digest = table_digest(table)
                self.derived.word_tables.setdefault(digest, (statement.import_id, table))
        for statement in self.chronological:
            library.current_file = self.files[statement]
            self.shown[statement] = {
                item.key: library.as_shown(item).key for item in statement.shown
            }

    def place(self, progress: Callable[[float], None]) -> list[FileTrial]:
        """Puts every recording on an item. Without any recording, word boxes become texts."""
        has_readings = any(statement.readings for statement in self.statements)
        if has_readings:
            self.matcher.offer_sentences()
        placement = Placement(self.statements, self.files, self.library)
        file_trials = placement.file_trials(progress)
        self.derived.missing_words = placement.missing_words
        self.derived.spelled = placement.spelled
        for statement in self.statements:
            self.library.current_file = self.files[statement]
            for stimulus in statement.stimuli:
                if placement.is_used(stimulus):
                    continue
                # Beside gaze, boxes that nobody read are mostly those of questions and practice.
                words = " ".join(stimulus.areas.labels) if stimulus.areas else ""
                if not has_readings or self.library.is_pinned(stimulus.content or words):
                    place(Recording("", "", 0, stimulus), self.library, alone=False)
                elif stimulus.areas:
                    unused = self.derived.unused_boxes.setdefault(statement.import_id, [])
                    unused.append(stimulus.name)
        return [*self._settled_trials(), *file_trials]

    def _settled_trials(self) -> list[FileTrial]:
        file_trials = []
        for statement in self.chronological:
            for trial in statement.settled_trials:
                item = self.library.items[self.shown[statement][trial.item]]
                file_trials.append(
                    FileTrial(
                        replace(trial, item=item.key),
                        item.text,
                        statement.import_id,
                        statement.file,
                        (trial.origin,),
                        (trial.digest,),
                        is_settled=True,
                    )
                )
        return sorted(file_trials, key=lambda file_trial: file_trial.trial.repetition)

    def merge(self, file_trials: Sequence[FileTrial], progress: Callable[[float], None]) -> None:
        """Makes one trial of all the files that have it, reader by reader."""
        by_reader: dict[str, list[FileTrial]] = {}
        for file_trial in file_trials:
            by_reader.setdefault(file_trial.trial.reader, []).append(file_trial)
        stored = {origin: trial for trial in self.edits.trials for origin in trial.origins}
        for done, of_reader in enumerate(by_reader.values()):
            progress(done / len(by_reader))
            trials, lost = reader_trials(of_reader, self.ranks, stored, self.edits.recipe)
            self.derived.trials += trials
            self.derived.lost += lost

    def _annotate(self, import_id: str, annotation: Annotation) -> None:
        key = (annotation.text, annotation.layer)
        known = self.derived.annotations.get(key)
        if known is None or self.ranks[import_id] >= self.ranks[known[0]]:
            self.derived.annotations[key] = (import_id, annotation)

    def annotate(self) -> None:
        """Adds tags, parses and units. Of two imports, the later counts."""
        had_texts = bool(self.library.texts())
        for statement in self.chronological:
            for annotation in statement.annotations:
                self._annotate(statement.import_id, annotation)
        shown = {key for keys in self.shown.values() for key in keys.values()}
        self.matcher.finish(
            shown | {derived_trial.trial.item for derived_trial in self.derived.trials}
        )
        parsed = self.matcher.dataset
        layers: dict[str, Mapping[str, list[Any]]] = {"pos": parsed.tags, SYNTAX: parsed.parses}
        for layer, by_text in layers.items():
            for key, values in by_text.items():
                import_id = self.matcher.files[key].import_id
                self._annotate(import_id, Annotation(key, layer, CORPUS_TAGS, values))
        for import_id in {treebank.file.import_id for treebank in self.matcher.treebanks}:
            self.derived.by_import[import_id].warnings += parsed.warnings
            self.derived.by_import[import_id].notes += parsed.notes
        for statement in self.statements:
            self.library.current_file = self.files[statement]
            for segmented in statement.segmented:
                self._add_units(statement, segmented, had_texts)

    def _add_units(self, statement: Statement, whole: Segmented, had_texts: bool) -> None:
        """After the recordings, which may bring the text, and after a treebank's sentences."""
        library = self.library
        text = library.same_text(whole.item.text.content, spaced=False)
        if text is None and not whole.parts:
            if had_texts:
                self.derived.by_import[statement.import_id].warnings.append(
                    f"The discourse units in {statement.file} spell no text of the corpus, so they "
                    f"became a new one, {whole.item.key}. Only their white space may differ from "
                    "a text's."
                )
            text = library.add(in_split(whole.item, self.splits.get(statement.file))).text
        if text is not None:
            self._annotate_units(statement.import_id, whole, text)
            return
        for part in whole.parts:
            if (text := library.same_text(part.item.text.content)) is not None:
                self._annotate_units(statement.import_id, part, text)

    def _annotate_units(self, import_id: str, segmented: Segmented, text: Text) -> None:
        for unit, pieces in segmented.pieces.items():
            numbers = units_from(pieces, text).tolist()
            self._annotate(import_id, Annotation(text.key, unit, CORPUS_TAGS, numbers))
        self.derived.by_import[import_id].notes["texts that got their discourse units"] += 1

    def link_versions(self) -> None:
        """Links the versions of items, which gives the items and texts their final keys."""
        derived, library = self.derived, self.library
        trials = [derived_trial.trial for derived_trial in derived.trials]
        read = {trial.item for trial in trials}
        items = [item for item in library.items.values() if len(item.text) or item.key in read]
        readings = ((trial.item, trial.reader, trial.condition) for trial in trials)
        linked = with_versions(items, readings)
        settled = {item.key for statement in self.chronological for item in statement.settled_items}
        derived.items = named_by_version(linked, settled)
        pairs = list(zip(items, derived.items, strict=True))
        item_keys = {old.key: new.key for old, new in pairs}
        text_keys = {old.text.key: new.text.key for old, new in pairs}
        derived.import_of_item = {
            new.key: library.first_files[old.key].import_id for old, new in pairs
        }
        derived.spelled = {new.key for old, new in pairs if old.text.key in derived.spelled}
        for derived_trial in derived.trials:
            if (key := item_keys[derived_trial.trial.item]) != derived_trial.trial.item:
                derived_trial.trial = replace(derived_trial.trial, item=key)
        derived.annotations = {
            (text_keys[text], layer): import_and_annotation
            for (text, layer), import_and_annotation in derived.annotations.items()
            if text in text_keys
        }
        for import_id, from_import in derived.by_import.items():
            from_import.warnings += library.warnings.get(import_id, [])
            from_import.notes.update(library.notes.get(import_id, {}))

    def add_labels_and_maps(self) -> None:
        """Adds labels of misread words, and imported maps. Those that no longer fit are put aside
        with their error, so that they do not block another import."""
        derived = self.derived
        statements = [
            statement for statement in self.statements if statement.misreadings or statement.maps
        ]
        if not statements:
            return
        trials = [
            derived_trial.trial for derived_trial in derived.trials if derived_trial.has_words
        ]
        ranks = {}  # of the first import that has each reading
        for derived_trial in derived.trials:
            imports = [file_trial.import_id for file_trial in derived_trial.file_trials]
            ranks[derived_trial.trial.reading] = min(self.ranks[import_id] for import_id in imports)
        labeller = MisreadingPlacer(ranks, trials, {item.key: item for item in derived.items})
        for statement in statements:
            from_import = derived.by_import[statement.import_id]
            try:
                if statement.misreadings:
                    derived.imports_with_labels.add(statement.import_id)
                    rank = self.ranks[statement.import_id]
                    labeller.add(statement.file, rank, statement.misreadings, from_import)
                if statement.maps:
                    MapPlacer(derived.items, from_import).add(statement.file, statement.maps)
            except BadFile as error:
                derived.errors.setdefault(statement.import_id, error)
