"""The list of a corpus's trials, excluded ones too, with its filters and pages.

It is cached reader by reader, so that an edit of one trial leaves the other readers' alone.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.arrays import Mask
from gazelens.features.trials.params import TrialsChoices, common_messages
from gazelens.gaze.recipe import TEXT_APPEARS, TEXT_DISAPPEARS, Recipe
from gazelens.gaze.recipe_in_words import recipe_in_words
from gazelens.gaze.trials import Trial
from gazelens.saliency.cache import Compressed
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.description import Reader
from gazelens.store.corpora.recordings import trial_list_columns
from gazelens.store.schema import CorpusRow
from gazelens.wording import count

PAGE_SIZE = 50
_NO_FILTERS = TrialsChoices.model_validate({})
_SEARCHED_COLUMNS = ("item", "name", "problem")


class ListedTrial(TypedDict):
    """A trial in the list. Its group and exclusion are its own; its reader's stand beside them."""

    id: str
    reader: str
    item: str
    name: str  # in its source file
    condition: str
    repetition: int
    problem: str | None  # why it is suspect
    group: str | None
    excluded: bool
    reader_group: str | None
    reader_excluded: bool
    fixations: int | None  # as recorded; None if the source has word measures only


class TrialsPage(TypedDict):
    """One page of the trials that match."""

    finding: str
    total: int  # on all pages
    page: int  # from 1
    pages: int
    trials: list[ListedTrial]


class FilterOptions(TypedDict):
    """What the whole corpus has to filter by."""

    has_trials: bool
    has_fixations: bool
    readers: list[str]
    conditions: list[str]
    groups: list[str]


@dataclass(frozen=True)
class Position:
    """A trial among those that match. It need not match itself: it may just have been excluded."""

    row: ListedTrial
    number: int | None  # from 1; None if it does not match
    total: int
    previous: str | None  # a trial's id
    next: str | None


@dataclass(frozen=True, eq=False)
class _Matches:
    """Those of one reader's trials that pass the filters, and what they add up to."""

    reader: Reader
    mask: Mask  # over all of the reader's trials
    trials: int
    excluded: int
    suspect: int
    fixations: int | None  # None if no trial has any
    conditions: set[str]
    groups: set[str]


def trials_page(maps: Maps, choices: TrialsChoices) -> TrialsPage:
    """The chosen page, or the last if there are fewer."""
    matches = _matches_by_reader(maps, choices)
    total = _count_trials(matches)
    pages = max(1, math.ceil(total / PAGE_SIZE))
    page = min(choices.page, pages)
    return {
        "finding": _finding(matches, _count_trials(_matches_by_reader(maps, _NO_FILTERS))),
        "total": total,
        "page": page,
        "pages": pages,
        "trials": list(matching_trials(maps, choices, (page - 1) * PAGE_SIZE, page * PAGE_SIZE)),
    }


def matching_trials(
    maps: Maps, choices: TrialsChoices, start: int = 0, stop: int = sys.maxsize
) -> Iterator[ListedTrial]:
    """The slice from `start` to `stop` of the trials that pass the filters, reader by reader."""
    offset = 0
    for match in _matches_by_reader(maps, choices):
        within_reader = slice(max(0, start - offset), max(0, stop - offset))
        if indices := np.flatnonzero(match.mask)[within_reader].tolist():
            yield from _rows(maps, match.reader, indices)
        offset += match.trials


def filter_options(maps: Maps) -> FilterOptions:
    """The options of the list's menus, whatever is chosen in them."""
    matches = _matches_by_reader(maps, _NO_FILTERS)
    return {
        "has_trials": bool(matches),
        "has_fixations": any(match.fixations is not None for match in matches),
        "readers": sorted(match.reader.key for match in matches),
        "conditions": sorted({condition for match in matches for condition in match.conditions}),
        "groups": sorted({group for match in matches for group in match.groups}),
    }


def trial_row(maps: Maps, trial: Trial) -> ListedTrial:
    """A trial as the list has it."""
    reader, index = _locate(maps, trial)
    return next(_rows(maps, reader, [index]))


def position_of(maps: Maps, trial: Trial, choices: TrialsChoices) -> Position:
    """Where a trial stands in the filtered list, and its neighbours there."""
    reader, index = _locate(maps, trial)
    matches = _matches_by_reader(maps, choices)
    earlier, is_match = 0, False  # the matching trials before it, and whether it is one
    for match in matches:
        if match.reader.key < reader.key:
            earlier += match.trials
        elif match.reader == reader:
            earlier += int(match.mask[:index].sum())
            is_match = bool(match.mask[index])

    def id_at(position: int) -> str | None:
        rows = list(matching_trials(maps, choices, position, position + 1))
        return rows[0]["id"] if rows else None

    return Position(
        row=trial_row(maps, trial),
        number=earlier + 1 if is_match else None,
        total=_count_trials(matches),
        previous=id_at(earlier - 1) if earlier else None,
        next=id_at(earlier + 1 if is_match else earlier),
    )


def cleaning_in_words(session: Session, corpus_id: str) -> list[str]:
    """A sentence for each step of the corpus's recipe."""
    recipe = Recipe(**session.get_one(CorpusRow, corpus_id).recipe)
    messages = common_messages(session, corpus_id)
    return recipe_in_words(recipe, TEXT_APPEARS in messages or TEXT_DISAPPEARS in messages)


def _columns(maps: Maps, reader: Reader) -> dict[str, Compressed[list[Any]]]:
    def load() -> dict[str, Compressed[list[Any]]]:
        columns = trial_list_columns(maps.session, reader.id)
        return {name: Compressed(column) for name, column in columns.items()}

    return maps.shared(("trials", reader.id, reader.since), load)


def _locate(maps: Maps, trial: Trial) -> tuple[Reader, int]:
    """A trial's reader, and its index among that reader's trials."""
    reader = next(reader for reader in maps.description.readers if reader.key == trial.reader)
    return reader, _columns(maps, reader)["id"].open().index(trial.id)


def _rows(maps: Maps, reader: Reader, indices: Iterable[int]) -> Iterator[ListedTrial]:
    columns = {name: column.open() for name, column in _columns(maps, reader).items()}
    for index in indices:
        yield {
            "id": columns["id"][index],
            "reader": reader.key,
            "item": columns["item"][index],
            "name": columns["name"][index],
            "condition": columns["condition"][index],
            "repetition": columns["repetition"][index],
            "problem": columns["problem"][index],
            "group": columns["group"][index],
            "excluded": columns["excluded"][index],
            "reader_group": reader.group,
            "reader_excluded": reader.excluded,
            "fixations": columns["fixations"][index],
        }


def _matches_by_reader(maps: Maps, choices: TrialsChoices) -> list[_Matches]:
    """Of each reader who has any."""
    filters = (choices.q, choices.item, choices.condition, choices.group, choices.status)
    matches = (
        maps.shared(("matches", reader, filters), partial(_match, maps, reader, choices))
        for reader in maps.description.readers
        if choices.reader in ("", reader.key)
    )
    return [match for match in matches if match.trials]


def _match(maps: Maps, reader: Reader, choices: TrialsChoices) -> _Matches:
    columns = _columns(maps, reader)

    def where(name: str, test: Callable[[Any], object] = bool) -> Mask:
        return np.array([bool(test(value)) for value in columns[name].open()], dtype=bool)

    excluded, suspect = where("excluded") | reader.excluded, where("problem")
    statuses = {"included": ~excluded, "excluded": excluded, "suspect": suspect}
    mask = statuses.get(choices.status, np.ones_like(suspect)).copy()
    if choices.item:
        mask &= where("item", lambda item: item == choices.item)
    if choices.condition != "*":
        mask &= where("condition", lambda condition: condition == choices.condition)
    if choices.group:
        mask &= where("group", lambda group: (group or reader.group) == choices.group)
    if query := choices.q.strip().casefold():

        def has_query(value: str | None) -> bool:
            return query in (value or "").casefold()

        mask &= np.any([where(name, has_query) for name in _SEARCHED_COLUMNS], axis=0)

    def matching(name: str) -> list[Any]:
        return list(compress(columns[name].open(), mask.tolist()))

    counts = [fixations for fixations in matching("fixations") if fixations is not None]
    groups = {group or reader.group for group in set(matching("group"))}
    return _Matches(
        reader=reader,
        mask=mask,
        trials=int(mask.sum()),
        excluded=int((mask & excluded).sum()),
        suspect=int((mask & suspect).sum()),
        fixations=sum(counts) if counts else None,
        conditions=set(matching("condition")),
        groups={group for group in groups if group},
    )


def _count_trials(matches: Sequence[_Matches]) -> int:
    return sum(match.trials for match in matches)


def _finding(matches: Sequence[_Matches], in_corpus: int) -> str:
    total = _count_trials(matches)
    if not total:
        return "No trial matches." if in_corpus else "This corpus has no trials."
    trials = count(in_corpus, "trial")
    if total != in_corpus:
        trials = f"{total:,} of {trials}"
    counts = [match.fixations for match in matches if match.fixations is not None]
    fixations = f", with {count(sum(counts), 'recorded fixation')}" if counts else ""
    excluded = sum(match.excluded for match in matches)
    suspect = sum(match.suspect for match in matches)
    return (
        f"{trials} by {count(len(matches), 'reader')}{fixations}: "
        f"{excluded:,} excluded and {suspect:,} suspect."
    )
