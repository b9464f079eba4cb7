"""One text's heatmaps, with what can be stacked on it and the links to its neighbours."""

from typing import NamedTuple

import numpy as np

from gazelens.features.texts.page.inspector import inspector
from gazelens.features.texts.params import TextChoices
from gazelens.features.texts.view.listing import chosen_run, neighbours
from gazelens.features.texts.view.stacking import removals, stackable, sweeps
from gazelens.features.texts.view.text import TextView, stacked_maps, text_layers
from gazelens.features.texts.view.versions import Version, versions_of
from gazelens.saliency.layers import layer_of, one_item
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import is_incomplete
from gazelens.saliency.sources import baseline
from gazelens.tables import TemplateValues
from gazelens.ui.heatmap import Heatmap, heatmap, heatmaps_page


class _VersionHeatmap(NamedTuple):
    version: Version
    heatmap: Heatmap


def text_page(maps: Maps, choices: TextChoices, view: TextView) -> TemplateValues:
    """The item's heatmaps, those of its versions, a word's inspector, and its place in the list."""
    item_maps = one_item(maps, choices.item)
    item, layers = item_maps.items[0], text_layers(item_maps, choices)
    word = choices.word if choices.word is not None and choices.word < len(item.text) else None
    stack = layers[: len(stacked_maps(item_maps, choices))]
    return {
        "item": item,
        **heatmaps_page(layers, item, choices.page, word),
        "versions": _version_heatmaps(item_maps, choices),
        "is_incomplete": is_incomplete,
        "stacked": len(stack),
        "stackable": stackable(item_maps, choices),
        "removals": removals(item_maps, choices),
        "sweeps": sweeps(maps, choices, choices.source),
        "shown_run": chosen_run(maps, choices),
        "inspector": None if word is None else inspector(maps, item_maps, stack, word),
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
