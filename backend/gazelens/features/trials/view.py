"""The table of a corpus's trials, excluded ones too."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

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
from gazelens.tables import Json
from gazelens.wording import count

PAGE_SIZE = 50


_ANY = TrialsChoices.model_validate({})


def _columns(maps: Maps, reader: Reader) -> dict[str, Compressed[list[Any]]]:
    """Kept reader by reader, so that an edit of one trial leaves the other readers' alone."""

    def load() -> dict[str, Compressed[list[Any]]]:
        return {
            name: Compressed(c) for name, c in trial_list_columns(maps.session, reader.id).items()
        }

    return maps.shared(("trials", reader.id, reader.since), load)


def _rows(maps: Maps, reader: Reader, numbers: Iterable[int]) -> Iterator[Json]:
    """What a trial has from its reader is kept apart from its own."""
    columns = {name: column.open() for name, column in _columns(maps, reader).items()}
    ids, fixations = columns.pop("id"), columns.pop("fixations")
    for number in numbers:
        yield {
            "id": ids[number],
            "reader": reader.key,
            **{name: column[number] for name, column in columns.items()},
            "reader_group": reader.group,
            "reader_excluded": reader.excluded,
            "fixations": fixations[number],
        }


@dataclass(frozen=True, eq=False)
class _Matches:
    """Those of a reader's trials that pass a table's filters."""

    reader: Reader
    admitted: Mask
    trials: int
    excluded: int
    suspect: int
    fixations: int | None
    conditions: set[str]
    groups: set[str]


def _match(maps: Maps, reader: Reader, choices: TrialsChoices) -> _Matches:
    columns = _columns(maps, reader)

    def where(name: str, test: Callable[[Any], object] = bool) -> Mask:
        return np.array([bool(test(value)) for value in columns[name].open()], dtype=bool)

    excluded, suspect = where("excluded") | reader.excluded, where("problem")
    statuses = {"included": ~excluded, "excluded": excluded, "suspect": suspect}
    admitted = statuses.get(choices.status, np.ones_like(suspect)).copy()
    if choices.item:
        admitted &= where("item", lambda item: item == choices.item)
    if choices.condition != "*":
        admitted &= where("condition", lambda condition: condition == choices.condition)
    if choices.group:
        admitted &= where("group", lambda group: (group or reader.group) == choices.group)
    if wanted := choices.q.strip().casefold():
        searched = ("item", "name", "problem")
        admitted &= np.any([where(n, lambda t: t and wanted in t.casefold()) for n in searched], 0)

    def values(name: str) -> list[Any]:
        return list(compress(columns[name].open(), admitted.tolist()))

    counts = [fixations for fixations in values("fixations") if fixations is not None]
    return _Matches(
        reader,
        admitted,
        int(admitted.sum()),
        int((admitted & excluded).sum()),
        int((admitted & suspect).sum()),
        sum(counts) if counts else None,
        set(values("condition")),
        set(filter(None, {group or reader.group for group in set(values("group"))})),
    )


def _matches(maps: Maps, choices: TrialsChoices) -> list[_Matches]:
    """Of each reader who has any."""
    filters = tuple(
        getattr(choices, name) for name in ("q", "item", "condition", "group", "status")
    )
    found = (
        maps.shared(("matches", reader, filters), partial(_match, maps, reader, choices))
        for reader in maps.description.readers
        if choices.reader in ("", reader.key)
    )
    return [each for each in found if each.trials]


def matching_trials(
    maps: Maps, choices: TrialsChoices, start: int = 0, stop: int = sys.maxsize
) -> Iterator[Json]:
    before = 0
    for each in _matches(maps, choices):
        own = slice(max(0, start - before), max(0, stop - before))
        if numbers := np.flatnonzero(each.admitted)[own].tolist():
            yield from _rows(maps, each.reader, numbers)
        before += each.trials


def trials_page(maps: Maps, choices: TrialsChoices) -> Json:
    found = _matches(maps, choices)
    total = sum(each.trials for each in found)
    pages = max(1, -(-total // PAGE_SIZE))
    page = min(choices.page, pages)
    return {
        "finding": _finding(found, total, sum(each.trials for each in _matches(maps, _ANY))),
        "total": total,
        "page": page,
        "pages": pages,
        "trials": list(matching_trials(maps, choices, (page - 1) * PAGE_SIZE, page * PAGE_SIZE)),
    }


def filter_options(maps: Maps) -> Json:
    found = _matches(maps, _ANY)
    return {
        "has_trials": bool(found),
        "has_fixations": any(each.fixations is not None for each in found),
        "readers": sorted(each.reader.key for each in found),
        "conditions": sorted({condition for each in found for condition in each.conditions}),
        "groups": sorted({group for each in found for group in each.groups}),
    }


def _finding(found: Sequence[_Matches], total: int, everything: int) -> str:
    if not total:
        return "No trial matches." if everything else "This corpus has no trials."
    some = "" if total == everything else f"{total:,} of "
    counts = [each.fixations for each in found if each.fixations is not None]
    fixations = f", with {count(sum(counts), 'recorded fixation')}" if counts else ""
    excluded, suspect = sum(each.excluded for each in found), sum(each.suspect for each in found)
    return (
        f"{some}{count(everything, 'trial')} by {count(len(found), 'reader')}{fixations}: "
        f"{excluded:,} excluded and {suspect:,} suspect."
    )


@dataclass(frozen=True)
class Place:
    """A trial among those that match. It need not match itself: it may just have been excluded."""

    row: Json
    number: int | None  # from 1
    total: int
    previous: str | None
    next: str | None


def _locate(maps: Maps, trial: Trial) -> tuple[Reader, int]:
    reader = next(reader for reader in maps.description.readers if reader.key == trial.reader)
    return reader, _columns(maps, reader)["id"].open().index(trial.id)


def trial_row(maps: Maps, trial: Trial) -> Json:
    reader, number = _locate(maps, trial)
    return next(_rows(maps, reader, [number]))


def place_of(maps: Maps, trial: Trial, choices: TrialsChoices) -> Place:
    (reader, number), found = _locate(maps, trial), _matches(maps, choices)
    own = next((each.admitted for each in found if each.reader == reader), np.zeros(0, bool))
    before = sum(each.trials for each in found if each.reader.key < reader.key)
    before, matches = before + int(own[:number].sum()), bool(own[number : number + 1].any())
    around = matching_trials(maps, choices, max(0, before - 1), before + matches + 1)
    ids = [row["id"] for row in around]
    return Place(
        trial_row(maps, trial),
        before + 1 if matches else None,
        sum(each.trials for each in found),
        ids[0] if before else None,
        next(iter(ids[bool(before) + matches :]), None),
    )


def cleaning_in_words(session: Session, corpus_id: str) -> list[str]:
    recipe = Recipe(**session.get_one(CorpusRow, corpus_id).recipe)
    messages = common_messages(session, corpus_id)
    return recipe_in_words(recipe, TEXT_APPEARS in messages or TEXT_DISAPPEARS in messages)
