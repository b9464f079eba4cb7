"""Train Eyettention on a corpus that has the order of fixations."""

from dataclasses import replace

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.context import Context
from gazelens.jobs.fields import titled
from gazelens.jobs.gaze_choice import Condition, first_readings
from gazelens.jobs.kind import JobKind, Parameters
from gazelens.learning.recipes import BASE_MODELS, Preset, Recipe
from gazelens.learning.scanpaths.examples import require_enough_texts
from gazelens.learning.scanpaths.presets import PRESET_TITLES, RECIPES
from gazelens.store.corpora import Corpus
from gazelens.store.models import permitted_model
from gazelens.store.recordings import fixation_counts
from gazelens.store.results import Result
from gazelens.store.trained import trained_name
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.sources import Source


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


def run(parameters: ScanpathModel, context: Context) -> Result:
    context.say("Preparing the scanpaths")

    from gazelens.jobs.kinds.synthetic.model.work import train

    return train(parameters, context)


KIND = JobKind(
    "Learn scanpaths",
    "Train Eyettention to predict which word a reader fixates next, and test it on texts that it "
    "never saw. It can then read any corpus as simulated readers.",
    ScanpathModel,
    run,
)
