"""What words.html needs beside the view."""

import math

from gazelens.features.words.page.context import in_context
from gazelens.features.words.page.figure import scatter_figure
from gazelens.features.words.params import WordsChoices
from gazelens.features.words.view.scatter import Scatter, scatter_of
from gazelens.features.words.view.selection import in_listed_order
from gazelens.features.words.view.words import WordsView
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.wording import listed

PAGE_SIZE = 10


def words_page(maps: Maps, choices: WordsChoices, view: WordsView) -> TemplateValues:
    """The chosen page of the selected words, or else the last."""
    scatter = scatter_of(maps, choices)
    places = in_listed_order(scatter)
    pages = max(1, math.ceil(len(places) / PAGE_SIZE))
    page = min(choices.page, pages)
    first = (page - 1) * PAGE_SIZE
    facet_groups: dict[str, dict[str, str]] = {}
    for name, facet in scatter.facets.items():
        facet_groups.setdefault(facet.group, {})[name] = facet.title
    return {
        "figure": scatter_figure(scatter, view.tables["points"]),
        "contexts": in_context(scatter, places[first : first + PAGE_SIZE]),
        "first": first + 1,
        "page": page,
        "pages": pages,
        "found": plain(view.tables.get("found", [])),
        "slices": plain(view.tables["slices"]),
        "facet_groups": facet_groups,
        "of_whole_texts": scatter.facets[view.facts["by"]].of_whole_texts,
        "names": scatter.names,
        "slice_title": _slice_title(choices, view),
        "brush_title": _brush_title(scatter),
        "playground_maps": _playground_maps(scatter),
    }


def _playground_maps(scatter: Scatter) -> dict[str, list[str]]:
    """For the playground's query. The sources' qualifiers hold the condition, the layer, the head
    and the other choices."""
    sources = {"run": scatter.subject.source, "gaze": scatter.reference.source}
    return {kind: [str(source)] for kind, source in sources.items() if source.kind == kind}


def _slice_title(choices: WordsChoices, view: WordsView) -> str:
    """Empty if no slice is chosen."""
    if choices.level is None:
        return ""
    titles = {row["level"]: row["title"] for row in view.tables["slices"]}
    return titles.get(choices.level, choices.level)


def _brush_title(scatter: Scatter) -> str:
    """Such as "people up to 30 and model from 70". Empty without a brush."""
    choices, (reference, subject) = scatter.choices, scatter.names
    ranges = []
    for name, low, high in (
        (reference, choices.x_min, choices.x_max),
        (subject, choices.y_min, choices.y_max),
    ):
        if low is not None and high is not None:
            ranges.append(f"{name} from {low:g} to {high:g}")
        elif low is not None:
            ranges.append(f"{name} from {low:g}")
        elif high is not None:
            ranges.append(f"{name} up to {high:g}")
    return listed(ranges).replace("-", "−")
