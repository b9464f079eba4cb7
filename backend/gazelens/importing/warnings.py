"""What an import warns of, in sentences."""

from collections.abc import Iterator, Sequence

from gazelens.gaze.trials import Trial
from gazelens.importing.deriving import Derived
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.library import WORDLESS
from gazelens.importing.recordings.merging import DerivedTrial
from gazelens.text.locating import ngram_similarity
from gazelens.text.words import Item, Text, fingerprint
from gazelens.wording import count, first_few

_NEAR = 0.75  # how alike two texts must be for a near miss
_NEAR_MISS_PAIRS = 200_000  # beyond this many comparisons, near misses are not looked for


def trial_warnings(
    changed: Sequence[DerivedTrial], derived: Derived, import_id: str
) -> Iterator[str]:
    """About the trials that an import adds or changes, and what it does to other imports."""
    trials = [derived_trial.trial for derived_trial in changed]
    for key in {trial.item for trial in trials} & derived.missing_words.keys():
        numbers = first_few(list(map(str, derived.missing_words[key])))
        yield f"No reader has a row for word {numbers} of text {key.removesuffix(WORDLESS)}."
    if unplaced := sum(derived_trial.loses_words for derived_trial in changed):
        yield (
            f"With these files, {count(unplaced, 'trial')} of other imports can no longer tell "
            "which text or boxes are theirs. Deleting this import undoes that."
        )
    uncorrected = [
        derived_trial.trial for derived_trial in changed if derived_trial.loses_corrections
    ]
    if uncorrected:
        yield (
            f"These files give other fixations to {count(len(uncorrected), 'trial')} that you "
            f"corrected by hand, so the corrections go: {_some_trials(uncorrected)}."
        )
    yield from _disagreement_warnings(derived, import_id)
    yield from _second_version_warnings(derived, import_id)
    yield from _rereading_warnings(trials, derived)
    for error in derived.errors.values():
        yield f"The labels or the map of an earlier import no longer fit, and wait: {error}"
    if unused := derived.unused_boxes.get(import_id):
        yield f"No trial names these word boxes so far: {first_few(unused)}."


def _some_trials(trials: Sequence[Trial]) -> str:
    return first_few([f"{trial.reader} on {trial.item}" for trial in trials], 3)


def _rereading_warnings(changed: Sequence[Trial], derived: Derived) -> Iterator[str]:
    """By its file's name, a new reading may also come before one that was there."""
    affected = {(trial.item, trial.reader, trial.condition) for trial in changed if trial.has_words}
    reread = []
    for derived_trial in derived.trials:
        trial = derived_trial.trial
        if trial.repetition > 1 and (trial.item, trial.reader, trial.condition) in affected:
            reread.append(trial)
    if reread:
        yield (
            f"{count(len(reread), 'trial')} repeated a reader's text and became a later "
            f"reading: {_some_trials(reread)}. If that is not so, check that readers have "
            "different names and that the labels are the words."
        )


def _disagreement_warnings(derived: Derived, import_id: str) -> Iterator[str]:
    """For up to three pairs of files that give the same trials different values."""
    by_files: dict[tuple[str, str], list[set[str]]] = {}
    for derived_trial in derived.trials:
        primary = derived_trial.primary
        for other, names in derived_trial.overruled:
            if import_id in (primary.import_id, other.import_id):
                by_files.setdefault((primary.file, other.file), []).append(names)
    for (prevailing, overruled), by_trial in list(by_files.items())[:3]:
        columns = sorted({name for names in by_trial for name in names})
        yield (
            f"{prevailing} has {count(len(by_trial), 'trial')} of {overruled or 'the corpus'} with "
            f"other values of {first_few(columns)}. Its values count: those of the latest "
            f"import do, "
            "and within one import those of the first file by name."
        )


def _second_version_warnings(derived: Derived, import_id: str) -> Iterator[str]:
    """Two people's files may have one name, and on two lists they repeat no text."""
    ids = {item.key: item.id for item in derived.items if item.version}
    read: dict[tuple[str, str], list[DerivedTrial]] = {}
    for derived_trial in derived.trials:
        trial = derived_trial.trial
        if trial.item in ids:
            read.setdefault((trial.reader, ids[trial.item]), []).append(derived_trial)
    readers = set()
    for (reader, _), trials in read.items():
        imports = {derived_trial.primary.import_id for derived_trial in trials}
        versions = {derived_trial.trial.item for derived_trial in trials}
        if import_id in imports and len(imports) > 1 and len(versions) > 1:
            readers.add(reader)
    if readers:
        yield (
            f"These readers have read other versions of the same items in an earlier import: "
            f"{first_few(sorted(readers))}. If they are other people, give them other "
            f"names, in the "
            "readers' column or else as the file's name."
        )


def item_warnings(
    new_items: Sequence[Item], derived: Derived, present: ExistingCorpus
) -> Iterator[str]:
    """About the items whose texts are new to the corpus, and the texts that they replace."""
    if spelled := [item.key for item in new_items if item.key in derived.spelled]:
        yield (
            f"The fixated words alone spell {count(len(spelled), 'text')}, so last words that "
            f"nobody fixated are missing: {first_few(spelled)}. Add the texts to be sure (--texts)."
        )
    staying = {fingerprint(item.text.content) for item in derived.items}
    scored = [text.key for text in present.edits.scored if fingerprint(text.content) not in staying]
    if scored:
        yield (
            f"These files give another wording to {count(len(scored), 'text')} that runs have "
            f"scored, so run the models again: {first_few(scored)}."
        )
    if len(new_items) * len(derived.items) < _NEAR_MISS_PAIRS:
        yield from _near_misses(new_items, derived)


def _near_misses(new_items: Sequence[Item], derived: Derived) -> Iterator[str]:
    """About nearly equal texts, if gaze is on either and they are no versions of one item."""
    read = {derived_trial.trial.item for derived_trial in derived.trials}
    new_keys = {item.key for item in new_items}
    earlier = [item for item in derived.items if item.key not in new_keys]
    words = {item.key: set(item.text.content.casefold().split()) for item in derived.items}
    for item in new_items:
        text = item.text
        for other in earlier:
            is_related = other.id == item.id or other.text.key == text.key
            if is_related or not read & {item.key, other.key}:
                continue
            # Shared words rule out most pairs at a small part of the cost.
            shared, fewest = len(words[item.key] & words[other.key]), len(words[item.key]) // 2 - 1
            if shared >= fewest and ngram_similarity(text.content, other.text.content) >= _NEAR:
                word, other_word = _first_difference(text, other.text)
                yield (
                    f"Text {text.key} is nearly text {other.text.key} (“{word}” against "
                    f"“{other_word}”). They were kept apart."
                )
                break
        earlier.append(item)


def _first_difference(first: Text, second: Text) -> tuple[str, str]:
    """The first words that differ; the last words, if one text begins with the other."""
    for first_word, second_word in zip(first.words, second.words, strict=False):
        if first_word != second_word:
            return first_word, second_word
    return first.words[-1], second.words[-1]
