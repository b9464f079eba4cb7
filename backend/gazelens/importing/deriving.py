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
from gazelens.importing.annotations.misreadings import Labelling
from gazelens.importing.annotations.treebanks import Annotating, Treebank
from gazelens.importing.dataset import Dataset
from gazelens.importing.library import Giver, Library
from gazelens.importing.recordings.merging import Account, DerivedTrial, StoredTrial, reader_trials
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
    items: list[Item] = field(default_factory=list)
    givers: dict[str, str] = field(default_factory=dict)  # item key -> the import that brought it
    trials: list[DerivedTrial] = field(default_factory=list)
    lost: list[Account] = field(default_factory=list)
    # By text key and layer, and by digest; each with its import.
    annotations: dict[tuple[str, str], tuple[str, Annotation]] = field(default_factory=dict)
    word_tables: dict[str, tuple[str, WordTable]] = field(default_factory=dict)
    # By import: its labels of misread words and its maps, and what there is to say of it.
    by_import: dict[str, Dataset] = field(default_factory=dict)
    labelling: set[str] = field(default_factory=set)  # the imports that have such labels
    errors: dict[str, BadFile] = field(default_factory=dict)  # by import: labels or maps that clash
    missing_words: dict[str, list[int]] = field(default_factory=dict)  # by wordless item
    spelled: set[str] = field(default_factory=set)  # items whose text is only the fixated words
    unused_boxes: dict[str, list[str]] = field(default_factory=dict)  # by import


def derive(
    statements: Sequence[Statement],
    edits: Edits,
    progress: Callable[[float], None] = lambda share: None,
) -> Derived:
    """`statements` come in the order of their imports."""
    deriver = _Deriver(statements, edits)
    deriver.take_texts()
    accounts = deriver.place(lambda share: progress(share / 2))
    deriver.merge(accounts, lambda share: progress(0.5 + share / 2))
    deriver.annotate()
    deriver.link_versions()
    deriver.take_labels_and_maps()
    return deriver.derived


class _Deriver:
    def __init__(self, statements: Sequence[Statement], edits: Edits) -> None:
        imports = list(dict.fromkeys(statement.import_id for statement in statements))
        self.ranks = {import_id: rank for rank, import_id in enumerate(imports)}
        self.in_time, self.edits = statements, edits
        # The fullest list of texts names the items.
        self.statements = sorted(statements, key=lambda s: (-len(s.items), natural_order(s.file)))
        self.givers = {
            each: Giver(each.import_id, self.ranks[each.import_id], each.file, each.has_ids)
            for each in statements
        }
        self.derived = Derived(by_import={import_id: Dataset([]) for import_id in imports})
        shown = [item.text for statement in statements for item in statement.shown]
        self.library = Library([*edits.scored, *shown])
        parsed = {a.text for each in statements for a in each.annotations if a.layer == SYNTAX}
        self.annotating = Annotating(self.library, parsed)
        self.shown: dict[Statement, dict[str, str]] = {}  # an item's key then -> its key now
        self.splits = splits_by_file(each.file for each in statements if each.items)

    def take_texts(self) -> None:
        for statement in self.in_time:
            self.library.giver = self.givers[statement]
            for item in statement.settled_items:
                self.library.settle(item)
        for statement in self.statements:
            self.library.giver, split = self.givers[statement], self.splits.get(statement.file)
            if statement.parses:
                self.annotating.treebanks.append(Treebank(statement, self.library.giver, split))
            else:
                for item in statement.items:
                    self.library.add(in_split(item, split))
            for table in statement.word_tables:
                self.derived.word_tables.setdefault(
                    table_digest(table), (statement.import_id, table)
                )
        for statement in self.in_time:
            self.library.giver = self.givers[statement]
            self.shown[statement] = {i.key: self.library.as_shown(i).key for i in statement.shown}

    def place(self, progress: Callable[[float], None]) -> list[Account]:
        has_readings = any(statement.readings for statement in self.statements)
        if has_readings:
            self.annotating.offer_sentences()
        placement = Placement(self.statements, self.givers, self.library)
        accounts = placement.accounts(progress)
        self.derived.missing_words, self.derived.spelled = (
            placement.missing_words,
            placement.spelled,
        )
        for statement in self.statements:
            self.library.giver = self.givers[statement]
            for stimulus in (each for each in statement.stimuli if not placement.is_used(each)):
                # Beside gaze, boxes that nobody read are mostly those of questions and practice.
                words = " ".join(stimulus.areas.labels) if stimulus.areas else ""
                if not has_readings or self.library.is_pinned(stimulus.content or words):
                    place(Recording("", "", 0, stimulus), self.library, alone=False)
                elif stimulus.areas:
                    unused = self.derived.unused_boxes.setdefault(statement.import_id, [])
                    unused.append(stimulus.name)
        return [*self._settled_accounts(), *accounts]

    def _settled_accounts(self) -> list[Account]:
        accounts = []
        for statement in self.in_time:
            for trial in statement.settled_trials:
                item = self.library.items[self.shown[statement][trial.item]]
                accounts.append(
                    Account(
                        replace(trial, item=item.key),
                        item.text,
                        statement.import_id,
                        statement.file,
                        (trial.origin,),
                        (trial.digest,),
                        is_settled=True,
                    )
                )
        return sorted(accounts, key=lambda account: account.trial.repetition)

    def merge(self, accounts: Sequence[Account], progress: Callable[[float], None]) -> None:
        by_reader: dict[str, list[Account]] = {}
        for account in accounts:
            by_reader.setdefault(account.trial.reader, []).append(account)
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
        had_texts = bool(self.library.texts())
        for statement in self.in_time:
            for annotation in statement.annotations:
                self._annotate(statement.import_id, annotation)
        shown = {key for keys in self.shown.values() for key in keys.values()}
        self.annotating.finish(shown | {found.trial.item for found in self.derived.trials})
        parsed = self.annotating.dataset
        layers: dict[str, Mapping[str, list[Any]]] = {"pos": parsed.tags, SYNTAX: parsed.parses}
        for layer, by_text in layers.items():
            for key, values in by_text.items():
                import_id = self.annotating.givers[key].import_id
                self._annotate(import_id, Annotation(key, layer, CORPUS_TAGS, values))
        for import_id in {bank.giver.import_id for bank in self.annotating.treebanks}:
            self.derived.by_import[import_id].warnings += parsed.warnings
            self.derived.by_import[import_id].notes += parsed.notes
        for statement in self.statements:
            self.library.giver = self.givers[statement]
            for whole in statement.segmented:
                self._take_units(statement, whole, had_texts)

    def _take_units(self, statement: Statement, whole: Segmented, had_texts: bool) -> None:
        """After the recordings, which may bring the text, and after a treebank's sentences."""
        library, said = self.library, self.derived.by_import[statement.import_id]
        known = library.same_text(whole.item.text.content, spaced=False)
        if known is None and not whole.parts:
            if had_texts:
                said.warnings.append(
                    f"The discourse units in {statement.file} spell no text of the corpus, so they "
                    f"became a new one, {whole.item.key}. Only their white space may differ from "
                    "a text's."
                )
            known = library.add(in_split(whole.item, self.splits.get(statement.file))).text
        for each in whole.parts if known is None else [whole]:
            text = library.same_text(each.item.text.content) if known is None else known
            if text is not None:
                for unit, pieces in each.pieces.items():
                    numbers = units_from(pieces, text).tolist()
                    self._annotate(
                        statement.import_id, Annotation(text.key, unit, CORPUS_TAGS, numbers)
                    )
                said.notes["texts that got their discourse units"] += 1

    def link_versions(self) -> None:
        """This settles the items' keys."""
        derived, library = self.derived, self.library
        trials = [found.trial for found in derived.trials]
        read = {trial.item for trial in trials}
        items = [item for item in library.items.values() if len(item.text) or item.key in read]
        linked = with_versions(items, ((t.item, t.reader, t.condition) for t in trials))
        settled = {item.key for statement in self.in_time for item in statement.settled_items}
        derived.items = named_by_version(linked, settled)
        pairs = list(zip(items, derived.items, strict=True))
        item_keys = {old.key: new.key for old, new in pairs}
        text_keys = {old.text.key: new.text.key for old, new in pairs}
        derived.givers = {new.key: library.givers[old.key].import_id for old, new in pairs}
        derived.spelled = {new.key for old, new in pairs if old.text.key in derived.spelled}
        for found in derived.trials:
            if (key := item_keys[found.trial.item]) != found.trial.item:
                found.trial = replace(found.trial, item=key)
        derived.annotations = {
            (text_keys[text], layer): found
            for (text, layer), found in derived.annotations.items()
            if text in text_keys
        }
        for import_id, said in derived.by_import.items():
            said.warnings += library.warnings.get(import_id, [])
            said.notes.update(library.notes.get(import_id, {}))

    def take_labels_and_maps(self) -> None:
        """What no longer fits waits: it must not stand in the way of another import."""
        derived = self.derived
        statements = [each for each in self.statements if each.misreadings or each.maps]
        if not statements:
            return
        trials = [found.trial for found in derived.trials if found.has_words]
        ranks = {
            found.trial.reading: min(
                self.ranks[a.import_id] for a in (found.account, *found.others)
            )
            for found in derived.trials
        }
        labelling = Labelling(ranks, trials, {item.key: item for item in derived.items})
        for statement in statements:
            said = derived.by_import[statement.import_id]
            try:
                if statement.misreadings:
                    derived.labelling.add(statement.import_id)
                    rank = self.ranks[statement.import_id]
                    labelling.add(statement.file, rank, statement.misreadings, said)
                if statement.maps:
                    MapPlacer(derived.items, said).add(statement.file, statement.maps)
            except BadFile as error:
                derived.errors.setdefault(statement.import_id, error)
