"""Treebank tokens with their tags, heads and chunks, attached to a text by character offsets."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.text.align import overlaps, owners
from gazelens.text.units import sentences
from gazelens.text.words import Text

UNKNOWN_HEAD = -1
NO_WORD = ("X", "PUNCT", "SYM")
_REFERENTS = ("NOUN", "PROPN", "VERB")
_PLAIN_TOKEN = re.compile(r"\w+(?:[-'’.,]\w+)*|\S")


class Token(NamedTuple):
    """A syntactic word at a character span. The two of German "zum" share one span.

    It is stored as a list, so new fields go last.
    """

    start: int
    end: int
    form: str
    tag: str = ""  # of Universal Dependencies
    head: int = UNKNOWN_HEAD  # counted from 1 within the sentence; 0 is the root
    relation: str = ""
    chunk: str = ""  # such as B-NP, I-NP or O


Sentence = list[Token]
Parse = list[Sentence]


def _spans(parse: Parse) -> Ints:
    spans = [(token.start, token.end) for sentence in parse for token in sentence]
    return np.array(spans, dtype=np.int32).reshape(-1, 2)


def token_words(parse: Parse, text: Text) -> Ints:
    """The word that each token lies in, or -1. All tokens of "didn't," share its gaze."""
    return owners(_spans(parse), text.spans)


def word_tags(parse: Parse, text: Text) -> list[str]:
    """A word takes the tag of its first token that is not punctuation: didn't is AUX."""
    tokens = [token for sentence in parse for token in sentence]
    pairs = overlaps(_spans(parse), text.spans)
    tags = ["X"] * len(text)
    for token, word in zip(pairs.span.tolist(), pairs.word.tolist(), strict=True):
        if tags[word] in NO_WORD and tokens[token].tag:
            tags[word] = tokens[token].tag
    return tags


def plain_parse(text: Text) -> Parse:
    """Words without their punctuation, and no tags: enough to look a word's form up."""
    parse: Parse = []
    for (start, _), word, number in zip(
        text.spans.tolist(), text.words, sentences(text).tolist(), strict=True
    ):
        if number == len(parse):
            parse.append([])
        for match in _PLAIN_TOKEN.finditer(word):
            parse[-1].append(Token(start + match.start(), start + match.end(), match[0]))
    return parse


def relation_of(token: Token) -> str:
    """The dependency relation without its subtype: nmod for nmod:poss."""
    return token.relation.partition(":")[0].lower()


def has_heads(sentence: Sequence[Token]) -> bool:
    """Whether the sentence has a whole dependency tree."""
    return all(token.head != UNKNOWN_HEAD for token in sentence)


def integration_cost(parse: Parse, text: Text, at_dependent: bool = True) -> Floats:
    """Gibson's (2000) cost of each word; NaN where no head is known.

    A new discourse referent (a noun or a verb) costs 1, and its dependency on its head 1 more for
    each referent between the two. That lands on the dependent, as in Barrett (2018), or else on
    the later of the two, where a reader can first make the link.
    """
    costs = np.array([cost for sentence in parse for cost in _token_costs(sentence, at_dependent)])
    word = token_words(parse, text)
    on_word = word >= 0
    total = np.bincount(word[on_word], costs[on_word], len(text))
    return np.where(np.bincount(word[on_word], minlength=len(text)) > 0, total, np.nan)


def _token_costs(sentence: Sentence, at_dependent: bool) -> Floats:
    if not has_heads(sentence):
        return np.full(len(sentence), np.nan)
    is_referent = np.array([token.tag in _REFERENTS for token in sentence], dtype=bool)
    referents_before = np.append(0, np.cumsum(is_referent))
    costs = is_referent.astype(float)
    for index, token in enumerate(sentence):
        if is_referent[index] and token.head > 0:
            first, last = sorted((index, token.head - 1))
            between = referents_before[last] - referents_before[first + 1]
            costs[index if at_dependent else last] += between
    return costs


TAG_NAMES = {
    "NOUN": "noun",
    "PROPN": "proper noun",
    "VERB": "verb",
    "ADJ": "adjective",
    "ADV": "adverb",
    "NUM": "numeral",
    "INTJ": "interjection",
    "PRON": "pronoun",
    "DET": "determiner",
    "ADP": "adposition",
    "AUX": "auxiliary",
    "CCONJ": "coordinator",
    "SCONJ": "subordinator",
    "PART": "particle",
    "PUNCT": "punctuation mark",
    "SYM": "symbol",
    "X": "other word",
}
