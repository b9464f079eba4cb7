"""ROUGE (Lin 2004), by Google's rouge-score, which is slow to import."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gazelens.text.words import UNSPACED_LETTER

ROUGE_TITLES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}
_UNSPACED = re.compile(f"({UNSPACED_LETTER})")


def _tokenize_any_script(text: str) -> list[str]:
    """The library's own tokenizer drops every letter outside a to z."""
    plain = unicodedata.normalize("NFC", text).casefold()
    letters = (char if unicodedata.category(char)[0] in "LMN" else " " for char in plain)
    return _UNSPACED.sub(r" \1 ", "".join(letters)).split()


class Rouge:
    """A scorer for texts in one language. English is stemmed, as in published scores."""

    def __init__(self, language: str) -> None:
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer

        english = DefaultTokenizer(use_stemmer=True).tokenize
        self.tokenize = lru_cache(maxsize=256)(
            english if language == "en" else _tokenize_any_script
        )
        self._scorer = RougeScorer(list(ROUGE_TITLES), tokenizer=self)

    def __call__(self, text: str, references: Sequence[str]) -> dict[str, float]:
        """For each of ROUGE_TITLES, the F1 from 0 to 1, averaged over the references."""
        scores = [self._scorer.score(reference, text) for reference in references]
        return {
            name: float(np.mean([score[name].fmeasure for score in scores]))
            for name in ROUGE_TITLES
        }
