"""All that the inspector shows of one word, but for what a worker has to compute."""

import math
from collections import Counter
from collections.abc import Sequence

from gazelens.features.texts.compute import bare_type
from gazelens.features.texts.view.expectation import expecting_run
from gazelens.features.texts.view.inspector import pieces_of, reader_values
from gazelens.features.texts.view.occurrences import other_occurrences
from gazelens.saliency.layers import Layer
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.tables import TemplateValues
from gazelens.ui.heatmap import format_value


def inspector(maps: Maps, item_maps: Maps, stack: Sequence[Layer], word: int) -> TemplateValues:
    """`stack` has the page's stacked maps. Readers are those of the first that is gaze."""
    item = item_maps.items[0]
    gaze = next((layer for layer in stack if layer.kind == "gaze"), None)
    readers = reader_values(item_maps, Source.parse(gaze.source), word) if gaze else []
    shown_runs = [layer.run for layer in stack if layer.run]
    sources = [Source.parse(layer.source) for layer in stack[:2]]
    expecting = expecting_run(maps.runs, shown_runs)
    return {
        "index": word,
        "word": item.text.words[word],
        "type": bare_type(item.text.words[word]),
        "stack": stack,
        "gaze": gaze,
        "readers": readers,
        "readings": Counter(row.reading for row in readers),
        "longest": max((abs(r.value) for r in readers if not math.isnan(r.value)), default=0),
        "runs": [pieces_of(item_maps, layer, word) for layer in stack if layer.run],
        "expecting": expecting,
        "stands_in": bool(shown_runs) and expecting not in shown_runs,
        "occurrences": other_occurrences(maps, item, word, sources),
        "format": format_value,
    }
