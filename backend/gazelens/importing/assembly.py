"""What an import would change in its corpus, and what there is to say or to ask about it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.importing.dataset import Dataset
from gazelens.importing.deriving import Derived, derive
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.language import Settled, frequency_warnings, settle_language
from gazelens.importing.library import WORDLESS
from gazelens.importing.preparing import Prepared
from gazelens.importing.recordings.merging import DerivedTrial
from gazelens.importing.repeats import map_digest, table_digest
from gazelens.importing.statements import SYNTAX
from gazelens.importing.warnings import item_warnings, trial_warnings
from gazelens.text.words import Item, fingerprint
from gazelens.wording import count, some

LOST = "trials dropped as lost recordings (zero on every word)"  # a note of the report
_LACKS = {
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
    dataset: Dataset  # only what is new or changed
    derived: Derived  # the whole corpus
    gives_anything: bool  # even if other imports give it too
    lacking: Counter[str] = field(default_factory=Counter)  # "boxes", "text" and so on: trials
    maps: dict[str, str] = field(default_factory=dict)  # name -> digest, new or not
    language: Settled = field(default_factory=Settled)
    # By setting: what the files do not tell, and the user must before anything is stored.
    questions: dict[str, str] = field(default_factory=dict)


def assemble(
    prepared: Prepared,
    present: ExistingCorpus,
    progress: Callable[[float], None] = lambda share: None,
) -> Assembly:
    import_id = prepared.import_id
    derived = derive([*present.statements, *prepared.statements], present.edits, progress)
    if error := derived.errors.get(import_id):
        raise error
    said = derived.by_import.get(import_id, Dataset([]))
    news = Dataset([], notes=prepared.notes + said.notes)
    assembly = Assembly(news, derived, _gives_anything(prepared, derived))
    changed = [found for found in derived.trials if found.is_changed]
    _report_trials(news, derived, import_id)
    fresh = _report_items(news, derived, prepared, present)
    _report_annotations(assembly, said, prepared, present)
    waiting = _waiting(changed, derived, prepared)
    assembly.lacking.update({lack: len(names) for lack, names in waiting.items()})
    on_words = {origin for each in derived.trials if each.has_words for origin in each.origins}
    assembly.questions = prepared.setup.questions(on_words)
    warnings = [
        *(f"{_LACKS[k].format(count(len(v), 'trial'))}: {some(v)}." for k, v in waiting.items()),
        *trial_warnings(changed, derived, import_id),
        *item_warnings(fresh, derived, present),
        *said.warnings,
        *prepared.warnings,
        *prepared.setup.warnings(on_words),
        *_settle_language(assembly, fresh, prepared, present),
    ]
    news.warnings = list(dict.fromkeys(warnings))
    return assembly


def _gives_anything(prepared: Prepared, derived: Derived) -> bool:
    """Gaze can wait for its words. Labels, maps and parses of which none fits are a mistake."""
    for each in prepared.statements:
        has_texts = each.items and not each.parses
        if each.readings or each.stimuli or has_texts or each.word_tables or each.segmented:
            return True
    said = derived.by_import.get(prepared.import_id, Dataset([]))
    givers = {*derived.givers.values(), *(giver for giver, _ in derived.annotations.values())}
    return bool(said.misreadings or said.maps) or prepared.import_id in givers


def _report_trials(news: Dataset, derived: Derived, import_id: str) -> None:
    notes, strays = news.notes, news.stray_labels
    lost = sum(account.import_id == import_id for account in derived.lost)
    notes[LOST] += lost
    for found in derived.trials:
        trial, accounts = found.trial, (found.account, *found.others)
        ours = sum(account.import_id == import_id for account in accounts)
        if not found.is_changed:
            notes["trials that were there already"] += ours
            continue
        news.trials.append(trial)
        if not found.stored:
            notes["trials that were there already"] += max(ours - 1, 0)
        elif found.stored[0].has_words:
            notes["trials that were there already, and are now fuller or read anew"] += 1
        elif trial.has_words:
            notes["trials that had waited for their words"] += 1
        notes.update({f"fixations {reason}": number for reason, number in found.dropped.items()})
        if trial.has_words and trial.processed is not None:
            notes["fixations on no word"] += int((trial.processed.offset < 0).sum())
        if found.account.strays:
            known = strays.get(trial.item, [])
            strays[trial.item] = list(dict.fromkeys([*known, *found.account.strays]))


def _task(item: Item) -> tuple[object, ...]:
    task = (item.question, item.choices, item.labels, item.answer_spans, item.references)
    return (item.key, item.text.content, *task, item.right_choice)


def _report_items(
    news: Dataset, derived: Derived, prepared: Prepared, present: ExistingCorpus
) -> list[Item]:
    """Returns those whose text is new to the corpus."""
    tasks = {_task(item) for item in present.items}
    read = {trial.item for trial in news.trials}
    news.items = [
        item
        for item in derived.items
        if item.key in read or (len(item.text) and _task(item) not in tasks)
    ]
    had = {fingerprint(item.text.content) for item in present.items}
    uploaded = [item for each in prepared.statements if not each.parses for item in each.items]
    repeats = len(uploaded) - len({(fingerprint(i.text.content), i.question) for i in uploaded})
    known = sum(fingerprint(item.text.content) in had for item in uploaded)
    news.notes["texts that were there already"] += max(known, repeats)
    return [i for i in news.items if len(i.text) and fingerprint(i.text.content) not in had]


def _report_annotations(
    assembly: Assembly, said: Dataset, prepared: Prepared, present: ExistingCorpus
) -> None:
    news, notes = assembly.dataset, assembly.dataset.notes
    for (text, layer), (import_id, annotation) in assembly.derived.annotations.items():
        if import_id != prepared.import_id:
            continue
        if layer == SYNTAX and annotation.values == present.parses.get(text):
            notes["texts that had this annotation already"] += 1
        elif layer == SYNTAX:
            news.parses[text] = annotation.values
    digests = set(present.word_tables)
    for table in (table for each in prepared.statements for table in each.word_tables):
        if (digest := table_digest(table)) in digests:
            notes["dictionaries or tables of features that were there already"] += 1
        else:
            digests.add(digest)
            news.word_tables.append(table)
    for reading, labels in said.misreadings.items():
        if np.array_equal(labels, present.misreadings.get(reading, ()), equal_nan=True):
            notes["readings that had these labels already"] += 1
        else:
            news.misreadings[reading] = labels
    for name, scores in said.maps.items():
        assembly.maps[name] = map_digest(name, scores)
        if assembly.maps[name] in present.maps:
            notes["maps that were there already"] += 1
        else:
            news.maps[name] = scores


def _waiting(
    changed: Sequence[DerivedTrial], derived: Derived, prepared: Prepared
) -> dict[str, list[str]]:
    """The names of the trials' texts, by what they lack. What the user can say now is asked."""
    asked = {"screen": prepared.setup.without_screen, "base": prepared.setup.without_base}
    waiting: dict[str, list[str]] = {}
    for found in derived.trials:
        for account in (found.account, *found.others):
            if account.import_id == prepared.import_id and account.lacks in asked:
                asked[account.lacks].append(account.file)
    for found in changed:
        account = found.account
        if account.lacks and not (
            account.import_id == prepared.import_id and account.lacks in asked
        ):
            waiting.setdefault(account.lacks, []).append(found.trial.item.removesuffix(WORDLESS))
    return waiting


def _settle_language(
    assembly: Assembly, fresh: Sequence[Item], prepared: Prepared, present: ExistingCorpus
) -> list[str]:
    """Returns its warnings."""
    texts = list({item.text.content: None for item in fresh})
    texts = texts or [word for table in assembly.dataset.word_tables for word in table.words]
    given = prepared.setup.settings.language
    assembly.language = found = settle_language(given, prepared.languages, texts, present.language)
    if found.question:
        assembly.questions["language"] = found.question
        return []
    return frequency_warnings(found.code) if found.code != present.language else []
