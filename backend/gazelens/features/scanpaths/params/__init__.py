"""What the user chooses to learn scanpaths and to simulate readers, and the checks before launch.

The docstring of a parameter model would be shown to users, so these classes have none.
"""

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.examples import require_enough_texts
from gazelens.features.scanpaths.compute.presets import PRESET_TITLES, RECIPES
from gazelens.features.scanpaths.params.privacy import owner_of_copy
from gazelens.jobs.fields import titled
from gazelens.jobs.gaze_choice import Condition, first_readings
from gazelens.jobs.kind import Parameters
from gazelens.jobs.model_checks import require_model
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora import check_corpus_name
from gazelens.store.corpora.corpus import Corpus, corpus_row, name_is_taken, require_free_name
from gazelens.store.corpora.recordings import fixation_counts
from gazelens.store.runs.trained_models import TrainingNote, trained_name, training_note
from gazelens.training.fields import (
    Epochs,
    LearningRate,
    OneSeed,
    PresetChoice,
    PretrainedModel,
    with_overrides,
)
from gazelens.training.recipes import BASE_MODELS, Recipe

_MAX_WORDS = 5_000_000  # read by all simulated readers together; their trials are stored in one go


class ScanpathModel(Parameters):
    kind = "scanpath-model"
    queue = "gpu"
    corpus: str = Field(
        title="Gaze corpus",
        description="One with the order of fixations, such as etsa2.",
        json_schema_extra={"widget": "corpus"},
    )
    preset: PresetChoice = Field(
        "quick",
        description="The model's size, and how long it trains.",
        json_schema_extra=titled(PRESET_TITLES),
    )
    seed: OneSeed = Field(1, description="The held-out texts do not depend on it.")
    condition: Condition = None
    base: PretrainedModel = Field(
        None,
        description="The frozen encoder of the words, which must know their language. By default "
        f"{' or '.join(BASE_MODELS.values())}, by preset.",
    )
    epochs: Epochs = None
    learning_rate: LearningRate = None

    @property
    def base_name(self) -> str:
        return self.base or BASE_MODELS[self.preset]

    @property
    def recipe(self) -> Recipe:
        """The preset's, with the user's changes."""
        return with_overrides(RECIPES[self.preset], self, "epochs", "learning_rate")

    def title(self) -> str:
        return f"Learn the scanpaths of {self.corpus}"

    def model_name(self, job_id: str) -> str:
        return trained_name(self.corpus, "eyettention", job_id, self.seed)

    def source(self, corpus: Corpus) -> Source:
        """It selects the trials to learn from: the first readings in the chosen condition."""
        return first_readings(corpus, "fixation_count", self.condition)

    def check(self, session: Session) -> None:
        maps = Maps(session, open_corpus(session, self.corpus))
        trials_with_fixations = fixation_counts(session, maps.corpus.id)
        if not trials_with_fixations:
            raise GazelensError(
                f"{self.corpus} does not have the order of fixations: it holds word measures or "
                "texts only. Choose etsa2, or import a tracker's export or a fixation report."
            )
        source, texts = self.source(maps.corpus), set()
        for part in maps.parts():
            trials = part.selected_trials(source)
            items = {trial.item for trial in trials if trial.id in trials_with_fixations}
            for item, text in zip(part.outline.keys, part.texts, strict=True):
                if item in items:
                    texts.add(text)
        require_enough_texts(self.corpus, len(texts))
        name = permitted_model(session, self.base_name)
        self.base = None if name == BASE_MODELS[self.preset] else name
        if self.base:
            require_model(session, self.base)


class Simulate(Parameters):
    kind = "simulate"
    queue = "gpu"
    corpus: str = Field(
        title="Corpus",
        description="Its texts are read. It needs no gaze, and it stays as it is.",
        json_schema_extra={"widget": "corpus"},
    )
    model: str = Field(
        min_length=1,
        max_length=1000,
        title="Model of scanpaths",
        description="One that the job scanpath-model trained, as models/NAME.",
        json_schema_extra={"widget": "scanpath-model"},
    )
    readers: int = Field(
        10, ge=1, le=200, title="Readers", description="Each of them reads every item once."
    )
    name: str | None = Field(
        None,
        title="New corpus",
        description="The name of the copy that holds the simulated readers. By default, the "
        "corpus's with -simulated.",
    )
    seed: OneSeed = Field(1, json_schema_extra={"advanced": True})

    @field_validator("name")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        return check_corpus_name(name) if name else None

    def title(self) -> str:
        return f"Simulate readers of {self.corpus}"

    def note(self, session: Session) -> TrainingNote:
        """The model's note. It raises unless the user may use it and it is one of scanpaths."""
        note = training_note(session.info["settings"], permitted_model(session, self.model))
        if note is None or note.get("run_with") != self.kind:
            raise GazelensError(
                f"There is no model of scanpaths named {self.model}. Train one with the job "
                "scanpath-model; the models page then lists it."
            )
        return note

    def new_name(self, session: Session) -> str:
        """A free name for the new corpus. It raises if the user chose one that is taken."""
        if self.name:
            require_free_name(session, self.name)
            return self.name
        name, number = f"{self.corpus[:64]}-simulated", 1
        while name_is_taken(session, name):
            number += 1
            name = f"{self.corpus[:64]}-simulated-{number}"
        return name

    def check(self, session: Session) -> None:
        corpus, self.model = open_corpus(session, self.corpus), self.model.strip()
        owner_of_copy(session, corpus_row(session, self.corpus), self.note(session))
        self.new_name(session)
        if not corpus.words:
            raise GazelensError(f"{self.corpus} has no words to read. Choose another corpus.")
        if corpus.words * self.readers > _MAX_WORDS:
            raise GazelensError(
                f"{self.corpus} has {corpus.words:,} words, and all readers together can read "
                f"{_MAX_WORDS:,}. Choose fewer readers or a smaller corpus."
            )
