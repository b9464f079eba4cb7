"""What an import warns of, in sentences."""

from collections.abc import Iterator, Sequence

from gazelens.importing.deriving import Derived
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.library import WORDLESS
from gazelens.importing.recordings.merging import DerivedTrial
from gazelens.text.locating import likeness
from gazelens.text.words import Item, fingerprint
from gazelens.wording import count, some

_NEAR = 0.75
_NEAR_MISS_PAIRS = 200_000  # beyond this many comparisons, near misses are not looked for


def trial_warnings(
    changed: Sequence[DerivedTrial], derived: Derived, import_id: str
) -> Iterator[str]:
    trials = [found.trial for found in changed]
    for key in {trial.item for trial in trials} & derived.missing_words.keys():
        numbers = some(list(map(str, derived.missing_words[key])))
        yield f"No reader has a row for word {numbers} of text {key.removesuffix(WORDLESS)}."
    if undone := sum(
        each.stored[0].has_words and not each.has_words for each in changed if each.stored
    ):
        yield (
            f"With these files, {count(undone, 'trial')} of other imports can no longer tell which "
            "text or boxes are theirs. Deleting this import undoes that."
        )
    if uncorrected := [each.trial for each in changed if each.loses_corrections]:
        yield (
            f"These files give other fixations to {count(len(uncorrected), 'trial')} that you "
            f"corrected by hand, so the corrections go: "
            f"{some([f'{t.reader} on {t.item}' for t in uncorrected], 3)}."
        )
    yield from _disagreement_warnings(derived, import_id)
    yield from _second_version_warnings(derived, import_id)
    # By its file's name, a new reading may also come before one that was there.
    places = {trial.reading[:3] for trial in trials if trial.has_words}
    later = (each.trial for each in derived.trials if each.trial.repetition > 1)
    if reread := [f"{t.reader} on {t.item}" for t in later if t.reading[:3] in places]:
        yield (
            f"{count(len(reread), 'trial')} repeated a reader's text and became a later "
            f"reading: {some(reread, 3)}. If that is not so, check that readers have "
            "different names and that the labels are the words."
        )
    for error in derived.errors.values():
        yield f"The labels or the map of an earlier import no longer fit, and wait: {error}"
    if unused := derived.unused_boxes.get(import_id):
        yield f"No trial names these word boxes so far: {some(unused)}."


def _disagreement_warnings(derived: Derived, import_id: str) -> Iterator[str]:
    by_files: dict[tuple[str, str], list[set[str]]] = {}
    for found in derived.trials:
        for other, names in found.overruled:
            if import_id in (found.account.import_id, other.import_id):
                by_files.setdefault((found.account.file, other.file), []).append(names)
    for (counting, overruled), by_trial in list(by_files.items())[:3]:
        columns = sorted({name for names in by_trial for name in names})
        yield (
            f"{counting} has {count(len(by_trial), 'trial')} of {overruled or 'the corpus'} with "
            f"other values of {some(columns)}. Its values count: those of the latest import do, "
            "and within one import those of the first file by name."
        )


def _second_version_warnings(derived: Derived, import_id: str) -> Iterator[str]:
    """Two people's files may have one name, and on two lists they repeat no text."""
    ids = {item.key: item.id for item in derived.items if item.version}
    read: dict[tuple[str, str], list[DerivedTrial]] = {}
    for found in derived.trials:
        if found.trial.item in ids:
            read.setdefault((found.trial.reader, ids[found.trial.item]), []).append(found)
    readers = set()
    for (reader, _), trials in read.items():
        imports = {found.account.import_id for found in trials}
        if import_id in imports and len(imports) > 1 and len({f.trial.item for f in trials}) > 1:
            readers.add(reader)
    if readers:
        yield (
            f"These readers have read other versions of the same items in an earlier import: "
            f"{some(sorted(readers))}. If they are other people, give them other names, in the "
            "readers' column or else as the file's name."
        )


def item_warnings(
    fresh: Sequence[Item], derived: Derived, present: ExistingCorpus
) -> Iterator[str]:
    if spelled := [item.key for item in fresh if item.key in derived.spelled]:
        yield (
            f"The fixated words alone spell {count(len(spelled), 'text')}, so last words that "
            f"nobody fixated are missing: {some(spelled)}. Add the texts to be sure (--texts)."
        )
    staying = {fingerprint(item.text.content) for item in derived.items}
    scored = [text.key for text in present.edits.scored if fingerprint(text.content) not in staying]
    if scored:
        yield (
            f"These files give another wording to {count(len(scored), 'text')} that runs have "
            f"scored, so run the models again: {some(scored)}."
        )
    if len(fresh) * len(derived.items) < _NEAR_MISS_PAIRS:
        yield from _near_misses(fresh, derived)


def _near_misses(fresh: Sequence[Item], derived: Derived) -> Iterator[str]:
    """Of texts that gaze is on, and that are no versions of one item."""
    read, keys = {found.trial.item for found in derived.trials}, {item.key for item in fresh}
    earlier = [item for item in derived.items if item.key not in keys]
    words = {item.key: set(item.text.content.casefold().split()) for item in derived.items}
    for item in fresh:
        text = item.text
        for other in earlier:
            is_twin = other.id == item.id or other.text.key == text.key
            if is_twin or not read & {item.key, other.key}:
                continue
            # Shared words rule out most pairs at a small part of the cost.
            shared, fewest = len(words[item.key] & words[other.key]), len(words[item.key]) // 2 - 1
            if shared >= fewest and likeness(text.content, other.text.content) >= _NEAR:
                pairs = zip(text.words, other.text.words, strict=False)
                last = (text.words[-1], other.text.words[-1])
                ours, theirs = next(((a, b) for a, b in pairs if a != b), last)
                yield (
                    f"Text {text.key} is nearly text {other.text.key} (“{ours}” against "
                    f"“{theirs}”). They were kept apart."
                )
                break
        earlier.append(item)
