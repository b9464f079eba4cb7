"""One page of the table of texts, and one text's heatmaps with the links to its neighbours."""

from typing import NamedTuple

import numpy as np

from gazelens.features.texts.params import TextChoices, TextsChoices
from gazelens.features.texts.view.listing import TextsView, chosen_run, neighbours, texts_page
from gazelens.features.texts.view.text import TextView, stacked_maps, text_layers
from gazelens.features.texts.view.versions import Version, versions_of
from gazelens.saliency.layers import layer_of, one_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import is_incomplete
from gazelens.saliency.sources import baseline
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.heatmap import Heatmap, heatmap, heatmaps_page


class _VersionHeatmap(NamedTuple):
    version: Version
    heatmap: Heatmap


def listing_page(maps: Maps, choices: TextsChoices, view: TextsView) -> TemplateValues:
    """The chosen page's rows, and whether the run has answers to show in them."""
    page = texts_page(maps, choices)
    run = chosen_run(maps, choices)
    return {**page, "rows": plain(page["rows"]), "has_answers": bool(run and run.has_answers)}


def text_page(maps: Maps, choices: TextChoices, view: TextView) -> TemplateValues:
    """The item's heatmaps, those of its versions, and its place in the table of texts."""
    item_maps = one_item(maps, choices.item)
    item = item_maps.items[0]
    return {
        "item": item,
        **heatmaps_page(text_layers(item_maps, choices), item, choices.page),
        "versions": _version_heatmaps(item_maps, choices),
        "is_incomplete": is_incomplete,
        **neighbours(maps, choices, item.key),
    }


def _version_heatmaps(item_maps: Maps, choices: TextChoices) -> list[_VersionHeatmap]:
    """Each version under the source of the page's first map, all on one colour scale."""
    versions = versions_of(item_maps, item_maps.items[0])
    if not versions:
        return []
    stack = stacked_maps(item_maps, choices)
    source = stack[0].source if stack else baseline("uniform")
    layers = [layer_of(version.maps, version.item, version.map_of(source)) for version in versions]
    top = float(max(np.nanmax(np.abs(layer.values), initial=0) for layer in layers))
    return [
        _VersionHeatmap(version, heatmap(layer, version.item, top))
        for version, layer in zip(versions, layers, strict=True)
    ]
