"""What the thesis's Table 10.2 knows of a word from its text alone. NaN is unknown."""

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

_ORDER, _LISTED_WORDS = 5, 10_000  # of the model of characters
_VOWELS = re.compile("[aeiouyæøœаеиоуыэюяіαεηιουω]")  # noqa: RUF001
_STEMMED = {"ar": "arabic", "da": "danish", "de": "german", "en": "english", "es": "spanish"}
_STEMMED |= {"fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch"}
_STEMMED |= {"nb": "norwegian", "no": "norwegian", "pt": "portuguese", "ro": "romanian"}
_STEMMED |= {"ru": "russian", "sv": "swedish"}


def basic(text: Text) -> dict[str, Floats]:
    sentence, lengths = sentences(text), np.diff(text.spans).ravel()
    place = np.arange(len(text)) - np.flatnonzero(starts_of(sentence))[sentence]
    words = np.bincount(sentence)[sentence]
    columns = {
        "is_lowercase": [word.islower() for word in text.words],
        "is_uppercase": [word.isupper() for word in text.words],
        "has_punctuation": [any(unicodedata.category(c)[0] == "P" for c in w) for w in text.words],
        "relative_position_in_sentence": place / words,
        "position_in_sentence": place,
        "sentence_characters": np.bincount(sentence, lengths + 1)[sentence] - 1,
        "sentence_words": words,
        "word_index": np.arange(len(text)),
        "sentence_index": sentence,
        "word_length": lengths,
    }
    return {name: np.asarray(values, dtype=float) for name, values in columns.items()}


def linguistic(text: Text, tags: Sequence[str] | None, language: str) -> dict[str, Floats]:
    forms = [re.sub(r"^\W+|\W+$", "", word).lower() for word in text.words]
    stems = map(SnowballStemmer(_STEMMED[language]).stem, forms) if language in _STEMMED else forms
    long_words = 100 * np.mean([len(form) > 6 for form in forms])
    coarse = np.array([coarse_tag(tag) for tag in tags or [""] * len(text)])
    columns = {
        "lix": np.full(len(text), len(text) / (sentences(text)[-1] + 1) + long_words),
        "earlier_stems": _earlier(list(stems)),
        "earlier_types": _earlier(forms),
        "vowels": [len(_VOWELS.findall(unicodedata.normalize("NFD", form))) for form in forms],
        "log_character_perplexity": list(map(_spelling_model(language), forms)),
        "frequency": [zipf(word, language) for word in text.words],
        **{f"is_{tag}": coarse == tag for tag in COARSE_TAGS},
    }
    return {name: np.asarray(values, dtype=float) for name, values in columns.items()}


def _earlier(forms: Sequence[str]) -> list[int]:
    seen, counts = Counter[str](), []
    for form in forms:
        counts.append(seen[form])
        seen[form] += 1
    return counts


@lru_cache(maxsize=2)
def _spelling_model(language: str) -> Callable[[str], float]:
    """Bits for each character, by a model of the language's commonest words."""
    if (listed := word_list(language)) is None:
        return lambda _: np.nan
    words = top_n_list(listed, _LISTED_WORDS)
    model = WittenBellInterpolated(_ORDER)
    model.fit(*padded_everygram_pipeline(_ORDER, [list(word) for word in words]))

    @lru_cache(maxsize=100_000)
    def bits(form: str) -> float:
        grams = list(ngrams(pad_both_ends(form[:40], _ORDER), _ORDER))[: len(form[:40]) + 1]
        return float(np.mean([-np.log2(max(model.score(g[-1], g[:-1]), 1e-9)) for g in grams]))

    return bits
