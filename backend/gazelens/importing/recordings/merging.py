"""One trial from all the accounts that a reader's files give of it, with the user's edits."""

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
from gazelens.importing.repeats import digest_of, stacked, times_digest
from gazelens.text.words import Text

_COPY = re.compile(r"-\d+$")  # what a parser adds where a file has a trial's name again


@dataclass(frozen=True, eq=False)
class Account:
    """A trial as one file gives it, on its item and not yet cleaned."""

    trial: Trial
    text: Text
    import_id: str
    file: str
    origins: tuple[str, ...]
    digests: tuple[str, ...]
    is_settled: bool = False  # its repetition stays
    lacks: str | None = None
    strays: Sequence[str] = ()

    @cached_property
    def uncleaned(self) -> Trial:
        """Accounts are compared without the recipe, which the user may change at any time."""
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
    """`trial` is measured only if it differs from the stored one, whose id it has."""

    trial: Trial
    account: Account  # the one that counts
    others: Sequence[Account]
    origins: tuple[str, ...]
    stored: Sequence[StoredTrial] = ()  # several if they have turned out to be one
    dropped: Counter[str] = field(default_factory=Counter)  # fixations, by reason

    @property
    def is_changed(self) -> bool:
        if not self.stored:
            return True
        if (placement := self.stored[0].placement) is None:
            return not self.account.is_settled
        return placement != self.account.placement

    @property
    def has_words(self) -> bool:
        return self.trial.has_words if self.is_changed else self.stored[0].has_words

    @property
    def is_newly_aborted(self) -> bool:
        """By a file that it did not have before. Afterwards the user may include it again."""
        known = {origin for each in self.stored for origin in each.origins}
        accounts = (self.account, *self.others)
        return any(each.trial.excluded and known.isdisjoint(each.origins) for each in accounts)

    @property
    def overruled(self) -> list[tuple[Account, set[str]]]:
        """Other files' copies of it, each with the names of its values that do not count."""
        own = self.account
        return [
            (other, names)
            for other in self.others
            if other.trial.digest == own.trial.digest and other.origins[0] != own.origins[0]
            if (names := _disagreements(own.trial, other.trial))
        ]

    @property
    def loses_corrections(self) -> bool:
        return self.is_changed and not self.trial.moved and any(each.moved for each in self.stored)


def reader_trials(
    accounts: Sequence[Account],
    ranks: Mapping[str, int],
    stored: Mapping[str, StoredTrial],
    recipe: Recipe,
) -> tuple[list[DerivedTrial], list[Account]]:
    """One reader's trials, and their lost recordings.

    `ranks` has each import's place in time. `stored` is by origin.
    """
    trials, lost = [], []
    repetitions, taken = Counter[tuple[str, str]](), set[str]()
    for group in _joined_tables(_same_trials(accounts)):
        known = (stored.get(origin) for account in group for origin in account.origins)
        best = _best(group, ranks, {each.digest for each in known if each and each.moved})
        others = [account for account in group if account is not best]
        origins = dict.fromkeys(origin for each in (best, *others) for origin in each.origins)
        best = _with_their_measures(best, others)
        before = list(
            {stored[each].id: stored[each] for each in origins if each in stored}.values()
        )
        free = [each for each in before if each.id not in taken]
        taken.update(each.id for each in free)
        found = DerivedTrial(best.trial, best, others, tuple(origins), free)
        if found.is_changed:
            _measure(found, before, recipe)
            is_table = found.has_words and found.trial.fixations is None and not best.is_settled
            if is_table and is_lost(found.trial.measures):
                lost.append(best)
                continue
        place = (found.trial.item, found.trial.condition)
        given = next((each.trial.repetition for each in group if each.is_settled), 0)
        repetitions[place] = max(repetitions[place] + 1, given)
        trial_id = found.stored[0].id if found.stored else ""
        found.trial = replace(found.trial, repetition=repetitions[place], id=trial_id)
        trials.append(found)
    return trials, lost


def _same_trials(accounts: Sequence[Account]) -> list[list[Account]]:
    """In the order of their first accounts."""
    on_item = Counter(account.trial.item for account in accounts)
    group_of: dict[str, int] = {}  # by origin or digest
    groups: dict[int, list[Account]] = {}
    keys_of: dict[int, list[str]] = {}
    names_of: dict[tuple[str, str, str], dict[tuple[str, str, str], int]] = {}
    for number, account in enumerate(accounts):
        digests = list(filter(None, account.digests))
        if on_item[account.trial.item] > 1 and (times := times_digest(account.uncleaned)):
            digests.append(times)
        keys, trial = list(account.origins), account.trial
        others = imported_measures(trial.measures) if on_item[trial.item] > 1 else {}
        identity = (trial.item, _COPY.sub("", trial.name), digest_of(stacked(others)))
        for digest in digests:
            # What one file gives other names, items or further values are two trials.
            named = names_of.setdefault((account.import_id, account.file, digest), {})
            occurrence = named.setdefault(identity, len(named))
            keys.append(f"{digest} {occurrence}")
        known = sorted({group_of[key] for key in keys if key in group_of})
        # A corpus that was given whole has told its trials apart already.
        first, *rest = [number] if account.is_settled or not known else known
        for other in rest:
            groups[first] += groups.pop(other)
            keys += keys_of.pop(other)
        groups.setdefault(first, []).append(account)
        keys_of.setdefault(first, []).extend(keys)
        group_of |= dict.fromkeys(keys, first)
    return list(groups.values())


def _measure_names(account: Account) -> set[str]:
    names = set(account.trial.measures) - {FIXATED}
    return names | set(MEASURES) if account.trial.fixations is not None else names


def _complement(first: Account, second: Account) -> bool:
    """Both may have a column such as the word's length, but then with the same values."""
    names = _measure_names(first), _measure_names(second)
    shared = names[0] & names[1]
    if not all(names) or names[0] == names[1] or shared & MEASURES.keys():
        return False
    one, other = first.trial.measures, second.trial.measures
    return all(np.array_equal(one[name], other[name], equal_nan=True) for name in shared)


def _joined_tables(groups: Sequence[list[Account]]) -> list[list[Account]]:
    """Files with different measures of a reader on an item, such as gaze and EEG, are one trial."""
    joined: list[list[Account]] = []
    at: dict[tuple[str, str], list[list[Account]]] = {}
    for group in groups:
        earlier = at.setdefault((group[0].trial.item, group[0].trial.condition), [])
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
    one, other = _said_of(first), _said_of(second)
    names = {name for name in one.keys() & other.keys() if one[name] != other[name]}
    for name in imported_measures(first.measures).keys() & second.measures.keys():
        if not np.array_equal(first.measures[name], second.measures[name], equal_nan=True):
            names.add(name)
    return names


def _said_of(trial: Trial) -> dict[str, object]:
    said = {name: getattr(trial, name) for name in ("condition", "response", "correct")}
    return {**trial.variables, **{k: v for k, v in said.items() if v not in (None, "")}}


def _best(group: Sequence[Account], ranks: Mapping[str, int], corrected: set[str]) -> Account:
    """The fullest, then one whose digest is `corrected` by hand.

    If copies disagree, or one file was read in several ways, the latest import counts.
    """
    if len(group) == 1:
        return group[0]

    def worth(account: Account) -> tuple[bool, int, int, bool]:
        trial = account.uncleaned
        ours = len(trial.measures.keys() & MEASURES.keys())
        has_boxes = trial.layout is not None and trial.layout.boxes is not None
        return trial.has_words, ours, trial.fixations is not None, has_boxes

    fullest = max(group, key=lambda account: (worth(account), account.trial.digest in corrected))
    copies = [
        account
        for account in group
        if account.trial.digest == fullest.trial.digest and worth(account) == worth(fullest)
    ]
    latest = max(copies, key=lambda account: ranks[account.import_id])
    if _disagreements(fullest.trial, latest.trial):
        fullest = next(each for each in copies if not _disagreements(each.trial, latest.trial))
    same_file = [
        account
        for account in group
        if account.origins[0] == fullest.origins[0] and worth(account) == worth(fullest)
    ]
    same_file.sort(key=lambda account: ranks[account.import_id])
    return next(each for each in same_file if each.placement == same_file[-1].placement)


def _with_their_measures(best: Account, others: Sequence[Account]) -> Account:
    known, more = _measure_names(best), dict[str, Floats]()
    for other in others:
        if other.trial.item == best.trial.item and other.origins[0] != best.origins[0]:
            for name in other.trial.measures.keys() - known - {FIXATED}:
                more.setdefault(name, other.trial.measures[name])
    if not more:
        return best
    measures = {**best.trial.measures, **dict(sorted(more.items()))}
    return replace(best, trial=replace(best.trial, measures=measures), is_settled=False)


def _measure(found: DerivedTrial, before: Sequence[StoredTrial], recipe: Recipe) -> None:
    """With the edits of the trials that it was `before`, also if one of them has come apart.

    Corrections by hand belong to the fixations that they were made on.
    """
    same = (each.moved for each in before if each.digest == found.trial.digest)
    trial = replace(found.trial, moved=next(filter(None, same), {}))
    if not found.stored:
        groups = [*(each.group for each in before), trial.group]
        excluded = any(each.excluded for each in before) if before else found.is_newly_aborted
        trial = replace(trial, excluded=excluded, group=next(filter(None, groups), None))
    found.trial, found.dropped = process_trial(trial, found.account.text, recipe)
