"""Tag a corpus's words with their parts of speech, and parse its sentences."""

from collections.abc import Container, Sequence

from sqlalchemy.orm import Session

from gazelens.features.annotate.params import Tag
from gazelens.importing.statements import CORPUS_TAGS, SYNTAX
from gazelens.jobs.context import Context
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.annotations import annotated_texts, save_tagged
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result
from gazelens.store.locks import lock_corpus
from gazelens.text.syntax import Parse
from gazelens.text.words import Text
from gazelens.wording import count


def tag_texts(
    texts: Sequence[Text], language: str, context: Context, start: float | None = 0.0
) -> tuple[str, dict[Text, Parse]]:
    """The tagger's name and its parses. Progress runs from `start` to 1; with None it stays."""
    if not texts:
        return "", {}
    context.say("Loading the part-of-speech tagger")
    from gazelens.text.tagging import find_tagger

    tagger = find_tagger(language, context.store.settings.spacy_model)
    parses = {}
    for done, text in enumerate(texts):
        share = (
            context.status.progress if start is None else start + (1 - start) * done / len(texts)
        )
        context.advance(share, f"Tagging text {done + 1:,} of {len(texts):,} with {tagger.name}")
        parses[text] = tagger.parse(text)
    return tagger.name, parses


def _texts_but(session: Session, corpus: Corpus, keys: Container[str]) -> list[Text]:
    items = load_items(session, corpus.id)
    return list({i.text.key: i.text for i in items if i.text.key not in keys}.values())


def _save(corpus: Corpus, tagger: str, parses: dict[Text, Parse], context: Context) -> None:
    with context.write() as session:
        lock_corpus(session, corpus.name)  # a job may work on more corpora than it locks
        save_tagged(session, corpus.id, tagger, parses)


def ensure_parses(corpus: Corpus, context: Context) -> None:
    """Parse the texts that have no parse, unless the corpus came with any of its own."""
    with context.store.read() as session:
        if annotated_texts(session, corpus.id, SYNTAX, imported_only=True):
            return
        texts = _texts_but(session, corpus, annotated_texts(session, corpus.id, SYNTAX))
    if texts:
        _save(corpus, *tag_texts(texts, corpus.about.language, context, start=None), context)


def tag_corpus(parameters: Tag, context: Context) -> Result:
    with context.store.read() as session:
        corpus = open_corpus(session, parameters.corpus)
        own = annotated_texts(session, corpus.id, "pos", imported_only=True)
        texts = _texts_but(session, corpus, own)
    tagger, parses = tag_texts(texts, corpus.about.language, context)
    _save(corpus, tagger, parses, context)
    tagged = len(parses)
    return Result(
        {"summary": [{"tagger": tagger or None, "tagged": tagged, "kept_own_tags": len(own)}]},
        {corpus.id: corpus.revision},
        message=f"{count(tagged, 'text')} tagged with {tagger}"
        if tagged
        else f"Kept {CORPUS_TAGS}",
    )
