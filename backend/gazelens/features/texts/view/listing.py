"""The table of texts: searched, filtered and sorted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.scores import left_out_sentences
from gazelens.features.texts.params import TextsChoices
from gazelens.saliency.answers import outcome_counts, run_answers
from gazelens.saliency.comparison import few_items_warning, likeness
from gazelens.saliency.maps import PART_ITEMS, Maps
from gazelens.saliency.runs import Run, outcome_of
from gazelens.saliency.sources import baseline
from gazelens.saliency.views import Streamed, View
from gazelens.store.corpora.items import item_position, keys_at, searchable_items
from gazelens.store.runs.scores import load_predictions
from gazelens.tables import Json
from gazelens.wording import count

PAGE_SIZE = 50
_SCORES = ("sd", "spearman", "sd_length", "spearman_length")


@dataclass(frozen=True, eq=False)
class _Listing:
    """The items that a table lists. A range stands for all of them, and took no scan to find."""

    numbers: Ints | range  # each item's place in the corpus, from 0
    outcomes: Json | None = None

    def place_of(self, number: int) -> int | None:
        if isinstance(self.numbers, range):
            return self.numbers.index(number)
        return next(iter(np.flatnonzero(self.numbers == number).tolist()), None)


def _run(maps: Maps, choices: TextsChoices) -> Run | None:
    subject = choices.subject(maps.without_items)
    return maps.run(subject.source.name) if subject and subject.source.kind == "run" else None


def _has_reference(maps: Maps, choices: TextsChoices) -> bool:
    return bool(maps.corpus.measures or choices.gaze)


def _listing(maps: Maps, choices: TextsChoices) -> _Listing:
    subject = choices.subject(maps.without_items)
    reference = choices.reference(maps.without_items) if _has_reference(maps, choices) else None
    asked = (tuple(choices.q.casefold().split()), choices.label, choices.outcome, choices.sort)
    if asked == ((), None, None, "position"):
        return _Listing(range(maps.corpus.items)[:: 1 if choices.order == "asc" else -1])
    sources = (each and each.source for each in (subject, reference))
    scoring = (choices.smoothing, choices.scaling, choices.sign)
    key = ("texts", *sources, scoring, *asked, choices.order)
    return maps.cached(key, lambda: _search(maps, choices))


def _search(maps: Maps, choices: TextsChoices) -> _Listing:
    answers, matching = run_answers(maps, _run(maps, choices)), _matching(maps, choices)
    if choices.outcome:
        matching &= answers.are(choices.outcome)
    numbers = np.flatnonzero(matching)
    direction = 1 if choices.order == "asc" else -1
    if choices.sort == "position":
        return _Listing(numbers[::direction], answers.counts(matching))
    plain = {"words": maps.rows.lengths, "probability": answers.probability}
    values = plain[choices.sort] if choices.sort in plain else _scores(maps, choices, choices.sort)
    # Undefined values come last either way.
    order = np.argsort(direction * values[numbers], kind="stable")
    return _Listing(numbers[order], answers.counts(matching))


def _matching(maps: Maps, choices: TextsChoices) -> Mask:
    wanted = choices.q.casefold().split()
    if not wanted and choices.label is None:
        return np.ones(maps.corpus.items, dtype=bool)
    matches = (
        choices.label in (None, *labels) and all(term in written.casefold() for term in wanted)
        for written, labels in searchable_items(maps.session, maps.corpus.id)
    )
    return np.fromiter(matches, dtype=bool)


def _scores(maps: Maps, choices: TextsChoices, column: str) -> Floats:
    metric, _, instead = column.partition("_")
    first = choices.subject(maps)
    if instead:
        first = maps.get(baseline(instead)).limited_to(first)
    if first is None or not _has_reference(maps, choices):
        return np.full(len(maps.rows), np.nan)
    return likeness(maps, first, choices.reference(maps), metric, choices).values


def _keys(maps: Maps, numbers: Ints | range) -> list[str]:
    if (first := maps.description.first_position) is None:
        return [maps.outline.keys[number] for number in numbers]
    return keys_at(maps.session, maps.corpus.id, [first + int(number) for number in numbers])


def _number(maps: Maps, key: str) -> int:
    position = item_position(maps.session, maps.corpus.id, key)
    if (first := maps.description.first_position) is None:
        return int(np.searchsorted(maps.outline.positions, position))
    return position - first


def texts_view(maps: Maps, choices: TextsChoices) -> View:
    listing, items = _listing(maps, choices), maps.corpus.items
    listed = len(listing.numbers)
    outcomes = listing.outcomes or outcome_counts(maps, _run(maps, choices))
    finding = count(items, "item") if listed == items else f"{listed:,} of {count(items, 'item')}"
    if judged := outcomes["right"] + outcomes["wrong"]:
        finding += f". The model gets {outcomes['right']:,} of {judged:,} right"
        if outcomes["neither"]:
            finding += f"; {outcomes['neither']:,} count as neither right nor wrong"
    rows = Streamed(lambda: _all_rows(maps, choices, listing))
    sentences = [f"{finding}.", *left_out_sentences(outcomes["left_out_because"])]
    return View(" ".join(sentences), {"texts": rows}, few_items_warning(items))


def _all_rows(maps: Maps, choices: TextsChoices, listing: _Listing) -> Iterator[Json]:
    columns = {name: _scores(maps, choices, name) for name in _SCORES}
    for start in range(0, len(listing.numbers), PART_ITEMS):
        numbers = listing.numbers[start : start + PART_ITEMS]
        own = {name: values[np.sort(numbers)] for name, values in columns.items()}
        yield from _rows(maps.only(_keys(maps, numbers)), choices, own)


def texts_page(maps: Maps, choices: TextsChoices) -> Json:
    """Its scores are computed for its own items alone."""
    numbers = _listing(maps, choices).numbers
    pages = max(1, -(-len(numbers) // PAGE_SIZE))
    page = min(choices.page, pages)
    some = maps.only(_keys(maps, numbers[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]))
    columns = {name: _scores(some, choices, name) for name in _SCORES}
    return {"rows": _rows(some, choices, columns), "page": page, "pages": pages}


def neighbours(maps: Maps, choices: TextsChoices, key: str) -> Json:
    """Where an item stands in the table, if it is there."""
    listing = _listing(maps, choices)
    numbers, place = listing.numbers, listing.place_of(_number(maps, key))

    def beside(step: int) -> str | None:
        if place is None or not 0 <= place + step < len(numbers):
            return None
        return _keys(maps, numbers[place + step : place + step + 1])[0]

    return {"place": place, "total": len(numbers), "previous": beside(-1), "next": beside(1)}


def _rows(some: Maps, choices: TextsChoices, columns: Mapping[str, Floats]) -> list[Json]:
    """In the order in which the items were named. `columns` are in the corpus's order."""
    run, keys = _run(some, choices), some.keys or []
    found = load_predictions(some.session, run.row, keys) if run else {}
    rows = {}
    for index, item in enumerate(some.items):
        prediction = found.get(item.key)
        rows[item.key] = {
            "item_id": item.key,
            "text": item.text.content,
            "question": item.question,
            "labels": list(item.labels),
            "words": len(item.text),
            "prediction": prediction and (prediction.label or prediction.answer),
            "probability": prediction.probability if prediction else np.nan,
            "outcome": outcome_of(prediction),
            **{name: float(values[index]) for name, values in columns.items()},
        }
    return [rows[key] for key in keys]
