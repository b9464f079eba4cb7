"""One trial from all the files that have it, with the user's edits.

A trial may come as a tracker's recording, as a report of its fixations and as a table of its word
measures, and each of those more than once.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gazelens.arrays import Floats
from gazelens.gaze.measures import FIXATED, MEASURES, imported_measures, is_lost
from gazelens.gaze.processing import process_trial
from gazelens.gaze.recipe import Recipe
from gazelens.gaze.trials import Trial
from gazelens.importing.recordings.placing import Lack
from gazelens.importing.repeats import digest_of, stacked, times_digest
from gazelens.text.words import Text

_COPY = re.compile(r"-\d+$")  # what a parser adds where a file has a trial's name again


@dataclass(frozen=True, eq=False)
class FileTrial:
    """A trial as one file gives it, on its item and not yet cleaned."""

    trial: Trial
    text: Text
    import_id: str
    file: str
    origins: tuple[str, ...]  # of the `Reading`s that it was made from, its own first
    digests: tuple[str, ...]  # of the same
    is_settled: bool = False  # it came in the corpus's terms, and keeps its repetition
    lacks: Lack | None = None
    strays: Sequence[str] = ()  # labels that fit no word

    @cached_property
    def uncleaned(self) -> Trial:
        """With its measures. Copies are compared without the recipe, which the user may change at
        any time."""
        return process_trial(self.trial, self.text, Recipe())[0]

    @cached_property
    def placement(self) -> str:
        """A digest of all that is stored of it, but for names that other imports can change."""
        trial, layout, fixations = self.trial, self.trial.layout, self.trial.fixations
        parts: list[object] = [
            self.text.content,
            self.text.spans,
            trial.digest,
            trial.name,
            trial.condition,
        ]
        parts += [trial.response, trial.correct, dict(trial.variables), list(trial.messages)]
        for columns in (layout, fixations):
            parts += vars(columns).values() if columns else [None]
        return digest_of(*parts, sorted(trial.measures), stacked(trial.measures))


@dataclass(frozen=True)
class StoredTrial:
    """What must survive of a trial in the corpus."""

    id: str
    origins: tuple[str, ...]
    digest: str
    placement: str | None  # None until it is first derived
    has_words: bool
    moved: Mapping[int, int]
    excluded: bool
    group: str | None


@dataclass(eq=False)
class DerivedTrial:
    """A trial of the derived corpus.

    `trial` has the id of the stored one, if any, and is measured only if it differs from that.
    """

    trial: Trial
    primary: FileTrial  # the one that counts
    others: Sequence[FileTrial]  # the same trial in other files
    origins: tuple[str, ...]
    stored: Sequence[StoredTrial] = ()  # several if they have turned out to be one
    dropped: Counter[str] = field(default_factory=Counter)  # fixations, by reason

    @property
    def file_trials(self) -> tuple[FileTrial, ...]:
        return (self.primary, *self.others)

    @property
    def is_changed(self) -> bool:
        """Whether it is new, or must be stored anew."""
        if not self.stored:
            return True
        if (placement := self.stored[0].placement) is None:
            return not self.primary.is_settled
        return placement != self.primary.placement

    @property
    def has_words(self) -> bool:
        return self.trial.has_words if self.is_changed else self.stored[0].has_words

    @property
    def is_newly_aborted(self) -> bool:
        """Whether a file that it did not have before says that the experiment aborted it.
        Afterwards the user may include it again."""
        known = {origin for stored in self.stored for origin in stored.origins}
        return any(
            file_trial.trial.excluded and known.isdisjoint(file_trial.origins)
            for file_trial in self.file_trials
        )

    @property
    def overruled(self) -> list[tuple[FileTrial, set[str]]]:
        """Other files' copies of it, each with the names of its values that do not count."""
        primary, overruled = self.primary, []
        for other in self.others:
            if other.trial.digest != primary.trial.digest or other.origins[0] == primary.origins[0]:
                continue
            if names := _disagreements(primary.trial, other.trial):
                overruled.append((other, names))
        return overruled

    @property
    def loses_words(self) -> bool:
        """Whether its gaze was on words, and no longer is."""
        return bool(self.stored) and self.stored[0].has_words and not self.has_words

    @property
    def loses_corrections(self) -> bool:
        """Whether the fixations that the user moved by hand give way to others."""
        was_corrected = any(stored.moved for stored in self.stored)
        return was_corrected and self.is_changed and not self.trial.moved


def reader_trials(
    file_trials: Sequence[FileTrial],
    ranks: Mapping[str, int],
    stored: Mapping[str, StoredTrial],
    recipe: Recipe,
) -> tuple[list[DerivedTrial], list[FileTrial]]:
    """One reader's trials with their repetitions numbered, and their lost recordings.

    `ranks` has each import's place in time. `stored` is by origin.
    """
    trials, lost = [], []
    repetitions = Counter[tuple[str, str]]()  # by item and condition
    taken_ids: set[str] = set()  # if a stored trial has split in two, the first keeps its id
    for group in _joined_tables(_same_trials(file_trials)):
        best = _best(group, ranks, _corrected_digests(group, stored))
        others = [file_trial for file_trial in group if file_trial is not best]
        origins = dict.fromkeys(
            origin for file_trial in (best, *others) for origin in file_trial.origins
        )
        best = _with_measures_of(best, others)
        by_id = {stored[origin].id: stored[origin] for origin in origins if origin in stored}
        inherited = [trial for trial in by_id.values() if trial.id not in taken_ids]
        taken_ids.update(by_id)
        derived = DerivedTrial(best.trial, best, others, tuple(origins), inherited)
        if derived.is_changed:
            _measure(derived, list(by_id.values()), recipe)
            is_table = derived.has_words and derived.trial.fixations is None and not best.is_settled
            if is_table and is_lost(derived.trial.measures):
                lost.append(best)
                continue
        key = (derived.trial.item, derived.trial.condition)
        settled = [file_trial.trial.repetition for file_trial in group if file_trial.is_settled]
        repetitions[key] = max(repetitions[key] + 1, settled[0] if settled else 0)
        trial_id = inherited[0].id if inherited else ""
        derived.trial = replace(derived.trial, repetition=repetitions[key], id=trial_id)
        trials.append(derived)
    return trials, lost


def _corrected_digests(group: Sequence[FileTrial], stored: Mapping[str, StoredTrial]) -> set[str]:
    """Those of the group's stored trials in which the user has moved fixations."""
    digests = set()
    for file_trial in group:
        for origin in file_trial.origins:
            if origin in stored and stored[origin].moved:
                digests.add(stored[origin].digest)
    return digests


def _same_trials(file_trials: Sequence[FileTrial]) -> list[list[FileTrial]]:
    """Groups those that share an origin or a digest, in the order of each group's first."""
    on_item = Counter(file_trial.trial.item for file_trial in file_trials)
    group_of: dict[str, int] = {}  # by origin or digest
    groups: dict[int, list[FileTrial]] = {}
    keys_of: dict[int, list[str]] = {}  # by group
    # By import, file and digest: a number for each identity that has the digest.
    occurrences: dict[tuple[str, str, str], dict[tuple[str, str, str], int]] = {}
    for number, file_trial in enumerate(file_trials):
        trial, keys = file_trial.trial, list(file_trial.origins)
        digests = [digest for digest in file_trial.digests if digest]
        imported: Mapping[str, Floats] = {}
        if on_item[trial.item] > 1:
            imported = imported_measures(trial.measures)
            if times := times_digest(file_trial.uncleaned):
                digests.append(times)
        identity = (trial.item, _COPY.sub("", trial.name), digest_of(stacked(imported)))
        for digest in digests:
            # What one file gives other names, items or further values are two trials.
            seen = occurrences.setdefault((file_trial.import_id, file_trial.file, digest), {})
            occurrence = seen.setdefault(identity, len(seen))
            keys.append(f"{digest} {occurrence}")
        matches = sorted({group_of[key] for key in keys if key in group_of})
        # A corpus that was given whole has told its trials apart already.
        if file_trial.is_settled or not matches:
            matches = [number]
        first, *absorbed = matches
        for other in absorbed:
            groups[first] += groups.pop(other)
            keys += keys_of.pop(other)
        groups.setdefault(first, []).append(file_trial)
        keys_of.setdefault(first, []).extend(keys)
        group_of |= dict.fromkeys(keys, first)
    return list(groups.values())


def _measure_names(file_trial: FileTrial) -> set[str]:
    """Those that it has, or that its fixations will give."""
    names = set(file_trial.trial.measures) - {FIXATED}
    if file_trial.trial.fixations is not None:
        names |= set(MEASURES)
    return names


def _complement(first: FileTrial, second: FileTrial) -> bool:
    """Whether they have different measures. Both may have a column such as the word's length,
    but then with the same values."""
    first_names, second_names = _measure_names(first), _measure_names(second)
    shared = first_names & second_names
    if not first_names or not second_names or first_names == second_names:
        return False
    if shared & MEASURES.keys():
        return False
    return all(
        np.array_equal(first.trial.measures[name], second.trial.measures[name], equal_nan=True)
        for name in shared
    )


def _joined_tables(groups: Sequence[list[FileTrial]]) -> list[list[FileTrial]]:
    """Files with different measures of a reader on an item, such as gaze and EEG, are one trial."""
    joined: list[list[FileTrial]] = []
    by_item_and_condition: dict[tuple[str, str], list[list[FileTrial]]] = {}
    for group in groups:
        earlier = by_item_and_condition.setdefault(
            (group[0].trial.item, group[0].trial.condition), []
        )
        for other in earlier:
            if all(_complement(first, second) for first in other for second in group):
                other += group
                break
        else:
            earlier.append(group)
            joined.append(group)
    return joined


def _disagreements(first: Trial, second: Trial) -> set[str]:
    """The names of what two copies of a trial both have, with different values."""
    first_values, second_values = _trial_values(first), _trial_values(second)
    shared = first_values.keys() & second_values.keys()
    names = {name for name in shared if first_values[name] != second_values[name]}
    for name in imported_measures(first.measures).keys() & second.measures.keys():
        if not np.array_equal(first.measures[name], second.measures[name], equal_nan=True):
            names.add(name)
    return names


def _trial_values(trial: Trial) -> dict[str, object]:
    """Its variables, and its condition, response and correctness if it has them."""
    values: dict[str, object] = dict(trial.variables)
    for name in ("condition", "response", "correct"):
        if (value := getattr(trial, name)) not in (None, ""):
            values[name] = value
    return values


def _fullness(file_trial: FileTrial) -> tuple[bool, int, bool, bool]:
    """A sort key: whether it is on words, how many standard measures it has, whether it has
    fixations, and whether it has boxes."""
    trial = file_trial.uncleaned
    n_measures = len(trial.measures.keys() & MEASURES.keys())
    has_boxes = trial.layout is not None and trial.layout.boxes is not None
    return trial.has_words, n_measures, trial.fixations is not None, has_boxes


def _best(group: Sequence[FileTrial], ranks: Mapping[str, int], corrected: set[str]) -> FileTrial:
    """The fullest, then one whose digest is `corrected` by hand.

    If copies disagree, or one file was read in several ways, the latest import counts.
    """
    if len(group) == 1:
        return group[0]
    best = max(group, key=lambda copy: (_fullness(copy), copy.trial.digest in corrected))
    as_full = [copy for copy in group if _fullness(copy) == _fullness(best)]
    same_digest = [copy for copy in as_full if copy.trial.digest == best.trial.digest]
    latest = max(same_digest, key=lambda copy: ranks[copy.import_id])
    if _disagreements(best.trial, latest.trial):
        best = next(copy for copy in same_digest if not _disagreements(copy.trial, latest.trial))
    same_file = [copy for copy in as_full if copy.origins[0] == best.origins[0]]
    same_file.sort(key=lambda copy: ranks[copy.import_id])
    # The earliest import that read the file as the latest did.
    return next(copy for copy in same_file if copy.placement == same_file[-1].placement)


def _with_measures_of(best: FileTrial, others: Sequence[FileTrial]) -> FileTrial:
    """With the measures that only other files have."""
    known, extra = _measure_names(best), dict[str, Floats]()
    for other in others:
        if other.trial.item == best.trial.item and other.origins[0] != best.origins[0]:
            for name in other.trial.measures.keys() - known - {FIXATED}:
                extra.setdefault(name, other.trial.measures[name])
    if not extra:
        return best
    measures = {**best.trial.measures, **dict(sorted(extra.items()))}
    return replace(best, trial=replace(best.trial, measures=measures), is_settled=False)


def _measure(derived: DerivedTrial, before: Sequence[StoredTrial], recipe: Recipe) -> None:
    """Cleans and measures it, with the edits of the trials that it was `before`. If one of those
    has split in two, both parts get them."""
    # Corrections by hand belong to the fixations that they were made on.
    corrections = [old.moved for old in before if old.moved and old.digest == derived.trial.digest]
    trial = replace(derived.trial, moved=corrections[0] if corrections else {})
    if not derived.stored:
        groups = [*(old.group for old in before), trial.group]
        excluded = any(old.excluded for old in before) if before else derived.is_newly_aborted
        trial = replace(trial, excluded=excluded, group=next(filter(None, groups), None))
    derived.trial, derived.dropped = process_trial(trial, derived.primary.text, recipe)
