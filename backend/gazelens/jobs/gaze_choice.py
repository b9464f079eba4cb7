"""Which trials of a corpus a job learns from."""

from typing import Annotated

from pydantic import Field

from gazelens.errors import GazelensError
from gazelens.saliency.sources import EVERY, Source
from gazelens.saliency.trial_filter import TrialFilter
from gazelens.store.corpora.corpus import Corpus

Condition = Annotated[
    str | None,
    Field(
        max_length=200,
        title="Condition",
        description="Of the gaze corpus, if it has several; * pools them.",
        json_schema_extra={"advanced": True},
    ),
]


def first_readings(corpus: Corpus, measure: str, condition: str | None) -> Source:
    """The source of a gaze measure in one condition, on each reader's first reading.

    It raises if the corpus has several conditions and none is named: they are pooled only if the
    user says so, with *.
    """
    if not corpus.measures:
        raise GazelensError(f"{corpus.name} has texts but no gaze. Choose a corpus with gaze.")
    undecided = condition is None and corpus.implied_condition is None
    if undecided or condition not in (None, EVERY, *corpus.conditions):
        names = ", ".join(name for name in corpus.conditions if name)
        if not names:
            raise GazelensError(f"{corpus.name} has no conditions. Leave the condition out.")
        raise GazelensError(
            f"{corpus.name} has the conditions {names}. Give one of them as the condition, or * "
            "to pool them."
        )
    source = Source("gaze", measure).qualified(condition=condition)
    TrialFilter.of(corpus, source)  # it refuses a measure that the corpus lacks
    return source
