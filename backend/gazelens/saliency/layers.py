"""One item's values from one source, ready to be drawn."""

from dataclasses import dataclass, replace

from gazelens.arrays import Floats
from gazelens.attribution.scores import Explanation, Segment
from gazelens.errors import NotFound
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.runs import Run
from gazelens.store.corpora.items import version_keys
from gazelens.text.words import Item, Text


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer of a text's heatmap. It has nothing to do with the layers of a model."""

    source: str
    kind: str  # gaze, run, baseline or difference
    title: str
    unit: str
    values: Floats  # (words,)
    signed: bool = False
    question: Floats | None = None  # a run's values for the words of the question
    run: Run | None = None
    explanation: Explanation | None = None


def one_item(maps: Maps, key: str) -> Maps:
    """The maps of this item alone, so that its page costs the same in a corpus of any size.

    The key of an experiment's item, which has a version for each condition, gives the first.
    """
    item_maps = maps if maps.keys == [key] else maps.only([key])
    if item_maps.items:
        return item_maps
    if versions := version_keys(maps.session, maps.corpus.id, key):
        return maps.only(versions[:1])
    raise NotFound(f"{maps.corpus.name} has no item {key!r}.")


def layer_of(maps: Maps, item: Item, saliency: SaliencyMap) -> Layer:
    """From a map of this item alone. A run also brings its prediction and its map of the
    question."""
    source = saliency.source
    run = explanation = question = None
    if source.kind == "run":
        run, pieces, layer, head = maps.run_selection(source)
        explanation = maps.explanations(run).get(item.key)
        tokens = explanation.scores if explanation else None
        if item.question and tokens and Segment.QUESTION in tokens.segment:
            words = Text.split("", item.question).spans
            question = tokens.on_words(words, Segment.QUESTION, pieces, layer, head)
    return Layer(
        str(source),
        source.kind,
        saliency.title,
        saliency.unit,
        saliency.values,
        saliency.signed,
        question,
        run,
        explanation,
    )


def layers_by_item(maps: Maps, saliency: SaliencyMap) -> dict[str, Layer]:
    """From a map of these few items, a layer for each, by its key."""
    return {
        item.key: layer_of(
            maps, item, replace(saliency, values=maps.rows.part(saliency.values, row))
        )
        for row, item in enumerate(maps.items)
    }
