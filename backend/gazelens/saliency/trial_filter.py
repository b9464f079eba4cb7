"""Which trials a gaze source draws on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Mask
from gazelens.errors import GazelensError, NotFound
from gazelens.saliency.sources import EVERY, Source
from gazelens.store.corpora.corpus import Corpus, level
from gazelens.store.corpora.measured import TrialFacts


@dataclass(frozen=True)
class TrialFilter:
    """The qualifiers of a gaze source that select trials. `EVERY` admits any value."""

    condition: str
    reader: str
    repetition: int | str
    group: str
    correct: str  # true, false or EVERY
    where: tuple[tuple[str, str], ...]  # (variable, value)

    @classmethod
    def of(cls, corpus: Corpus, source: Source) -> "TrialFilter":
        """Refuses what the corpus lacks. By default it admits the first reading alone, and a corpus
        with several conditions needs one to be named or implied."""
        if source.name not in corpus.measures:
            raise NotFound(
                f"{corpus.name} has no measure {source.name!r}. It has: "
                f"{', '.join(corpus.measures) or 'no gaze at all'}."
            )
        implied = corpus.implied_condition if len(corpus.conditions) > 1 else EVERY
        if implied is None and source.get("condition") is None:
            raise GazelensError(
                f"{corpus.name} has the conditions {', '.join(corpus.conditions)}. Name one, as in "
                f"{source.qualified(condition=corpus.conditions[-1])}, or pool them with "
                "condition=*."
            )
        repetitions: list[int | str] = [*corpus.repetitions, EVERY]
        clauses = [clause for clause in (source.get("where") or "").split(";") if clause]
        return cls(
            source.one_of("condition", [*corpus.conditions, EVERY], implied or ""),
            source.one_of("reader", [*corpus.readers, EVERY], EVERY),
            source.one_of("repetition", repetitions, repetitions[0]),
            source.one_of("group", [*corpus.groups, EVERY], EVERY),
            source.one_of("correct", ["true", "false"], EVERY),
            tuple(_parse_where(corpus, clause) for clause in clauses),
        )

    def admits(self, trials: Sequence[TrialFacts]) -> Mask:
        """For each trial, whether it passes."""
        admitted = np.ones(len(trials), dtype=bool)
        for name in ("condition", "reader", "repetition", "group"):
            if (wanted := getattr(self, name)) != EVERY:
                admitted &= np.array([getattr(trial, name) == wanted for trial in trials], bool)
        if self.correct != EVERY:
            admitted &= np.array(
                [str(trial.correct).lower() == self.correct for trial in trials], bool
            )
        for name, value in self.where:
            admitted &= np.array(
                [level(trial.variables.get(name)) == value for trial in trials], bool
            )
        return admitted


def _parse_where(corpus: Corpus, written: str) -> tuple[str, str]:
    name, _, value = written.partition("=")
    variable = corpus.variables.get(name)
    if variable is None or (variable.levels and value not in variable.levels):
        known = ", ".join(variable.levels if variable else corpus.variables) or "none"
        raise GazelensError(
            f"No trial has {written}. Write where=VARIABLE=VALUE, and choose from: {known}."
        )
    return name, value
