"""Cut a corpus's texts into elementary discourse units."""

from collections.abc import Callable, Sequence

from typing_extensions import TypedDict

from gazelens.arrays import Ints
from gazelens.features.annotate.params import ENCODER, REVISION, SEGMENTER_TITLES, Segment
from gazelens.importing.statements import CORPUS_TAGS
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.units import segmentations
from gazelens.store.corpora.annotations import load_tags, save_tags
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.jobs.results import Result
from gazelens.text.units import at_punctuation
from gazelens.text.words import Text
from gazelens.wording import count

# From a text and the number of each word's sentence to the number of each word's unit.
_Segmenter = Callable[[Text, Ints], Ints]


class SegmentSummaryRow(TypedDict):
    """How many texts were segmented, and into how many units."""

    segmenter: str
    texts: int
    units: int
    kept_own_units: int  # texts whose units came with the corpus's files


class SegmentTables(TypedDict):
    """The units themselves are stored with the corpus."""

    summary: list[SegmentSummaryRow]


def segment_corpus(parameters: Segment, context: Context) -> Result[SegmentTables]:
    """Store discourse units for every text that did not come with any."""
    with context.store.read() as session:
        parameters.check(session)
        corpus = open_corpus(session, parameters.corpus)
        parts = [part.outline.keys for part in Maps(session, corpus).parts()]
    segmenter = _load_model(context) if parameters.by == "model" else at_punctuation
    units, imported = _segment_texts(segmenter, corpus, parts, context)
    title = SEGMENTER_TITLES[parameters.by]
    with context.write() as session:
        save_tags(session, corpus.id, title, units, "edu")

    unit_count = sum(numbers[-1] + 1 for numbers in units.values() if numbers)
    summary: SegmentSummaryRow = {
        "segmenter": title,
        "texts": len(units),
        "units": unit_count,
        "kept_own_units": len(imported),
    }
    message = f"{count(unit_count, 'unit')} in {count(len(units), 'text')}"
    if imported:
        message += f"; {count(len(imported), 'text')} kept the units of their files"
    return Result({"summary": [summary]}, {corpus.id: corpus.revision}, message=message)


def _load_model(context: Context) -> _Segmenter:
    context.say("Loading the segmenter (a first use downloads RoBERTa)")
    # Here, since tagging and a split at punctuation need no torch.
    from gazelens.features.annotate.compute.edus import Segmenter

    return Segmenter(ENCODER, REVISION, context.store.settings.device)


def _segment_texts(
    segmenter: _Segmenter, corpus: Corpus, parts: Sequence[Sequence[str]], context: Context
) -> tuple[dict[str, list[int]], set[str]]:
    """By text key, the number of each word's unit; and the keys of texts with imported units.

    `parts` are the keys of the items that are read together.
    """
    units: dict[str, list[int]] = {}
    imported: set[str] = set()
    items_done = 0
    for keys in parts:
        with context.store.read() as session:
            part = Maps(session, corpus, keys)
            stored = load_tags(session, corpus.id, keys, "edu")
            sentences = segmentations(part, "sentence")
        imported |= {key for key, (origin, _) in stored.items() if origin == CORPUS_TAGS}
        for item in part.items:
            items_done += 1
            context.advance(items_done / (corpus.items + 1), "Segmenting")
            if item.text.key not in imported and item.text.key not in units:
                units[item.text.key] = segmenter(item.text, sentences[item.key]).tolist()
    return units, imported
