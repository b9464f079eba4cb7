"""Universal part-of-speech tags from HanTa, or tags and dependency trees from a named spaCy model.

A model that merely happens to be installed is never used, so results do not depend on the machine.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version

import spacy
from HanTa.HanoverTagger import HanoverTagger
from spacy.tokens import Token as SpacyToken

from gazelens.errors import GazelensError, NoTagger
from gazelens.text.syntax import Parse, Token, word_tags
from gazelens.text.words import Text

# HanTa writes the British National Corpus's C5 tags; the longest matching prefix decides.
_C5_PREFIXES = {
    "ADJ": ("AJ", "ORD"),
    "ADP": ("PR", "AVP"),
    "ADV": ("AV",),
    "AUX": ("VB", "VM", "VDB", "VDD", "VDZ", "VHB", "VHZ"),
    "CCONJ": ("CJC",),
    "DET": ("AT", "DT"),
    "INTJ": ("ITJ",),
    "NOUN": ("NN", "ZZ"),
    "NUM": ("CRD",),
    "PART": ("POS", "TO", "XX"),
    "PRON": ("PN", "DPS", "DTQ", "EX"),
    "PROPN": ("NP",),
    "PUNCT": ("PU",),
    "SCONJ": ("CJS", "CJT"),
    "VERB": ("V",),
}
_FROM_C5 = {prefix: tag for tag, prefixes in _C5_PREFIXES.items() for prefix in prefixes}
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Tagger:
    """A loaded model."""

    name: str  # with its version
    parse: Callable[[Text], Parse]

    def tag(self, text: Text) -> list[str]:
        """The Universal Dependencies tag of each word."""
        return word_tags(self.parse(text), text)


def find_tagger(language: str, spacy_model: str | None = None) -> Tagger:
    """The spaCy model of this package name or folder, if it is for the language; else HanTa.

    HanTa is for English only. Raises NoTagger if neither is for the language.
    """
    if spacy_model:
        try:
            nlp = spacy.load(spacy_model, exclude=["ner", "lemmatizer"])
        except OSError as error:
            raise GazelensError(
                f"spaCy cannot load {spacy_model!r}. Set GAZELENS_SPACY_MODEL to an installed "
                "model or to the folder that holds its config.cfg, or unset it."
            ) from error
        if nlp.lang == language:
            return _spacy_tagger(nlp)
    if language == "en":
        return hanta_tagger()
    raise NoTagger(
        f"No part-of-speech tagger is set for the language {language!r}. Install one of spaCy's "
        "models for it (https://spacy.io/models), set GAZELENS_SPACY_MODEL to its package name or "
        "folder, and start Gazelens again."
    )


def _token(token: SpacyToken, content: str, tag: str) -> Token:
    start, end = token.idx, token.idx + len(token)
    return Token(start, end, content[start:end], tag)


def _sentences(nlp: spacy.language.Language, text: Text) -> list[list[SpacyToken]]:
    """Each sentence's tokens, without those that spaCy makes of white space."""
    document = nlp(text.content.translate(_PLAIN_QUOTES))  # its models misparse didn’t, not didn't
    sentences = []
    for sentence in document.sents:
        if tokens := [token for token in sentence if not token.is_space]:
            sentences.append(tokens)
    return sentences


def _spacy_tagger(nlp: spacy.language.Language) -> Tagger:
    has_trees = nlp.has_pipe("parser")
    if not (has_trees or nlp.has_pipe("senter") or nlp.has_pipe("sentencizer")):
        nlp.add_pipe("sentencizer")

    def convert(tokens: list[SpacyToken], content: str) -> Iterator[Token]:
        numbers = {token.i: number for number, token in enumerate(tokens, 1)}
        for token in tokens:
            tagged = _token(token, content, "X" if token.pos_ in ("", "SPACE") else token.pos_)
            if not has_trees:
                yield tagged
                continue
            # The head may be white space, which is left out: take the nearest ancestor that is not.
            heads = (numbers[ancestor.i] for ancestor in token.ancestors if ancestor.i in numbers)
            head = next(heads, 0)
            yield tagged._replace(head=head, relation=token.dep_.lower() if head else "root")

    def parse(text: Text) -> Parse:
        return [list(convert(tokens, text.content)) for tokens in _sentences(nlp, text)]

    return Tagger(f"spaCy {nlp.lang}_{nlp.meta['name']} {nlp.meta['version']}", parse)


def hanta_tagger() -> Tagger:
    """The Hanover Tagger (Wartena 2019) for English, on spaCy's tokens. It finds no heads."""
    model = HanoverTagger("morphmodel_en.pgz")
    splitter = spacy.blank("en")
    splitter.add_pipe("sentencizer")

    def convert(tokens: list[SpacyToken], content: str) -> Iterator[Token]:
        c5_tags = model.tag_sent([token.text for token in tokens], taglevel=0)
        for token, c5_tag in zip(tokens, c5_tags, strict=True):
            yield _token(token, content, "PUNCT" if token.is_punct else _universal_tag(c5_tag))

    def parse(text: Text) -> Parse:
        return [list(convert(tokens, text.content)) for tokens in _sentences(splitter, text)]

    return Tagger(f"HanTa {version('HanTa')}", parse)


def _universal_tag(c5_tag: str) -> str:
    for length in (3, 2, 1):
        if c5_tag[:length] in _FROM_C5:
            return _FROM_C5[c5_tag[:length]]
    return "X"
