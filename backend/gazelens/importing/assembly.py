"""What an import would change in its corpus, and what there is to say or to ask about it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.importing.dataset import Dataset
from gazelens.importing.deriving import Derived, derive
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.language import CorpusLanguage, decide_language, frequency_warnings
from gazelens.importing.library import WORDLESS
from gazelens.importing.preparing import Prepared
from gazelens.importing.recordings.merging import DerivedTrial
from gazelens.importing.recordings.placing import Lack
from gazelens.importing.repeats import map_digest, table_digest
from gazelens.importing.statements import SYNTAX
from gazelens.importing.warnings import item_warnings, trial_warnings
from gazelens.text.words import Item, fingerprint
from gazelens.wording import count, first_few

LOST = "trials dropped as lost recordings (zero on every word)"  # a note of the report
_WAITING_WARNINGS: dict[Lack, str] = {
    "pages": "Either the fixations or the word boxes of {} lie on several pages, and the other "
    "does not say which page it means. Give both tables a page column",
    "boxes": "Word boxes are missing for {}, so no gaze of theirs is on a word. Add the .ias "
    "files, the interest-area report or a table of word boxes (--areas), now or in a later import, "
    "named as the trials name them",
    "text": "The text is missing for {}, or does not fit the recorded words, or is one of several "
    "with that id and no condition column, so no gaze of theirs is on a word. "
    "Add the texts (--texts), now or in a later import, named as the trials name them",
    "screen": "The positions of {} are shares of a screen of unknown size. Import their files "
    "again with its size (--screen)",
    "base": "Nothing shows whether the word numbers of {} count from 0 or from 1. Import their "
    "files again, and say which (--index-base)",
}


@dataclass
class Assembly:
    """An import that has been worked out, and not yet stored."""

    dataset: Dataset  # only what is new or changed, with the import's notes and warnings
    derived: Derived  # the whole corpus
    gives_anything: bool  # even if other imports give it too
    lacking: Counter[Lack] = field(default_factory=Counter)  # trials that wait for each
    maps: dict[str, str] = field(default_factory=dict)  # name -> digest, new or not
    language: CorpusLanguage = field(default_factory=CorpusLanguage)
    # By setting: what the files do not tell, and the user must before anything is stored.
    questions: dict[str, str] = field(default_factory=dict)


def assemble(
    prepared: Prepared,
    present: ExistingCorpus,
    progress: Callable[[float], None] = lambda share: None,
) -> Assembly:
    """Derives the corpus with one more import, and reports on the difference.

    Raises `BadFile` if the import's labels or maps do not fit. `progress` gets a share from 0 to 1.
    """
    import_id = prepared.import_id
    derived = derive([*present.statements, *prepared.statements], present.edits, progress)
    if error := derived.errors.get(import_id):
        raise error
    from_import = derived.by_import.get(import_id, Dataset([]))
    added = Dataset([], notes=prepared.notes + from_import.notes)
    assembly = Assembly(added, derived, _gives_anything(prepared, derived, from_import))
    changed = [derived_trial for derived_trial in derived.trials if derived_trial.is_changed]
    _report_trials(added, derived, import_id)
    new_items = _report_items(added, derived, prepared, present)
    _report_annotations(assembly, from_import, prepared, present)
    waiting = _waiting_trials(changed, derived, prepared)
    assembly.lacking.update({lack: len(names) for lack, names in waiting.items()})
    on_words: set[str] = set()
    for derived_trial in derived.trials:
        if derived_trial.has_words:
            on_words.update(derived_trial.origins)
    assembly.questions = prepared.setup.questions(on_words)
    warnings = [
        *_waiting_warnings(waiting),
        *trial_warnings(changed, derived, import_id),
        *item_warnings(new_items, derived, present),
        *from_import.warnings,
        *prepared.warnings,
        *prepared.setup.warnings(on_words),
        *_report_language(assembly, new_items, prepared, present),
    ]
    added.warnings = list(dict.fromkeys(warnings))
    return assembly


def _gives_anything(prepared: Prepared, derived: Derived, from_import: Dataset) -> bool:
    """Gaze can wait for its words. Labels, maps and parses of which none fits are a mistake."""
    for statement in prepared.statements:
        has_gaze = statement.readings or statement.stimuli
        has_texts = statement.items and not statement.parses
        if has_gaze or has_texts or statement.word_tables or statement.segmented:
            return True
    if from_import.misreadings or from_import.maps:
        return True
    annotating = {import_id for import_id, _ in derived.annotations.values()}
    return prepared.import_id in derived.import_of_item.values() or prepared.import_id in annotating


def _report_trials(added: Dataset, derived: Derived, import_id: str) -> None:
    notes, strays = added.notes, added.stray_labels
    notes[LOST] += sum(file_trial.import_id == import_id for file_trial in derived.lost)
    for derived_trial in derived.trials:
        trial = derived_trial.trial
        copies = sum(file_trial.import_id == import_id for file_trial in derived_trial.file_trials)
        if not derived_trial.is_changed:
            notes["trials that were there already"] += copies
            continue
        added.trials.append(trial)
        if not derived_trial.stored:
            notes["trials that were there already"] += max(copies - 1, 0)
        elif derived_trial.stored[0].has_words:
            notes["trials that were there already, and are now fuller or read anew"] += 1
        elif trial.has_words:
            notes["trials that had waited for their words"] += 1
        for reason, number in derived_trial.dropped.items():
            notes[f"fixations {reason}"] += number
        if trial.has_words and trial.processed is not None:
            notes["fixations on no word"] += int((trial.processed.offset < 0).sum())
        if derived_trial.primary.strays:
            known = strays.get(trial.item, [])
            strays[trial.item] = list(dict.fromkeys([*known, *derived_trial.primary.strays]))


def _task(item: Item) -> tuple[object, ...]:
    """All of an item that a model is given or judged by."""
    task = (item.question, item.choices, item.labels, item.answer_spans, item.references)
    return (item.key, item.text.content, *task, item.right_choice)


def _report_items(
    added: Dataset, derived: Derived, prepared: Prepared, present: ExistingCorpus
) -> list[Item]:
    """Adds the items that are new, changed or newly read. Returns those whose text is new."""
    known_tasks = {_task(item) for item in present.items}
    read = {trial.item for trial in added.trials}
    added.items = [
        item
        for item in derived.items
        if item.key in read or (len(item.text) and _task(item) not in known_tasks)
    ]
    known_texts = {fingerprint(item.text.content) for item in present.items}
    uploaded: list[tuple[str, str | None]] = []  # each item's text and question
    for statement in prepared.statements:
        if not statement.parses:
            uploaded += [
                (fingerprint(item.text.content), item.question) for item in statement.items
            ]
    repeated = len(uploaded) - len(set(uploaded))
    known = sum(text in known_texts for text, _ in uploaded)
    added.notes["texts that were there already"] += max(known, repeated)
    return [
        item
        for item in added.items
        if len(item.text) and fingerprint(item.text.content) not in known_texts
    ]


def _report_annotations(
    assembly: Assembly, from_import: Dataset, prepared: Prepared, present: ExistingCorpus
) -> None:
    added, notes = assembly.dataset, assembly.dataset.notes
    for (text, layer), (import_id, annotation) in assembly.derived.annotations.items():
        if import_id != prepared.import_id:
            continue
        if layer == SYNTAX and annotation.values == present.parses.get(text):
            notes["texts that had this annotation already"] += 1
        elif layer == SYNTAX:
            added.parses[text] = annotation.values
    digests = set(present.word_tables)
    for statement in prepared.statements:
        for table in statement.word_tables:
            if (digest := table_digest(table)) in digests:
                notes["dictionaries or tables of features that were there already"] += 1
            else:
                digests.add(digest)
                added.word_tables.append(table)
    for reading, labels in from_import.misreadings.items():
        if np.array_equal(labels, present.misreadings.get(reading, ()), equal_nan=True):
            notes["readings that had these labels already"] += 1
        else:
            added.misreadings[reading] = labels
    for name, scores in from_import.maps.items():
        assembly.maps[name] = map_digest(name, scores)
        if assembly.maps[name] in present.maps:
            notes["maps that were there already"] += 1
        else:
            added.maps[name] = scores


def _waiting_trials(
    changed: Sequence[DerivedTrial], derived: Derived, prepared: Prepared
) -> dict[Lack, list[str]]:
    """The names of the waiting trials' texts, by what they lack.

    Where the user can supply that now, the file goes to `prepared.setup` instead, which asks.
    """
    setup = prepared.setup
    to_ask: dict[Lack, list[str]] = {"screen": setup.without_screen, "base": setup.without_base}
    for derived_trial in derived.trials:
        for file_trial in derived_trial.file_trials:
            if file_trial.import_id == prepared.import_id and file_trial.lacks in to_ask:
                to_ask[file_trial.lacks].append(file_trial.file)
    waiting: dict[Lack, list[str]] = {}
    for derived_trial in changed:
        lacks = derived_trial.primary.lacks
        is_asked = derived_trial.primary.import_id == prepared.import_id and lacks in to_ask
        if lacks and not is_asked:
            waiting.setdefault(lacks, []).append(derived_trial.trial.item.removesuffix(WORDLESS))
    return waiting


def _waiting_warnings(waiting: Mapping[Lack, Sequence[str]]) -> list[str]:
    return [
        f"{_WAITING_WARNINGS[lack].format(count(len(names), 'trial'))}: {first_few(names)}."
        for lack, names in waiting.items()
    ]


def _report_language(
    assembly: Assembly, new_items: Sequence[Item], prepared: Prepared, present: ExistingCorpus
) -> list[str]:
    """Sets the assembly's language, or asks for it. Returns the warnings about it."""
    texts = list(dict.fromkeys(item.text.content for item in new_items))
    if not texts:
        texts = [word for table in assembly.dataset.word_tables for word in table.words]
    chosen = prepared.setup.settings.language
    language = decide_language(chosen, prepared.languages, texts, present.language)
    assembly.language = language
    if language.question:
        assembly.questions["language"] = language.question
        return []
    return frequency_warnings(language.code) if language.code != present.language else []
