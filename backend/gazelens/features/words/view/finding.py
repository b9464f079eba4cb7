"""The slices and words that the page finds by itself, and the sentences about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from gazelens.arrays import Floats
from gazelens.features.words.compute.search import PICKED, Found, holm_level, search, slice_test
from gazelens.features.words.view.scatter import ComparedColumns, Scatter
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    SensitivityRow,
    Setting,
    sensitivity,
)
from gazelens.saliency.findings.significance import DifferenceColumns, interval_in_words
from gazelens.saliency.sources import Source
from gazelens.stats.minimum import MIN_UNITS
from gazelens.tables import as_float
from gazelens.wording import count, decimal, listed, p_value

WORD = "word"  # in the column `by`, for a word type
_VERBS = {"overrated": "overrates", "underrated": "underrates"}
_NAMED = 2  # slices, and words, in each direction


class FoundRow(ComparedColumns, DifferenceColumns):
    """A picked slice or word type. All but `picked_difference` is of the held-out texts, and
    differences are in percentile points."""

    direction: Literal["overrated", "underrated"]
    by: str  # a facet, or WORD
    level: str
    title: str
    picked_difference: float
    words: int
    texts: int
    confirmed: bool  # whether the corrected test finds a difference in the same direction


@dataclass(frozen=True)
class Finding:
    """It does not depend on what is selected."""

    text: str
    rows: list[FoundRow]
    sensitivity: list[SensitivityRow]
    picking_texts: int  # those with a plotted word, in each half
    held_out_texts: int


def finding_of(scatter: Scatter) -> Finding:
    """Cached, so that a new selection does not search again."""
    searched = [
        (name, facet.depends_on) for name, facet in scatter.facets.items() if facet.is_searched
    ]
    titles = (scatter.reference.title, scatter.subject.title, scatter.scale)
    key = ("finding of words", scatter.key, *searched, *titles)
    return scatter.maps.cached(key, lambda: _finding(scatter))


def methods_sentence(scatter: Scatter) -> str:
    """For a pin's methods paragraph."""
    residuals = ""
    if scatter.controls:
        residuals = (
            f", and then as its residual from a regression on the percentiles of "
            f"{listed(list(scatter.controls))} within that text"
        )
    return (
        f"In both maps, each word was scored as its percentile rank within its text{residuals}. "
        "Texts were split at random into halves, with the items and versions of a text together. "
        f"In each direction, up to {PICKED} slices and {PICKED} word types with the largest mean "
        "difference, less two standard errors, were picked on one half and tested on the other, "
        "as one family."
    )


def _finding(scatter: Scatter) -> Finding:
    halves = scatter.words.halves
    slicings = {name: facet.load() for name, facet in scatter.facets.items() if facet.is_searched}
    found = search(scatter.points.differences, halves, [slicings, {WORD: scatter.words.types}])
    rows = [_row(scatter, tested) for tested in found]
    is_picking = halves.is_picking[np.unique(halves.texts[scatter.points.known])]
    picking, held_out = int(is_picking.sum()), int((~is_picking).sum())

    setting = Setting(scatter.reference.source, (scatter.subject.source,), scatter.choices)
    checked = sensitivity(scatter.maps, setting, _conclusions(scatter, rows), ("pieces", "skipped"))
    text = f"{_sentences(scatter, rows, picking, held_out)} {checked.sentences}"
    return Finding(text.strip(), rows, checked.rows, picking, held_out)


def _row(scatter: Scatter, found: Found) -> FoundRow:
    pick, test = found.pick, found.test
    return {
        **scatter.columns(),
        "direction": "overrated" if pick.sign > 0 else "underrated",
        "by": pick.facet,
        "level": pick.slice.level,
        "title": f"“{pick.slice.title}”" if pick.facet == WORD else pick.slice.title,
        "picked_difference": pick.mean,
        "words": test.items,
        "texts": test.texts,
        "difference": test.difference,
        "low": test.low,
        "high": test.high,
        "p": test.p,
        "p_holm": found.p_holm,
        "confirmed": found.is_confirmed,
    }


def _confirmed(rows: Sequence[FoundRow], direction: str, of_words: bool) -> list[FoundRow]:
    """In the order in which they were picked: sorting by the held-out half would bias it."""
    return [
        row
        for row in rows
        if row["confirmed"] and row["direction"] == direction and (row["by"] == WORD) == of_words
    ]


def _sentences(scatter: Scatter, rows: Sequence[FoundRow], picking: int, held_out: int) -> str:
    subject, reference = scatter.subject.importance_title, scatter.reference.importance_title
    against = f"Against “{reference}”"
    if scatter.controls:
        against += f", with {listed(list(scatter.controls))} taken out"
    if not scatter.points.differences[scatter.points.known].any():
        return f"{against}, “{subject}” gives every word the same place."
    if not rows:
        gap = decimal(float(np.nanmean(np.abs(scatter.points.differences))), 1)
        return (
            f"{against}, “{subject}” places a word {gap} percentile points apart on average. "
            "There are too few texts to say on which kinds of word: a slice is picked on one half "
            f"of them and tested on the other, and must occur in {MIN_UNITS} texts of each."
        )
    confirmed = sum(row["confirmed"] for row in rows)
    if not confirmed:
        return (
            f"{against}, “{subject}” does not clearly overrate or underrate any kind of word: of "
            f"the {len(rows)} slices and words picked on {count(picking, 'text')}, none holds on "
            f"the other {held_out:,}."
        )
    sentences, opening = [], f"{against}, “{subject}”"
    for direction, verb in _VERBS.items():
        if named := _named(rows, direction):
            sentences.append(f"{opening} {verb} {named}.")
            opening = "It"
    sentences.append(
        f"These were picked on {count(picking, 'text')} and measured on the other {held_out:,}, "
        f"where {confirmed} of {len(rows)} picks held."
    )
    return " ".join(sentences)


def _named(rows: Sequence[FoundRow], direction: str) -> str:
    """The first confirmed pick with its numbers, and a few more by name. Empty if there is none."""
    slices = _confirmed(rows, direction, of_words=False)[:_NAMED]
    words = _confirmed(rows, direction, of_words=True)[:_NAMED]
    if not slices and not words:
        return ""
    first, *others = [*slices, *words]
    size = decimal(abs(as_float(first["difference"])), 1)
    low, high = sorted(abs(as_float(first[end])) for end in ("low", "high"))
    numbers = (
        f"{first['title']} by {size} percentile points "
        f"({interval_in_words(low, high, first['texts'], digits=1)}, "
        f"corrected {p_value(as_float(first['p_holm']))})"
    )
    return f"{numbers}, and also {listed([row['title'] for row in others])}" if others else numbers


def _conclusions(scatter: Scatter, rows: Sequence[FoundRow]) -> list[Conclusion]:
    """For each direction, that the pick whose numbers the finding gives holds. Its intervals are
    as strict as its corrected test, so that they leave out 0 exactly where it holds."""
    halves = scatter.words.halves

    @cache
    def differences(reference: Source, subject: Source) -> Floats:
        return scatter.points_for(reference, subject).differences

    def conclusion(row: FoundRow) -> Conclusion:
        slicing = scatter.words.types if row["by"] == WORD else scatter.facets[row["by"]].load()
        members = slicing.words_of(row["level"]) & halves.held_out
        rest_of_family = [other for other in rows if other is not row]
        alpha = holm_level(np.array([other["p"] for other in rest_of_family], dtype=float))

        def effect(setting: Setting) -> Effect:
            varied = differences(setting.reference, setting.subjects[0])
            test = slice_test(varied, halves.texts, members, alpha)
            return Effect.tested(test.columns(), rest_of_family)

        title = row["title"]
        clauses = {
            1: f"it overrates {title}",
            0: f"there is no clear difference on {title}",
            -1: f"it underrates {title}",
        }
        return Conclusion(f"The difference on {title}", effect, clauses, digits=1)

    conclusions = []
    for direction in _VERBS:
        confirmed = [row for row in rows if row["confirmed"] and row["direction"] == direction]
        if confirmed:
            conclusions.append(conclusion(confirmed[0]))
    return conclusions
