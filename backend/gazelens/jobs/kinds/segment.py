"""Cut a corpus's texts into elementary discourse units."""

from functools import partial
from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.context import Context
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import CorpusName, JobKind, Parameters
from gazelens.store.annotations import OWN_TAGS, load_tags, save_tags
from gazelens.store.models import permitted_model
from gazelens.store.results import Result
from gazelens.text.units import at_punctuation
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.units import segmentations
from gazelens.wording import count

# The segmenter's weights fit this model alone.
ENCODER, REVISION = "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
_TITLES = {"model": "Gazelens's segmenter", "punctuation": "a split at punctuation"}


class Segment(Parameters):
    kind = "segment"
    queue = "gpu"
    corpus: CorpusName
    by: Literal["model", "punctuation"] = Field(
        "model",
        title="Segmenter",
        description="The model is for English, and downloads RoBERTa (500 MB). A split at "
        "punctuation suits any language, but finds far fewer of the true boundaries.",
        json_schema_extra=titled(_TITLES),
    )

    def title(self) -> str:
        return f"Find the discourse units of {self.corpus}"

    def check(self, session: Session) -> None:
        language = open_corpus(session, self.corpus).about.language
        if self.by == "model" and language != "en":
            raise GazelensError(
                f"The segmenter knows only English, and {self.corpus} is in {language!r}. Upload "
                "your own discourse units, or split at punctuation."
            )
        if self.by == "model":
            permitted_model(session, ENCODER)


def run(parameters: Segment, context: Context) -> Result:
    store, segment = context.store, partial(at_punctuation)
    with store.read() as session:
        parameters.check(session)
        corpus = open_corpus(session, parameters.corpus)
        parts = [part.outline.keys for part in Maps(session, corpus).parts()]
    if parameters.by == "model":
        context.say("Loading the segmenter (a first use downloads RoBERTa)")
        from gazelens.learning.edus import Segmenter

        segment = partial(Segmenter(ENCODER, REVISION, store.settings.device))
    units: dict[str, list[int]] = {}
    kept, done = set[str](), 0
    for keys in parts:
        with store.read() as session:
            part = Maps(session, corpus, keys)
            tagged = load_tags(session, corpus.id, keys, "edu")
            sentences = segmentations(part, "sentence")
        kept |= {key for key, (who, _) in tagged.items() if who == OWN_TAGS}
        for item in part.items:
            context.advance((done := done + 1) / (corpus.items + 1), "Segmenting")
            if item.text.key not in kept and item.text.key not in units:
                units[item.text.key] = segment(item.text, sentences[item.key]).tolist()
    with context.write() as session:
        save_tags(session, corpus.id, _TITLES[parameters.by], units, "edu")
    found = sum(own[-1] + 1 for own in units.values() if own)
    summary = {"segmenter": _TITLES[parameters.by], "texts": len(units), "units": found}
    return Result(
        {"summary": [{**summary, "kept_own_units": len(kept)}]},
        {corpus.id: corpus.revision},
        message=f"{count(found, 'unit')} in {count(len(units), 'text')}"
        + f"; {count(len(kept), 'text')} kept the units of their files" * bool(kept),
    )


KIND = JobKind(
    "Find discourse units",
    "Cut each text into clause-like discourse units. Units from your own files are kept.",
    Segment,
    run,
)
