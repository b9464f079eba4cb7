"""One page of the list of texts, with an excerpt of each as heatmaps."""

from typing import NamedTuple

from gazelens.features.texts.compute import excerpt, matching_words
from gazelens.features.texts.params import TextsChoices
from gazelens.features.texts.view.listing import TextsView, chosen_run, texts_page
from gazelens.features.texts.view.stacking import sweeps
from gazelens.features.texts.view.text import compared_maps
from gazelens.saliency.layers import layers_by_item
from gazelens.saliency.maps import Maps
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.heatmap import Heatmap, heatmap


class _Excerpt(NamedTuple):
    heatmaps: list[Heatmap]  # each on the scale of its whole text
    shown: range  # the indices of its words
    matches: set[int]  # those of the words that the search found
    text: str


def listing_page(maps: Maps, choices: TextsChoices, view: TextsView) -> TemplateValues:
    """The chosen page's rows and heatmaps, and whether the run has answers to show."""
    page, run = texts_page(maps, choices), chosen_run(maps, choices)
    return {
        "rows": plain(page["rows"]),
        "page": page["page"],
        "pages": page["pages"],
        "has_answers": bool(run and run.has_answers),
        "compared": compared_maps(maps.without_items, choices),
        "excerpts": _excerpts(page["subset"], choices) if choices.show == "heatmaps" else {},
        "sweeps": sweeps(maps, choices),
    }


def _excerpts(subset: Maps, choices: TextsChoices) -> dict[str, _Excerpt]:
    """By item key."""
    layers = [layers_by_item(subset, saliency) for saliency in compared_maps(subset, choices)]
    excerpts = {}
    for item in subset.items:
        matches = matching_words(item.text, choices.q.casefold().split())
        shown = excerpt(len(item.text), matches)
        words = slice(shown.start, shown.stop)
        heatmaps = [heatmap(by_key[item.key], item, shown=words) for by_key in layers]
        spans = item.text.spans[words]
        text = item.text.content[spans[0, 0] : spans[-1, 1]] if shown else ""
        excerpts[item.key] = _Excerpt(heatmaps, shown, set(matches), text)
    return excerpts
