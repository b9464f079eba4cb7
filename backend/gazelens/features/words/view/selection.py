"""The words that the slice, the word and the brush select, and the sample that the plot shows."""

from collections.abc import Iterator

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.errors import NotFound
from gazelens.features.words.compute.slicing import type_of
from gazelens.features.words.view.scatter import ComparedColumns, Scatter

SAMPLE = 3000  # points, which a browser redraws without a pause and a pin can hold
_ROWS_AT_ONCE = 5000


class WordRow(ComparedColumns):
    """One word of one item. `x`, `y` and `difference` are in percentile points."""

    item_id: str
    word_index: int  # from 0
    word_type: str
    reference_value: float  # in the reference's own unit
    value: float  # in the source's
    x: float
    y: float
    difference: float
    held_out: bool  # whether its text is in the half that picks nothing


class PointRow(WordRow):
    in_slice: bool  # of the chosen slice and word; true of all if neither is chosen


def chosen_facet(scatter: Scatter) -> str:
    """The name of what the words are sliced by."""
    name = scatter.choices.by or next(iter(scatter.facets))
    if name not in scatter.facets:
        known = ", ".join(scatter.facets)
        raise NotFound(f"These words cannot be sliced by {name!r}. Choose from: {known}.")
    return name


def in_slice(scatter: Scatter) -> Mask:
    """(words,): the plotted words that are of the chosen slice and of the chosen word."""
    choices, members = scatter.choices, scatter.points.known
    if choices.level is not None:
        members &= scatter.facets[chosen_facet(scatter)].load().words_of(choices.level)
    if choices.word is not None:
        members &= scatter.words.types.words_of(type_of(choices.word.strip()))
    return members


def selected(scatter: Scatter) -> Mask:
    """(words,): those of `in_slice` that lie in the brush or on its edge."""
    choices, members = scatter.choices, in_slice(scatter)
    for values, low, high in (
        (scatter.points.x, choices.x_min, choices.x_max),
        (scatter.points.y, choices.y_min, choices.y_max),
    ):
        if low is not None:
            members &= values >= low
        if high is not None:
            members &= values <= high
    return members


def in_listed_order(scatter: Scatter) -> Ints:
    """The places of the selected words among the corpus's."""
    listed, members = scatter.choices.listed, selected(scatter)
    if listed == "corpus":
        return np.flatnonzero(members)

    def sort_all() -> Ints:
        differences = scatter.points.differences
        keys = {
            "largest": -np.abs(differences),
            "overrated": -differences,
            "underrated": differences,
        }
        return np.argsort(keys[listed], kind="stable").astype(np.int32)

    order = scatter.maps.cached(("order of words", scatter.key, listed), sort_all)
    return order[members[order]]


def word_rows(scatter: Scatter, places: Ints) -> Iterator[WordRow]:
    """For these places among the corpus's words."""
    maps, points, words, columns = scatter.maps, scatter.points, scatter.words, scatter.columns()
    differences, held_out = points.differences, words.halves.held_out
    for start in range(0, len(places), _ROWS_AT_ONCE):
        for place in places[start : start + _ROWS_AT_ONCE].tolist():
            item = maps.rows.row[place]
            yield {
                **columns,
                "item_id": maps.outline.keys[item],
                "word_index": int(place - maps.rows.starts[item]),
                "word_type": words.types.slices[words.types.codes[place]].level,
                "reference_value": float(scatter.reference.values[place]),
                "value": float(scatter.subject.values[place]),
                "x": float(points.x[place]),
                "y": float(points.y[place]),
                "difference": float(differences[place]),
                "held_out": bool(held_out[place]),
            }


def point_rows(scatter: Scatter) -> list[PointRow]:
    """All plotted words, or a seeded sample. A slice gets up to half of it, so that a small one
    shows whole. The brush changes nothing here."""
    members = in_slice(scatter)
    inside, outside = np.flatnonzero(members), np.flatnonzero(scatter.points.known & ~members)
    n_inside = min(len(inside), max(SAMPLE // 2, SAMPLE - len(outside)))
    n_outside = min(len(outside), SAMPLE - n_inside)
    rng = np.random.default_rng(0)
    drawn = [rng.choice(inside, n_inside, replace=False)]
    drawn.append(rng.choice(outside, n_outside, replace=False))
    places = np.sort(np.concatenate(drawn))
    rows = zip(word_rows(scatter, places), members[places].tolist(), strict=True)
    return [{**row, "in_slice": is_member} for row, is_member in rows]
