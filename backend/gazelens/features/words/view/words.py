"""The view of all words: what was found, one facet's slices, the plot's points, the selection."""

from collections.abc import Mapping

from typing_extensions import TypedDict

from gazelens.features.words.params import WordsChoices
from gazelens.features.words.view import selection
from gazelens.features.words.view.facets import taggers_of
from gazelens.features.words.view.finding import FoundRow, finding_of, methods_sentence
from gazelens.features.words.view.scatter import scatter_of
from gazelens.features.words.view.selection import PointRow, WordRow
from gazelens.features.words.view.slices import SliceRow, slice_rows
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.findings.sensitivity import SensitivityRow
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import Streamed, View

_FEW_TEXTS = 15  # in the held-out half


class WordsTables(TypedDict, total=False):
    """`found` is absent where the texts are too few, and `sensitivity` where no pick held."""

    found: list[FoundRow]
    slices: list[SliceRow]
    points: list[PointRow]
    selected: Streamed[WordRow]
    sensitivity: list[SensitivityRow]


class WordsFacts(TypedDict):
    """What the tables rest on."""

    scale: str
    words: int  # that have a place in the plot, whether or not they are in its sample
    words_left_out: int
    selected: int
    picking_texts: int
    held_out_texts: int
    by: str
    facets: dict[str, str]  # the titles of all that `by` can name
    taggers: list[str]
    methods: str


WordsView = View[WordsTables, WordsFacts]


def words_view(maps: Maps, choices: WordsChoices) -> WordsView:
    """Raises `NothingToShow` without gaze, without a map to compare, or without a word in both."""
    scatter = scatter_of(maps, choices)
    by, finding = selection.chosen_facet(scatter), finding_of(scatter)
    places = selection.in_listed_order(scatter)
    tables: WordsTables = {"found": finding.rows} if finding.rows else {}
    tables["slices"] = slice_rows(scatter, by)
    tables["points"] = selection.point_rows(scatter)
    tables["selected"] = Streamed(lambda: selection.word_rows(scatter, places))
    if finding.sensitivity:
        tables["sensitivity"] = finding.sensitivity
    plotted = int(scatter.points.known.sum())
    facts: WordsFacts = {
        "scale": scatter.scale,
        "words": plotted,
        "words_left_out": len(scatter.points.x) - plotted,
        "selected": len(places),
        "picking_texts": finding.picking_texts,
        "held_out_texts": finding.held_out_texts,
        "by": by,
        "facets": {name: facet.title for name, facet in scatter.facets.items()},
        "taggers": taggers_of(maps),
        "methods": methods_sentence(scatter),
    }
    warnings = []
    if scatter.controls and "frequency" not in scatter.controls:
        warnings.append("There are no word frequencies for this language to take out.")
    if finding.rows and finding.held_out_texts < _FEW_TEXTS:
        warnings.append(
            f"With only {finding.held_out_texts} texts to test on, even a large difference may not "
            "be clear. The slices of all texts, below, rest on twice as many."
        )
    return View(finding.text, tables, warnings, facts)


def words_defaults(maps: Maps, choices: WordsChoices, view: WordsView) -> Mapping[str, object]:
    """The run that was shown, and what the words were sliced by."""
    return {**run_defaults(maps, choices, view), "by": view.facts["by"]}
