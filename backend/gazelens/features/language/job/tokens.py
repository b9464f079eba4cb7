"""Loads a corpus's tokens for an experiment, and tags the corpus first if need be."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from gazelens.arrays import Mask
from gazelens.errors import GazelensError, NoTagger
from gazelens.features.annotate.job.tagging import ensure_parses
from gazelens.features.language.view.report import Report
from gazelens.gaze.token_table import Tokens
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.tokens import load_tokens
from gazelens.text.syntax import UNKNOWN_HEAD, Token
from gazelens.text.word_tables import coarse_tag
from gazelens.wording import count

Annotation = Literal["tags", "dependencies", "chunks"]


class _Requirement(NamedTuple):
    is_met: Callable[[Token], bool]
    advice: str  # for a corpus in which no sentence meets it


_REQUIREMENTS: dict[Annotation, _Requirement] = {
    "tags": _Requirement(
        lambda token: coarse_tag(token.tag) is not None, "Import a CoNLL-U file with UPOS"
    ),
    "dependencies": _Requirement(
        lambda token: token.head != UNKNOWN_HEAD and bool(token.relation),
        "Import a CoNLL-U file of its texts, or install one of spaCy's models, name it in "
        "GAZELENS_SPACY_MODEL and tag it again",
    ),
    "chunks": _Requirement(
        lambda token: bool(token.chunk), "Choose a treebank with chunks, such as conll2000"
    ),
}


def annotated_tokens(
    context: Context, report: Report, name: str, needs: Annotation, condition: str | None = None
) -> tuple[Tokens, Mask]:
    """A corpus's tokens, and which are in a sentence whose every token has the annotation."""
    with context.store.read() as session:
        corpus = open_corpus(session, name)
    ensure_parses(corpus, context)
    context.say(f"Gathering the features of {name}")
    with context.store.read() as session:
        corpus = open_corpus(session, name)
        annotated = load_tokens(Maps(session, corpus), condition, tagged=True)
    tokens, requirement = annotated.tokens, _REQUIREMENTS[needs]
    has_annotation = np.array([requirement.is_met(token) for token in tokens.tokens], dtype=bool)
    incomplete_sentences = np.unique(tokens.sentence[~has_annotation])
    usable = ~np.isin(tokens.sentence, incomplete_sentences)
    if not usable.any():
        raise GazelensError(f"No sentence of {name} has {needs}. {requirement.advice}.")
    report.add_input(corpus)
    report.describe_annotation(name, annotated)
    if left_out := len(incomplete_sentences):
        report.warn(f"{count(left_out, 'sentence')} of {name} without {needs}: left out.")
    return tokens, usable


def gaze_tokens(context: Context, name: str, condition: str | None = None) -> Tokens:
    """The tokens of a corpus that gives only its gaze.

    It is tagged all the same, or its tokens would depend on whether another job had done so.
    """
    with context.store.read() as session:
        corpus = open_corpus(session, name)
    with suppress(NoTagger):  # then its tokens are always the plain words
        ensure_parses(corpus, context)
    with context.store.read() as session:
        return load_tokens(Maps(session, open_corpus(session, name)), condition).tokens
