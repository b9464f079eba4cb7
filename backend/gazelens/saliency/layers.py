"""One item's values from one source, ready to be drawn."""

from dataclasses import dataclass

from gazelens.arrays import Floats
from gazelens.attribution.scores import Explanation, Segment
from gazelens.errors import NotFound
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.runs import Run
from gazelens.store.corpora.loading import version_keys
from gazelens.text.words import Item, Text


@dataclass(frozen=True, eq=False)
class Layer:
    source: str
    kind: str  # gaze, run, baseline or difference
    title: str
    unit: str
    values: Floats
    signed: bool = False
    question: Floats | None = None
    run: Run | None = None
    explanation: Explanation | None = None


def one_item(maps: Maps, key: str) -> Maps:
    """The maps of this item alone, so that its page costs the same in a corpus of any size."""
    own = maps if maps.keys == [key] else maps.only([key])
    if not own.items and (versions := version_keys(maps.session, maps.corpus.id, key)):
        return maps.only(versions[:1])
    if not own.items:
        raise NotFound(f"{maps.corpus.name} has no item {key!r}.")
    return own


def layer_of(maps: Maps, item: Item, saliency: SaliencyMap) -> Layer:
    source = saliency.source
    run = explanation = question = None
    if source.kind == "run":
        run, pieces, layer, head = maps.run_view(source)
        explanation = maps.explanations(run).get(item.key)
        tokens = explanation and explanation.scores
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
