"""Cut a corpus's texts into elementary discourse units."""

from functools import partial

from gazelens.features.annotate.params import ENCODER, REVISION, SEGMENTER_TITLES, Segment
from gazelens.importing.statements import CORPUS_TAGS
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.units import segmentations
from gazelens.store.corpora.annotations import load_tags, save_tags
from gazelens.store.jobs.results import Result
from gazelens.text.units import at_punctuation
from gazelens.wording import count


def segment_corpus(parameters: Segment, context: Context) -> Result:
    store, segment = context.store, partial(at_punctuation)
    with store.read() as session:
        parameters.check(session)
        corpus = open_corpus(session, parameters.corpus)
        parts = [part.outline.keys for part in Maps(session, corpus).parts()]
    if parameters.by == "model":
        context.say("Loading the segmenter (a first use downloads RoBERTa)")
        from gazelens.features.annotate.compute.edus import Segmenter

        segment = partial(Segmenter(ENCODER, REVISION, store.settings.device))
    units: dict[str, list[int]] = {}
    kept, done = set[str](), 0
    for keys in parts:
        with store.read() as session:
            part = Maps(session, corpus, keys)
            tagged = load_tags(session, corpus.id, keys, "edu")
            sentences = segmentations(part, "sentence")
        kept |= {key for key, (who, _) in tagged.items() if who == CORPUS_TAGS}
        for item in part.items:
            context.advance((done := done + 1) / (corpus.items + 1), "Segmenting")
            if item.text.key not in kept and item.text.key not in units:
                units[item.text.key] = segment(item.text, sentences[item.key]).tolist()
    with context.write() as session:
        save_tags(session, corpus.id, SEGMENTER_TITLES[parameters.by], units, "edu")
    found = sum(own[-1] + 1 for own in units.values() if own)
    summary = {"segmenter": SEGMENTER_TITLES[parameters.by], "texts": len(units), "units": found}
    return Result(
        {"summary": [{**summary, "kept_own_units": len(kept)}]},
        {corpus.id: corpus.revision},
        message=f"{count(found, 'unit')} in {count(len(units), 'text')}"
        + f"; {count(len(kept), 'text')} kept the units of their files" * bool(kept),
    )
