"""Train classifiers whose attention gaze guides, beside ones without it."""

from dataclasses import replace

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.guided.compute.gaze import Gaze
from gazelens.features.guided.compute.presets import (
    ARCHITECTURE_TITLES,
    GUIDANCE_TITLES,
    RECIPES,
    Architecture,
    Guidance,
)
from gazelens.features.train.params import TrainingOptions
from gazelens.features.train.params.data import checked_data
from gazelens.gaze.measures import MEASURES
from gazelens.jobs.fields import titled
from gazelens.jobs.gaze_choice import Condition, first_readings
from gazelens.jobs.kind import Parameters, Seed
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.corpora.corpus import Corpus, find_corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.runs.trained_models import trained_name
from gazelens.training.recipes import Recipe

_USUAL_MEASURES = ("mean_fixation_duration", "total_time")


class _OnGaze(Parameters):
    corpus: str = Field(
        title="Gaze corpus",
        description="Three quarters of its texts guide attention, and the others test it. All "
        "are removed from the training data.",
        json_schema_extra={"widget": "corpus"},
    )
    architecture: Architecture = Field(
        "bilstm",
        title="Architecture",
        description="In a Transformer, the attention of [CLS] in the last layer is guided.",
        json_schema_extra=titled(ARCHITECTURE_TITLES),
    )


class GuidedAttention(TrainingOptions, _OnGaze):
    kind = "guided-attention"
    queue = "gpu"
    seed: list[Seed] = Field(
        [1, 2, 3],
        min_length=1,
        max_length=20,
        title="Seeds",
        description="Three models for each: guided by nothing, by word frequency and by gaze.",
    )
    measure: str | None = Field(
        None,
        max_length=100,
        title="Gaze measure",
        description="By default mean fixation duration, else total time, else the corpus's first.",
        json_schema_extra={
            "enum": [*MEASURES],
            **titled({name: each.title for name, each in MEASURES.items()}),
        },
    )
    condition: Condition = None
    weight: float = Field(
        0.6,
        gt=0,
        le=100,
        title="Weight of the guidance",
        description="The factor on its loss; the thesis's λ.",
        json_schema_extra={"advanced": True},
    )
    chance: float | None = Field(
        None,
        gt=0,
        le=1,
        title="Chance of a guiding batch",
        description="Before each batch of the task. By default 1/2 in the first epoch, 1/3 in the "
        "second, and so on.",
        json_schema_extra={"advanced": True},
    )

    @property
    def about(self) -> str:
        name = "BiLSTM" if self.architecture == "bilstm" else "Transformer"
        return f"{name} on {' and '.join(self.data)}"

    @property
    def own_recipe(self) -> Recipe:
        names = {"epochs", "learning_rate", "max_examples"}
        given = self.model_dump(include=names, exclude_none=True)
        return replace(RECIPES[self.preset, self.architecture], **given)

    def title(self) -> str:
        return f"{self.about}, with and without the gaze of {self.corpus}"

    def model_name(self, job_id: str, guidance: Guidance, seed: int) -> str:
        how = "unguided" if guidance == "none" else guidance
        return trained_name(self.data[0], f"{self.architecture}-{how}", job_id, seed)

    def source(self, corpus: Corpus) -> Source:
        usual = (name for name in (*_USUAL_MEASURES, *corpus.measures) if name in corpus.measures)
        return first_readings(corpus, self.measure or next(usual, ""), self.condition)

    def gaze(self, maps: Maps) -> tuple[Gaze, Gaze]:
        """The guiding part and the held-out one. A skipped word counts as 0."""
        saliency = maps.get(self.source(maps.corpus))
        values = saliency.importance if saliency.signed else saliency.values
        items = load_items(maps.session, maps.corpus.id)
        by_item = [maps.rows.part(values, number) for number in range(len(items))]
        return Gaze.of(items, by_item, maps.corpus.about.language).split(self.corpus)

    def check(self, session: Session) -> None:
        guiding, _ = self.gaze(Maps(session, open_corpus(session, self.corpus)))
        for guidance in GUIDANCE_TITLES:
            guiding.targets(guidance)
        if self.vectors and self.architecture == "transformer":
            raise GazelensError("A Transformer has its own word vectors. Leave the file out.")
        self.data = checked_data(session, self.corpus, self.data)
        for name in self.data:
            if find_corpus(session, name, changing=False) and not open_corpus(session, name).labels:
                raise GazelensError(
                    f"Guided attention trains classifiers, and no item of {name} has a label. "
                    "Choose other training data, such as sst."
                )
        self.check_sources(session, needs_base=not self.vectors)
