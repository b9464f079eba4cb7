"""What the user chooses, for the macro and the micro ablation and for their view."""

from functools import partial
from typing import Annotated, ClassVar, Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.attribution.generation.options import BeamOptions, DecodingOptions
from gazelens.errors import GazelensError
from gazelens.features.ablation.params import AblationChoices
from gazelens.features.writing.view.macro import gaze_while_writing, macro_title
from gazelens.jobs.fields import titled
from gazelens.jobs.models import Language, ModelChoice, planned_source
from gazelens.jobs.too_long import TooLong, check_lengths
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

MOST_SOURCES = 20


class RougeAblation(ModelChoice):
    usual_k: ClassVar[dict[Unit, list[int]]]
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
        if self.too_long is None:
            card = partial(self.card, session, None, writes=True)
            check_lengths(maps, card, self.language, self.free_decoding())

    def free_decoding(self) -> DecodingOptions | None:
        """None where the model is forced along people's texts."""
        return None

    def sources(self, maps: Maps) -> dict[Source, str]:
        """With their titles."""
        raise NotImplementedError

    @staticmethod
    def usual_sources(maps: Maps, model: str, random_weights: int | None) -> list[Source]:
        raise NotImplementedError

    def plan(self, maps: Maps) -> Json:
        """Fixed at the start, so that a resumed job does not pick up newer runs."""
        origins = edu_origins(maps)
        wanted = self.unit or [unit for unit in UNIT_TITLES if unit != "edu" or origins]
        return {
            "revision": self.card(maps.session, None, writes=True).revision,
            "corpus_revision": maps.corpus.revision,
            "k": {u: sorted(set(self.k)) or self.usual_k[u] for u in UNIT_TITLES if u in wanted},
            "edus_from": "; ".join(origins) if "edu" in wanted else None,
            "sources": [
                planned_source(maps, source, title, self.model)
                for source, title in self.sources(maps).items()
            ],
        }


def runs_of(
    maps: Maps, model: str, random_weights: int | None, decoding: str | None = None
) -> list[Source]:
    """The newest in which these weights wrote."""
    same = (model, random_weights)
    runs = [r for r in writing_runs(maps, decoding) if (r.row.model, r.random_weights) == same]
    return [Source("run", run.id) for run in runs[4 - MOST_SOURCES :]]


class MacroAblation(DecodingOptions, RougeAblation):
    kind = "macro-ablation"
    usual_k = {  # noqa: RUF012
        "word": [1, 2, 4, 8, 16, 32],
        "edu": [1, 2, 4, 8],
        "sentence": [1, 2, 3],
    }
    source: list[str] = Field(
        [],
        max_length=MOST_SOURCES,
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
    def usual_sources(maps: Maps, model: str, random_weights: int | None) -> list[Source]:
        runs = runs_of(maps, model, random_weights)
        return [*maps.gaze_sources()[:1], *runs, baseline("position"), baseline("random")]

    def sources(self, maps: Maps) -> dict[Source, str]:
        chosen = list(map(Source.parse, self.source))
        chosen = chosen or self.usual_sources(maps, self.model, self.random_weights)
        timed = (gaze_while_writing(maps, source, self.before) for source in chosen)
        return {source: macro_title(maps.without_items.get(source)) for source in timed}

    def plan(self, maps: Maps) -> Json:
        """All curves are against references, or none is: the two cannot be averaged."""
        chosen = self.against == "references"
        if self.against == "auto":
            chosen = referenced_share(maps, self.language) >= 0.5
        return super().plan(maps) | {"has_references": chosen}


class MicroAblation(BeamOptions, RougeAblation):
    kind = "micro-ablation"
    usual_k = {"word": [1, 2, 4, 8], "edu": [1, 2, 4], "sentence": [1, 2, 3]}  # noqa: RUF012
    source: list[str] = Field(
        [],
        max_length=MOST_SOURCES,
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
    def usual_sources(
        maps: Maps, model: str, random_weights: int | None, language: str | None = None
    ) -> list[Source]:
        runs = runs_of(maps, model, random_weights, "forced")
        people = written_by_people(Maps(maps.session, maps.corpus), language)
        return [*gaze_segments(maps) * bool(people), *runs, baseline("random")]

    def writers(self, maps: Maps) -> Source | None:
        chosen = Choices.model_validate(self.model_dump(include={"condition", "repetition"}))
        return writers_gaze_source(maps, chosen) if has_writers(maps) else None

    def sources(self, maps: Maps) -> dict[Source, str]:
        chosen = list(map(Source.parse, self.source))
        chosen = chosen or self.usual_sources(maps, self.model, self.random_weights, self.language)
        titles = {source: step_title(maps, source) for source in chosen}
        if writers := self.writers(maps):
            admitted_trials(maps.without_items, writers)  # refuses an unknown condition
            titles |= {s: segments_title(maps, s.name, writers) for s in chosen if s.kind == "gaze"}
        return titles


class RougeChoices(AblationChoices):
    unit: Unit | None = None
    point: str | None = Field(None, description="The source of the point that is shown in full.")
    k: int | None = Field(None, description="That point's number of units.")
    case: int = Field(0, ge=0, description="Which item or written text is shown, from 0.")
