"""What the user chooses, for the job and for its two views."""

from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.attribution.models.fit import describe_kind
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.options import REMOVAL_HELP, Removal
from gazelens.errors import GazelensError
from gazelens.jobs.model_checks import if_readable, require_inputs, require_words
from gazelens.jobs.models import ModelOnCorpus, fit_model
from gazelens.saliency.choices import Choices, MetricChoices
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source, baseline

_MAX_SOURCES = 40
_MAX_DEFAULT_RUNS = _MAX_SOURCES - 4  # beside gaze and three baselines


class Ablation(ModelOnCorpus):
    kind = "ablation"
    source: list[str] = Field(
        [],
        max_length=_MAX_SOURCES,
        title="Remove words in the order of",
        description="By default: gaze, the runs of these weights, length, position and random.",
        json_schema_extra={"widget": "sources"},
    )
    share: list[Annotated[float, Field(gt=0, le=1)]] = Field(
        [0.1, 0.2, 0.3, 0.4, 0.5],
        min_length=1,
        max_length=50,
        title="Shares of words to remove",
        description="Each is above 0 and at most 1.",
    )
    removal: Removal = Field("delete", title="Removed words become", description=REMOVAL_HELP)
    sufficiency: bool = Field(
        True,
        title="Also keep only the top words",
        description="This gives sufficiency on the Faithfulness page. It takes about 40% longer "
        "if words are deleted, and otherwise twice as long.",
    )
    ranking: Literal["absolute", "signed"] = Field(
        "absolute",
        title="Signed scores rank by",
        description="Their absolute value, or their signed one (supporting words first).",
        json_schema_extra={"advanced": True},
    )
    repeats: int = Field(
        3,
        ge=1,
        le=100,
        title="Random orders",
        description="How many random orders are averaged.",
        json_schema_extra={"advanced": True},
    )
    seed: int = Field(0, ge=0, title="Seed", json_schema_extra={"advanced": True})

    def title(self) -> str:
        return f"Ablation of {self.model_title()} on {self.corpus}"

    def check(self, session: Session) -> None:
        super().check(session)
        maps = Maps(session, open_corpus(session, self.corpus), [])
        for source in self.source:
            maps.get(Source.parse(source))
        require_words(maps.corpus)
        card = if_readable(session, lambda: fit_model(self, maps, None)[0])
        if card is None:
            return
        if card.writes:
            raise GazelensError(
                f"{card.name} writes a text, so it has no single answer to follow. Run a macro or "
                "a micro ablation, which score that text by ROUGE."
            )
        if not has_answer(card):
            raise GazelensError(
                f"{card.name} is {describe_kind(card)}, so it gives no answer to follow. Choose a "
                "model with a task, or a causal model and a prompt."
            )
        require_inputs(session, maps.corpus, card)


def has_answer(card: ModelCard) -> bool:
    """Whether the model gives one answer, whose probability an ablation can follow."""
    return card.kind in ("classification", "span", "choice", "prompted")


def default_sources(
    maps: Maps, model: str | None, random_weights: int | None = None
) -> list[Source]:
    """Gaze, the newest runs of the same weights (of any model if it is None), and the baselines."""
    runs = [
        Source("run", run.id)
        for run in maps.runs
        if model in (None, run.row.model) and run.random_weights == random_weights
    ]
    baselines = map(baseline, ("length", "position", "random"))
    return [*maps.gaze_sources()[:1], *runs[-_MAX_DEFAULT_RUNS:], *baselines]


class AblationChoices(Choices):
    result: str | None = None  # the id of an ablation


class FaithfulnessChoices(AblationChoices, MetricChoices):
    pass
