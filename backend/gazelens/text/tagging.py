"""Universal part-of-speech tags and dependency trees, from the best tagger that is installed."""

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
    name: str
    parse: Callable[[Text], Parse]

    def tag(self, text: Text) -> list[str]:
        return word_tags(self.parse(text), text)


def find_tagger(language: str, spacy_model: str | None = None) -> Tagger:
    """The named spaCy model, else an installed one for the language, else HanTa for English."""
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
    for name in sorted(spacy.util.get_installed_models()):
        if name.startswith(f"{language}_"):
            return _spacy_tagger(spacy.load(name, exclude=["ner", "lemmatizer"]))
    if language == "en":
        return hanta_tagger()
    raise NoTagger(
        f"No part-of-speech tagger is installed for the language {language!r}. Install one of "
        "spaCy's models for it (https://spacy.io/models) and try again."
    )


def _token(token: SpacyToken, content: str, tag: str) -> Token:
    start, end = token.idx, token.idx + len(token)
    return Token(start, end, content[start:end], tag)


def _sentences(nlp: spacy.language.Language, text: Text) -> list[list[SpacyToken]]:
    """Without white space, which spaCy makes tokens of. Its models misparse didn’t, not didn't."""
    document = nlp(text.content.translate(_PLAIN_QUOTES))
    kept = ([token for token in sentence if not token.is_space] for sentence in document.sents)
    return [tokens for tokens in kept if tokens]


def _spacy_tagger(nlp: spacy.language.Language) -> Tagger:
    has_trees = nlp.has_pipe("parser")
    if not (has_trees or nlp.has_pipe("senter") or nlp.has_pipe("sentencizer")):
        nlp.add_pipe("sentencizer")

    def convert(tokens: list[SpacyToken], content: str) -> Iterator[Token]:
        numbers = {token.i: number for number, token in enumerate(tokens, 1)}
        for token in tokens:
            tag = "X" if token.pos_ in ("", "SPACE") else token.pos_
            own = _token(token, content, tag)
            head = next((numbers[each.i] for each in token.ancestors if each.i in numbers), 0)
            relation = token.dep_.lower() if head else "root"
            yield own._replace(head=head, relation=relation) if has_trees else own

    def parse(text: Text) -> Parse:
        return [list(convert(tokens, text.content)) for tokens in _sentences(nlp, text)]

    return Tagger(f"spaCy {nlp.lang}_{nlp.meta['name']} {nlp.meta['version']}", parse)


def hanta_tagger() -> Tagger:
    """It finds no heads."""
    model = HanoverTagger("morphmodel_en.pgz")
    splitter = spacy.blank("en")
    splitter.add_pipe("sentencizer")

    def convert(tokens: list[SpacyToken], content: str) -> Iterator[Token]:
        tags = model.tag_sent([token.text for token in tokens], taglevel=0)
        for token, c5 in zip(tokens, tags, strict=True):
            tag = next((_FROM_C5[c5[:n]] for n in (3, 2, 1) if c5[:n] in _FROM_C5), "X")
            yield _token(token, content, "PUNCT" if token.is_punct else tag)

    def parse(text: Text) -> Parse:
        return [list(convert(tokens, text.content)) for tokens in _sentences(splitter, text)]

    return Tagger(f"HanTa {version('HanTa')}", parse)
