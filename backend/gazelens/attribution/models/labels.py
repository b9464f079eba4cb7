"""Map a model's labels to a corpus's."""

import re
from collections.abc import Mapping, Sequence

from gazelens.errors import GazelensError

LabelMap = dict[str, str | None]  # from each of the model's labels to the corpus's, or to none

_SYNONYMS = {
    "negative": ("neg", "verynegative", "1star", "2stars", "bad"),
    "neutral": ("neu", "3stars"),
    "positive": ("pos", "verypositive", "4stars", "5stars", "good"),
    "norelation": ("none", "other", "na"),
}
_CANONICAL = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}
UNMAPPED = (
    "the model's labels have no names, so say what each means, under Labels in the form or as "
    "--label-map LABEL_0=NAME"
)


def _normalised(label: str) -> str:
    letters = re.sub(r"[\W_]", "", label.casefold())
    return label if letters.isdigit() else _CANONICAL.get(letters, letters)  # -1 is not 1


def unnamed(labels: Sequence[str]) -> bool:
    """Whether all labels are like LABEL_0, so that only the model's maker knows their meaning."""
    return bool(labels) and all(re.fullmatch(r"LABEL_\d+", label) for label in labels)


def is_unmapped(label_map: Mapping[str, str | None]) -> bool:
    """Whether the labels have no names, and the user has not said what they mean."""
    return unnamed(list(label_map)) and not any(label_map.values())


def guess_label_map(model: Sequence[str], corpus: Sequence[str]) -> LabelMap:
    """Match the model's labels with the corpus's by their names, and never by their order."""
    corpus_labels = {_normalised(label): label for label in corpus}
    guess = {label: corpus_labels.get(_normalised(label)) for label in model}
    # One shared name is chance, as between an inference model's "neutral" and sentiment's.
    return guess if len(set(guess.values()) - {None}) > 1 else dict.fromkeys(model)


def complete_label_map(
    given: Mapping[str, str | None] | None, model: Sequence[str], corpus: Sequence[str]
) -> LabelMap:
    """The user's map, in which a label that is left out maps to nothing; else the guess."""
    if not given:
        return guess_label_map(model, corpus)
    for label, meaning in given.items():
        if label not in model:
            raise GazelensError(f"The model has no label {label!r}. It has {', '.join(model)}.")
        if meaning and meaning not in corpus:
            raise GazelensError(
                f"The corpus has no label {meaning!r}. It has {', '.join(corpus) or 'none'}."
            )
    return {label: given.get(label) or None for label in model}
