"""Its figures, and all else that its templates need."""

import numpy as np

from gazelens.features.texts.params import TextChoices, TextsChoices
from gazelens.features.texts.view.listing import neighbours, texts_page
from gazelens.features.texts.view.text import stacked_maps, text_layers
from gazelens.features.texts.view.versions import versions_of
from gazelens.saliency.layers import layer_of, one_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import is_incomplete
from gazelens.saliency.sources import baseline
from gazelens.saliency.views import View
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.heatmap import heatmap, heatmaps_page


def listing_page(maps: Maps, choices: TextsChoices, view: View) -> Json:
    page = texts_page(maps, choices)
    subject = choices.subject(maps.without_items)
    run = maps.run(subject.source.name) if subject and subject.source.kind == "run" else None
    return {**page, "rows": plain(page["rows"]), "has_answers": bool(run and run.has_answers)}


def text_page(maps: Maps, choices: TextChoices, view: View) -> Json:
    own = one_item(maps, choices.item)
    item = own.items[0]
    return {
        "item": item,
        **heatmaps_page(text_layers(own, choices), item, choices.page),
        "versions": _versions(own, choices),
        "is_incomplete": is_incomplete,
        **neighbours(maps, choices, item.key),
    }


def _versions(maps: Maps, choices: TextChoices) -> list[Json]:
    """Each under the page's first map, on one scale."""
    versions = versions_of(maps, maps.items[0])
    stack = stacked_maps(maps, choices) if versions else []
    source = stack[0].source if stack else baseline("uniform")
    layers = [layer_of(each.maps, each.item, each.map_of(source)) for each in versions]
    top = max((np.nanmax(np.abs(layer.values), initial=0) for layer in layers), default=0)
    return [
        {"version": each, "map": heatmap(layer, each.item, float(top))}
        for each, layer in zip(versions, layers, strict=True)
    ]
