"""The parameters of the jobs `misreadings` and `misreading-risk`, and the readings they choose."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy.orm import Session

from gazelens.arrays import Floats
from gazelens.errors import GazelensError
from gazelens.features.misreadings.compute.presets import SIZES, Sizes
from gazelens.gaze.measures import FIXATED
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import CorpusName, Parameters
from gazelens.saliency.maps import open_corpus
from gazelens.saliency.tokens import pooled_conditions
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.corpora.trials import load_trials
from gazelens.store.runs.trained_models import (
    TrainingNote,
    corpora_behind,
    trained_name,
    training_note,
)
from gazelens.training.fields import OneSeed, PresetChoice, with_overrides
from gazelens.training.recipes import PRESET_TITLES
from gazelens.wording import count, first_few

MIN_UNITS = 3  # texts or readers: one each to train on, to stop early on, and to test on
_MIN_WORDS_PER_LABEL = 20
_MAX_WORDS = 200_000  # a result has a row for each


class _OnReadings(Parameters):
    corpus: CorpusName
    condition: str | None = Field(
        None,
        max_length=200,
        title="Condition",
        description="By default, all readings are pooled.",
        json_schema_extra={"advanced": True},
    )

    def trials(self, session: Session, corpus: Corpus, raw: bool = False) -> Iterator[Trial]:
        """The chosen conditions' trials with gaze on words; with `raw`, with their fixations."""
        conditions = pooled_conditions(corpus, self.condition)
        trials = load_trials(session, corpus.id, raw=raw)
        return (trial for trial in trials if trial.has_words and trial.condition in conditions)


class Misreadings(_OnReadings):
    kind = "misreadings"
    preset: PresetChoice = Field(
        "quick",
        description="The number of folds, and the ensemble's size.",
        json_schema_extra=titled(
            PRESET_TITLES | {"paper": "Paper: the sizes of Barrett (2018), hours"}
        ),
    )
    readers: int = Field(
        3,
        ge=0,
        le=50,
        title="Readers to look at apart",
        description="Those with the most labels. Do their own readings help, or others'?",
    )
    folds: int | None = Field(
        None,
        ge=MIN_UNITS,
        le=50,
        title="Folds",
        description="By default, the preset's.",
        json_schema_extra={"advanced": True},
    )
    seed: OneSeed = Field(1, json_schema_extra={"advanced": True})

    @property
    def sizes(self) -> Sizes:
        return with_overrides(SIZES[self.preset], self, "folds")

    def title(self) -> str:
        return f"Predict the misreadings of {self.corpus}"

    def model_name(self, job_id: str) -> str:
        return trained_name(self.corpus, "misreadings", job_id)

    def labels(self, session: Session, corpus: Corpus) -> tuple[dict[ReadingKey, Floats], int]:
        """The labels of the readings that are used, and how many labelled readings there are.

        A word's label is 1 if it was misread, and NaN where it or the gaze is unknown. Whole
        readings are drawn at random, up to the preset's number of words.
        """
        stored = load_misreadings(session, corpus.id)
        labels = {}
        for trial in self.trials(session, corpus):
            if trial.reading in stored:
                values = np.where(np.isnan(trial.measures[FIXATED]), np.nan, stored[trial.reading])
                if not np.isnan(values).all():
                    labels[trial.reading] = values
        readings = list(labels)
        order = np.random.default_rng(self.seed).permutation(len(readings))
        words_so_far = np.cumsum([len(labels[readings[index]]) for index in order])
        drawn = np.sort(order[words_so_far <= (self.sizes.max_words or _MAX_WORDS)])
        return {readings[index]: labels[readings[index]] for index in drawn}, len(readings)

    def check(self, session: Session) -> None:
        labels, _ = self.labels(session, open_corpus(session, self.corpus))
        if not labels:
            raise GazelensError(
                f"{self.corpus} has no labels of misread words. Upload a table into it with the "
                "columns reader, text_id, word_index, word and misread."
            )
        all_labels = np.concatenate(list(labels.values()))
        for label, name in ((1, "misread word"), (0, "correctly read word")):
            words = int((all_labels == label).sum())
            if words < _MIN_WORDS_PER_LABEL:
                raise GazelensError(
                    f"{self.corpus} gives {count(words, name)}, and learning needs "
                    f"{_MIN_WORDS_PER_LABEL}. Label more readings."
                )
        items = {item for item, _, _, _ in labels}
        readers = {reader for _, reader, _, _ in labels}
        if max(len(items), len(readers)) < MIN_UNITS:
            raise GazelensError(
                f"Cross-validation needs labels on {MIN_UNITS} texts or of {MIN_UNITS} "
                f"readers, and {self.corpus} has fewer. Label more readings."
            )


class MisreadingRisk(_OnReadings):
    kind = "misreading-risk"
    model: str = Field(
        min_length=1,
        max_length=1000,
        title="Model of misreadings",
        description="One that the job misreadings trained, as models/NAME.",
        json_schema_extra={"widget": "misreading-model"},
    )
    reader: list[str] = Field([], max_length=500, title="Readers", description="By default, all.")
    # Set by `check`: the model's corpus, whose privacy the job takes on.
    other: SkipJsonSchema[list[str]] = Field([])

    def title(self) -> str:
        return f"Look for misreadings in {self.corpus}"

    def note(self, session: Session) -> TrainingNote:
        """The note on the model's training. Raises unless it is a model of misreadings."""
        note = training_note(session.info["settings"], permitted_model(session, self.model))
        if note is None or note.get("run_with") != self.kind:
            raise GazelensError(
                f"There is no model of misreadings named {self.model}. Train one with the job "
                "misreadings; the models page then lists it."
            )
        return note

    def trials(self, session: Session, corpus: Corpus, raw: bool = False) -> Iterator[Trial]:
        """The chosen readers' trials, without those whose labels the model would only repeat."""
        is_training_corpus = self.note(session)["trained_on"] == corpus.id
        learned = load_misreadings(session, corpus.id) if is_training_corpus else {}
        for trial in super().trials(session, corpus, raw):
            if trial.reading not in learned and (not self.reader or trial.reader in self.reader):
                yield trial

    def check(self, session: Session) -> None:
        corpus, self.model = open_corpus(session, self.corpus), self.model.strip()
        self.other = sorted(corpora_behind(session, self.model, self.note(session)) - {self.corpus})
        if unknown := [name for name in self.reader if name not in corpus.readers]:
            known = first_few(corpus.readers, 12) or "none"
            raise GazelensError(
                f"{self.corpus} has no reader {unknown[0]!r}. Choose from: {known}."
            )
        words = sum(len(trial.measures[FIXATED]) for trial in self.trials(session, corpus))
        if not words and self.note(session)["trained_on"] == corpus.id:
            raise GazelensError(
                "The model has learned the labels of all these readings. The page of its training "
                "has their cross-validated risks."
            )
        if not words:
            raise GazelensError(
                f"{self.corpus} has no gaze on its words. Choose a corpus that has."
            )
        if words > _MAX_WORDS:
            raise GazelensError(
                f"These readings have {words:,} words, and a job takes {_MAX_WORDS:,}. Choose "
                "fewer readers."
            )
