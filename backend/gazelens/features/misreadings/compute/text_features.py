"""The features of Barrett (2018, Table 10.2) that come from the text alone.

Each public function gives, by a feature's name, a value for each word. NaN is unknown.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from nltk.lm import WittenBellInterpolated
from nltk.lm.preprocessing import pad_both_ends, padded_everygram_pipeline
from nltk.stem.snowball import SnowballStemmer
from nltk.util import ngrams
from wordfreq import top_n_list

from gazelens.arrays import Floats
from gazelens.text.baselines import zipf
from gazelens.text.languages import word_list
from gazelens.text.units import sentences, starts_of
from gazelens.text.word_tables import COARSE_TAGS, coarse_tag
from gazelens.text.words import Text

# The n-gram model of characters: its order, the words that it learns from, and how many of a word's
# characters it scores.
_ORDER, _LISTED_WORDS, _MAX_CHARACTERS = 5, 10_000, 40
_VOWELS = re.compile("[aeiouyæøœаеиоуыэюяіαεηιουω]")  # noqa: RUF001
_STEMMER_NAMES = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "nb": "norwegian",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}


def basic(text: Text) -> dict[str, Floats]:
    """Each word's form, its place counted from 0, and its and its sentence's lengths."""
    sentence, lengths = sentences(text), np.diff(text.spans).ravel()
    position = np.arange(len(text)) - np.flatnonzero(starts_of(sentence))[sentence]
    sentence_words = np.bincount(sentence)[sentence]
    columns = {
        "is_lowercase": [word.islower() for word in text.words],
        "is_uppercase": [word.isupper() for word in text.words],
        "has_punctuation": [_has_punctuation(word) for word in text.words],
        "relative_position_in_sentence": position / sentence_words,
        "position_in_sentence": position,
        "sentence_characters": np.bincount(sentence, lengths + 1)[sentence] - 1,
        "sentence_words": sentence_words,
        "word_index": np.arange(len(text)),
        "sentence_index": sentence,
        "word_length": lengths,
    }
    return {name: np.asarray(values, dtype=float) for name, values in columns.items()}


def _has_punctuation(word: str) -> bool:
    return any(unicodedata.category(character).startswith("P") for character in word)


def linguistic(text: Text, tags: Sequence[str] | None, language: str) -> dict[str, Floats]:
    """The text's readability (LIX), and each word's repetitions, spelling, frequency and class.

    `tags` has each word's part of speech, or is None if the text is not tagged.
    """
    forms = [re.sub(r"^\W+|\W+$", "", word).lower() for word in text.words]
    stems = forms
    if language in _STEMMER_NAMES:
        stemmer = SnowballStemmer(_STEMMER_NAMES[language])
        stems = [stemmer.stem(form) for form in forms]
    words_per_sentence = len(text) / (sentences(text)[-1] + 1)
    percent_long_words = 100 * np.mean([len(form) > 6 for form in forms])
    coarse = np.array([coarse_tag(tag) for tag in tags or [""] * len(text)])
    columns = {
        "lix": np.full(len(text), words_per_sentence + percent_long_words),
        "earlier_stems": _earlier_occurrences(stems),
        "earlier_types": _earlier_occurrences(forms),
        "vowels": [len(_VOWELS.findall(unicodedata.normalize("NFD", form))) for form in forms],
        "log_character_perplexity": list(map(_spelling_model(language), forms)),
        "frequency": [zipf(word, language) for word in text.words],
        **{f"is_{tag}": coarse == tag for tag in COARSE_TAGS},
    }
    return {name: np.asarray(values, dtype=float) for name, values in columns.items()}


def _earlier_occurrences(forms: Sequence[str]) -> list[int]:
    seen, counts = Counter[str](), []
    for form in forms:
        counts.append(seen[form])
        seen[form] += 1
    return counts


@lru_cache(maxsize=2)
def _spelling_model(language: str) -> Callable[[str], float]:
    """Gives a word's mean bits per character, by a model of the language's commonest words."""
    if (listed := word_list(language)) is None:
        return lambda _: np.nan
    words = top_n_list(listed, _LISTED_WORDS)
    model = WittenBellInterpolated(_ORDER)
    model.fit(*padded_everygram_pipeline(_ORDER, [list(word) for word in words]))

    @lru_cache(maxsize=100_000)
    def bits(form: str) -> float:
        characters = form[:_MAX_CHARACTERS]
        # One for each character, and one for the word's end.
        grams = list(ngrams(pad_both_ends(characters, _ORDER), _ORDER))[: len(characters) + 1]
        probabilities = [max(model.score(gram[-1], gram[:-1]), 1e-9) for gram in grams]
        return float(np.mean([-np.log2(probability) for probability in probabilities]))

    return bits
