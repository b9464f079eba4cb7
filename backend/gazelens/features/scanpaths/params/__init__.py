"""What the user chooses, to learn scanpaths and to simulate readers."""

from dataclasses import replace

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.examples import require_enough_texts
from gazelens.features.scanpaths.compute.presets import PRESET_TITLES, RECIPES
from gazelens.features.scanpaths.params.privacy import owner_of_copy
from gazelens.jobs.fields import titled
from gazelens.jobs.gaze_choice import Condition, first_readings
from gazelens.jobs.kind import Parameters
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora import check_corpus_name
from gazelens.store.corpora.corpus import Corpus, corpus_row, name_is_taken, require_free_name
from gazelens.store.corpora.recordings import fixation_counts
from gazelens.store.runs.trained_models import trained_name, training_note
from gazelens.tables import Json
from gazelens.training.recipes import BASE_MODELS, Preset, Recipe


class ScanpathModel(Parameters):
    kind = "scanpath-model"
    queue = "gpu"
    corpus: str = Field(
        title="Gaze corpus",
        description="One with the order of fixations, such as etsa2.",
        json_schema_extra={"widget": "corpus"},
    )
    preset: Preset = Field(
        "quick",
        title="Preset",
        description="The model's size, and how long it trains.",
        json_schema_extra=titled(PRESET_TITLES),
    )
    seed: int = Field(
        1, ge=0, lt=2**32, title="Seed", description="The held-out texts do not depend on it."
    )
    condition: Condition = None
    base: str | None = Field(
        None,
        max_length=1000,
        title="Pretrained model",
        description="The frozen encoder of the words, which must know their language. By default "
        f"{' or '.join(BASE_MODELS.values())}, by preset.",
        json_schema_extra={"advanced": True},
    )
    epochs: int | None = Field(
        None,
        ge=1,
        le=1000,
        title="Epochs",
        description="At most. By default, the preset's.",
        json_schema_extra={"advanced": True},
    )
    learning_rate: float | None = Field(
        None,
        gt=0,
        le=1,
        title="Learning rate",
        description="At its peak. By default, the preset's.",
        json_schema_extra={"advanced": True},
    )

    @property
    def base_name(self) -> str:
        return self.base or BASE_MODELS[self.preset]

    @property
    def recipe(self) -> Recipe:
        given = self.model_dump(include={"epochs", "learning_rate"}, exclude_none=True)
        return replace(RECIPES[self.preset], **given)

    def title(self) -> str:
        return f"Learn the scanpaths of {self.corpus}"

    def model_name(self, job_id: str) -> str:
        return trained_name(self.corpus, "eyettention", job_id, self.seed)

    def source(self, corpus: Corpus) -> Source:
        return first_readings(corpus, "fixation_count", self.condition)

    def check(self, session: Session) -> None:
        maps = Maps(session, open_corpus(session, self.corpus))
        if not (ordered := fixation_counts(session, maps.corpus.id)):
            raise GazelensError(
                f"{self.corpus} does not have the order of fixations: it holds word measures or "
                "texts only. Choose etsa2, or import a tracker's export or a fixation report."
            )
        source, texts = self.source(maps.corpus), set()
        for part in maps.parts():
            read = {trial.item for trial in part.selected_trials(source) if trial.id in ordered}
            texts |= {
                n for key, n in zip(part.outline.keys, part.texts, strict=True) if key in read
            }
        require_enough_texts(self.corpus, len(texts))
        name = permitted_model(session, self.base_name)
        self.base = None if name == BASE_MODELS[self.preset] else name


_MOST_WORDS = 5_000_000  # read by all readers together; their trials are stored in one go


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
    seed: int = Field(1, ge=0, lt=2**32, title="Seed", json_schema_extra={"advanced": True})

    @field_validator("name")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        return check_corpus_name(name) if name else None

    def title(self) -> str:
        return f"Simulate readers of {self.corpus}"

    def note(self, session: Session) -> Json:
        note = training_note(session.info["settings"], permitted_model(session, self.model))
        if note is None or note.get("run_with") != self.kind:
            raise GazelensError(
                f"There is no model of scanpaths named {self.model}. Train one with the job "
                "scanpath-model; the models page then lists it."
            )
        return note

    def new_name(self, session: Session) -> str:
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
        if corpus.words * self.readers > _MOST_WORDS:
            raise GazelensError(
                f"{self.corpus} has {corpus.words:,} words, and all readers together can read "
                f"{_MOST_WORDS:,}. Choose fewer readers or a smaller corpus."
            )
