"""What the user chooses, for the macro and the micro ablation and for their view."""

from typing import Annotated, ClassVar, Literal, NotRequired

from pydantic import Field
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.attribution.generation.options import BeamOptions, DecodingOptions
from gazelens.errors import GazelensError
from gazelens.features.ablation.params import AblationChoices
from gazelens.features.writing.view.macro import gaze_while_writing, macro_title
from gazelens.jobs.fields import titled
from gazelens.jobs.model_checks import if_readable, require_inputs, require_words
from gazelens.jobs.models import Language, ModelChoice, PlannedSource, planned_source
from gazelens.jobs.too_long import TooLong, require_capacity
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.units import edu_origins
from gazelens.saliency.writings import (
    BEFORE_HELP,
    BEFORE_TITLES,
    Before,
    admitted_trials,
    gaze_segments,
    has_writers,
    referenced_share,
    require_texts_to_force,
    segments_title,
    step_title,
    writers_gaze_source,
    writing_runs,
    written_by_people,
)
from gazelens.tables import Json
from gazelens.text.units import UNIT_TITLES, Unit

_MAX_SOURCES = 20
_MAX_DEFAULT_RUNS = _MAX_SOURCES - 4  # beside gaze and the baselines


class Plan(TypedDict):
    """What a job fixes at its start, so that it does not pick up newer runs when it is resumed."""

    revision: str  # of the model
    corpus_revision: int
    k: dict[Unit, list[int]]  # the numbers of units to remove
    edus_from: str | None  # where the discourse units came from; None if none are used
    sources: list[PlannedSource]
    has_references: NotRequired[bool]  # macro: whether texts are scored against references
    made_with: NotRequired[Json]  # the provenance, once the model is loaded


# What the macro and the micro ablation share.
class RougeAblation(ModelChoice):
    default_k: ClassVar[dict[Unit, list[int]]]
    unit: list[Unit] = Field(
        [],
        max_length=3,
        title="Units",
        description="By default words and sentences, and discourse units if the corpus has them.",
        json_schema_extra={"titles": {unit: f"{title}s" for unit, title in UNIT_TITLES.items()}},
    )
    k: list[Annotated[int, Field(ge=1, le=10_000)]] = Field(
        [],
        max_length=20,
        title="Numbers of units to remove",
        description="By default a few that suit each unit. A text always keeps one unit.",
    )
    before: Before = Field(
        "omit",
        title="Reading before the first keystroke",
        description=BEFORE_HELP,
        json_schema_extra=titled(BEFORE_TITLES),
    )
    language: Language = None
    too_long: TooLong = None
    seed: int = Field(0, ge=0, title="Seed", json_schema_extra={"advanced": True})

    def check(self, session: Session) -> None:
        super().check(session)
        maps = Maps(session, open_corpus(session, self.corpus))
        if "edu" in self.unit and not edu_origins(maps):
            raise GazelensError(
                f"{self.corpus} has no discourse units. Find them with the job segment, or upload "
                "your own, or choose other units."
            )
        self.sources(maps)
        require_words(maps.corpus)
        if card := if_readable(session, lambda: self.card(session, None, writes=True)):
            require_inputs(session, maps.corpus, card)
            if self.too_long is None:
                require_capacity(maps, card, self.language, self.free_decoding())

    def free_decoding(self) -> DecodingOptions | None:
        """None where the model is forced along people's texts."""
        return None

    def sources(self, maps: Maps) -> dict[Source, str]:
        """The chosen sources, or else the default ones, with their titles."""
        raise NotImplementedError

    @staticmethod
    def default_sources(maps: Maps, model: str, random_weights: int | None) -> list[Source]:
        """Gaze, the newest runs of these weights, and baselines."""
        raise NotImplementedError

    def plan(self, maps: Maps) -> Plan:
        """The parameters with their defaults filled in from the corpus as it is now."""
        origins = edu_origins(maps)
        units = self.unit or [unit for unit in UNIT_TITLES if unit != "edu" or origins]
        ks = sorted(set(self.k))
        return {
            "revision": self.card(maps.session, None, writes=True).revision,
            "corpus_revision": maps.corpus.revision,
            "k": {unit: ks or self.default_k[unit] for unit in UNIT_TITLES if unit in units},
            "edus_from": "; ".join(origins) if "edu" in units else None,
            "sources": [
                planned_source(maps, source, title, self.model)
                for source, title in self.sources(maps).items()
            ],
        }


def _newest_runs(
    maps: Maps, model: str, random_weights: int | None, decoding: str | None = None
) -> list[Source]:
    """The newest runs in which these weights generated text, with this decoding or with any."""
    runs = [
        run
        for run in writing_runs(maps, decoding)
        if run.row.model == model and run.random_weights == random_weights
    ]
    return [Source("run", run.id) for run in runs[-_MAX_DEFAULT_RUNS:]]


class MacroAblation(DecodingOptions, RougeAblation):
    kind = "macro-ablation"
    default_k = {  # noqa: RUF012
        "word": [1, 2, 4, 8, 16, 32],
        "edu": [1, 2, 4, 8],
        "sentence": [1, 2, 3],
    }
    source: list[str] = Field(
        [],
        max_length=_MAX_SOURCES,
        title="Remove units in the order of",
        description="By default: gaze, this model's runs, Lead (position) and Random.",
        json_schema_extra={"widget": "sources"},
    )
    against: Literal["auto", "references", "own"] = Field(
        "auto",
        title="Score against",
        description="References or people's texts, which leaves out items without any, or the "
        "model's own unablated text. auto takes references if half of the items have them.",
        json_schema_extra={"advanced": True},
    )

    def title(self) -> str:
        return f"Macro ablation of {self.model_title()} on {self.corpus}"

    def free_decoding(self) -> DecodingOptions:
        return self.decoding_options()

    @staticmethod
    def default_sources(maps: Maps, model: str, random_weights: int | None) -> list[Source]:
        runs = _newest_runs(maps, model, random_weights)
        return [*maps.gaze_sources()[:1], *runs, baseline("position"), baseline("random")]

    def sources(self, maps: Maps) -> dict[Source, str]:
        chosen = list(map(Source.parse, self.source))
        chosen = chosen or self.default_sources(maps, self.model, self.random_weights)
        qualified = (gaze_while_writing(maps, source, self.before) for source in chosen)
        return {source: macro_title(maps.without_items.get(source)) for source in qualified}

    def plan(self, maps: Maps) -> Plan:
        """All curves are against references, or none is: the two cannot be averaged."""
        if self.against == "auto":
            has_references = referenced_share(maps, self.language) >= 0.5
        else:
            has_references = self.against == "references"
        return {**super().plan(maps), "has_references": has_references}


class MicroAblation(BeamOptions, RougeAblation):
    kind = "micro-ablation"
    default_k = {"word": [1, 2, 4, 8], "edu": [1, 2, 4], "sentence": [1, 2, 3]}  # noqa: RUF012
    source: list[str] = Field(
        [],
        max_length=_MAX_SOURCES,
        title="Hide units in the order of",
        description="By default: gaze:key, gaze:fix, this model's forced runs and Random. Each "
        "costs about one pass of the model for every written word and k.",
        json_schema_extra={"widget": "sources"},
    )
    condition: str | None = Field(
        None,
        title="Condition",
        description="Only texts written in this one, or * for all. By default the first in which "
        "somebody wrote.",
        json_schema_extra={"advanced": True},
    )
    repetition: str | None = Field(
        None,
        title="Repetition",
        description="Only this one of a person's texts on an item, or * for all. By default 1.",
        json_schema_extra={"advanced": True},
    )

    def title(self) -> str:
        return f"Micro ablation of {self.model_title()} on {self.corpus}"

    def check(self, session: Session) -> None:
        super().check(session)
        require_texts_to_force(Maps(session, open_corpus(session, self.corpus)), self.language)

    @staticmethod
    def default_sources(
        maps: Maps, model: str, random_weights: int | None, language: str | None = None
    ) -> list[Source]:
        runs = _newest_runs(maps, model, random_weights, "forced")
        human_texts = written_by_people(Maps(maps.session, maps.corpus), language)
        gaze = gaze_segments(maps) if human_texts else []
        return [*gaze, *runs, baseline("random")]

    def writers(self, maps: Maps) -> Source | None:
        """The gaze source of the chosen condition and repetition; None if nobody wrote."""
        choices = Choices.model_validate(self.model_dump(include={"condition", "repetition"}))
        return writers_gaze_source(maps, choices) if has_writers(maps) else None

    def sources(self, maps: Maps) -> dict[Source, str]:
        chosen = list(map(Source.parse, self.source))
        chosen = chosen or self.default_sources(
            maps, self.model, self.random_weights, self.language
        )
        titles = {source: step_title(maps, source) for source in chosen}
        if writers := self.writers(maps):
            admitted_trials(maps.without_items, writers)  # refuses an unknown condition
            for source in chosen:
                if source.kind == "gaze":
                    titles[source] = segments_title(maps, source.name, writers)
        return titles


class RougeChoices(AblationChoices):
    unit: Unit | None = None
    point: str | None = Field(None, description="The source of the point that is shown in full.")
    k: int | None = Field(None, description="That point's number of units.")
    case: int = Field(0, ge=0, description="Which item or written text is shown, from 0.")
