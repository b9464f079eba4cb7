"""Train a model for a gaze corpus's task, on other texts."""

from dataclasses import replace

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.train.params.data import checked_data
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import Parameters, Seed
from gazelens.store.accounts.allowed_models import permitted_model, permitted_vectors
from gazelens.store.runs.trained_models import trained_name
from gazelens.training.recipes import (
    ARCHITECTURE_TITLES,
    BASE_MODELS,
    PRESET_TITLES,
    TASK_TITLES,
    Architecture,
    LearnedTask,
    Preset,
    Recipe,
    recipe_for,
)


class TrainingOptions(Parameters):
    """Those that a study has too."""

    data: list[str] = Field(
        [],
        max_length=20,
        title="Training data",
        description="Corpora with labels or answers; those of the catalogue are fetched if need "
        "be. By default, the catalogue's choice for the gaze corpus.",
        json_schema_extra={"widget": "training-data"},
    )
    preset: Preset = Field(
        "quick",
        title="Preset",
        description="The models' sizes, and how long they train.",
        json_schema_extra=titled(PRESET_TITLES),
    )
    seed: list[Seed] = Field(
        [1], min_length=1, max_length=20, title="Seeds", description="One model for each."
    )
    base: str | None = Field(
        None,
        max_length=1000,
        title="Pretrained model",
        description="The Transformer to fine-tune, whose embedding table also gives an LSTM or "
        f"CNN its word vectors. By default {' or '.join(BASE_MODELS.values())}, by preset.",
        json_schema_extra={"advanced": True},
    )
    vectors: str | None = Field(
        None,
        max_length=1000,
        title="Word vectors",
        description="A GloVe text file for an LSTM or CNN, instead of that table: a path, or "
        "vectors/NAME in the data folder.",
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
    max_examples: int | None = Field(
        None,
        ge=1,
        le=10**9,
        title="Training items",
        description="At most this many are drawn. By default, the preset's.",
        json_schema_extra={"advanced": True},
    )

    @property
    def base_name(self) -> str:
        return self.base or BASE_MODELS[self.preset]

    def recipe(self, task: LearnedTask, architecture: Architecture) -> Recipe:
        given = self.model_dump(include={"epochs", "learning_rate", "max_examples"})
        changes = {name: value for name, value in given.items() if value is not None}
        return replace(recipe_for(task, architecture, self.preset), **changes)

    def check_sources(self, session: Session, needs_base: bool) -> None:
        self.seed = list(dict.fromkeys(self.seed))
        self.vectors = permitted_vectors(session, self.vectors) if self.vectors else None
        if needs_base:
            name = permitted_model(session, self.base_name)
            self.base = None if name == BASE_MODELS[self.preset] else name


class _ForCorpus(Parameters):
    corpus: str = Field(
        title="Gaze corpus",
        description="The corpus that the model is meant for. Its texts are removed from the "
        "training data.",
        json_schema_extra={"widget": "corpus"},
    )
    architecture: Architecture = Field(
        "transformer",
        title="Architecture",
        description="For spans, the LSTM follows BiDAF and the CNN QANet. For multiple choice, "
        "both are hierarchical.",
        json_schema_extra=titled(ARCHITECTURE_TITLES),
    )


class Train(TrainingOptions, _ForCorpus):
    kind = "train"
    queue = "gpu"
    task: LearnedTask | None = Field(
        None,
        title="Task",
        description="By default, the one that the training data suits.",
        json_schema_extra=titled(TASK_TITLES) | {"advanced": True},
    )

    @property
    def about(self) -> str:
        return f"{ARCHITECTURE_TITLES[self.architecture]} on {' and '.join(self.data)}"

    def title(self) -> str:
        return f"Train {self.about}" + f", seed {self.seed[0]}" * (len(self.seed) == 1)

    def check(self, session: Session) -> None:
        super().check(session)
        if self.vectors and self.architecture == "transformer":
            raise GazelensError("A Transformer has its own word vectors. Leave the file out.")
        self.data = checked_data(session, self.corpus, self.data)
        self.check_sources(session, needs_base=not self.vectors)

    def model_name(self, job_id: str, seed: int) -> str:
        return trained_name(self.data[0], self.architecture, job_id, seed)
