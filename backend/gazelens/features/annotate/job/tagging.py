"""Tag a corpus's words with their parts of speech, and parse its sentences."""

from collections.abc import Container, Sequence

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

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


class TagSummaryRow(TypedDict):
    """How many texts were tagged."""

    tagger: str | None  # None if no text needed one
    tagged: int
    kept_own_tags: int  # texts whose tags came with the corpus's files


class TagTables(TypedDict):
    """The tags themselves are stored with the corpus."""

    summary: list[TagSummaryRow]


def tag_corpus(parameters: Tag, context: Context) -> Result[TagTables]:
    """Store tags and parses for every text that did not come with tags."""
    with context.store.read() as session:
        corpus = open_corpus(session, parameters.corpus)
        imported = annotated_texts(session, corpus.id, "pos", imported_only=True)
        texts = _texts_except(session, corpus, imported)
    tagger, parses = tag_texts(texts, corpus.about.language, context)
    _save(corpus, tagger, parses, context)
    summary: TagSummaryRow = {
        "tagger": tagger or None,
        "tagged": len(parses),
        "kept_own_tags": len(imported),
    }
    if parses:
        message = f"{count(len(parses), 'text')} tagged with {tagger}"
    else:
        message = f"Kept {CORPUS_TAGS}"
    return Result({"summary": [summary]}, {corpus.id: corpus.revision}, message=message)


def ensure_parses(corpus: Corpus, context: Context) -> None:
    """Parse the texts that have no parse, unless the corpus came with any of its own."""
    with context.store.read() as session:
        if annotated_texts(session, corpus.id, SYNTAX, imported_only=True):
            return
        texts = _texts_except(session, corpus, annotated_texts(session, corpus.id, SYNTAX))
    if texts:
        tagger, parses = tag_texts(texts, corpus.about.language, context, start=None)
        _save(corpus, tagger, parses, context)


def tag_texts(
    texts: Sequence[Text], language: str, context: Context, start: float | None = 0.0
) -> tuple[str, dict[Text, Parse]]:
    """The tagger's name, which is empty if there is no text, and each text's parse.

    The job's progress runs from `start` to 1. With None, it stays where it is.
    """
    if not texts:
        return "", {}
    context.say("Loading the part-of-speech tagger")
    # Here, since segmenting and a corpus with its own tags need no spaCy.
    from gazelens.text.tagging import find_tagger

    tagger = find_tagger(language, context.store.settings.spacy_model)
    parses = {}
    for done, text in enumerate(texts):
        share = context.status.progress
        if start is not None:
            share = start + (1 - start) * done / len(texts)
        context.advance(share, f"Tagging text {done + 1:,} of {len(texts):,} with {tagger.name}")
        parses[text] = tagger.parse(text)
    return tagger.name, parses


def _texts_except(session: Session, corpus: Corpus, text_keys: Container[str]) -> list[Text]:
    """Each of the corpus's other texts, once."""
    texts = {item.text.key: item.text for item in load_items(session, corpus.id)}
    return [text for key, text in texts.items() if key not in text_keys]


def _save(corpus: Corpus, tagger: str, parses: dict[Text, Parse], context: Context) -> None:
    with context.write() as session:
        lock_corpus(session, corpus.name)  # a job may work on more corpora than it locks
        save_tagged(session, corpus.id, tagger, parses)
