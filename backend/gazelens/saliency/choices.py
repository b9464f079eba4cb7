"""The choices that all views share. They are the query of a page's address."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from gazelens.arrays import Floats
from gazelens.errors import GazelensError, explain_invalid
from gazelens.gaze.measures import Skipped
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import DEFAULT_SMOOTHING, METRICS
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import Source
from gazelens.text.align import Pooling

Missing = Literal[
    "gaze", "run", "heads", "tags", "answers", "ablation", "trials", "writing", "steps", "curves"
]


class NothingToShow(GazelensError):
    """A view's empty state. `missing` names what would fill it."""

    def __init__(self, missing: Missing, message: str) -> None:
        super().__init__(message)
        self.missing = missing


class Choices(BaseModel):
    gaze: str | None = Field(None, description="The reference map; any source will do.")
    run: str | None = Field(None, description="The map to compare with it; any source will do.")
    condition: str | None = Field(None, description="A condition, or * to pool them.")
    repetition: str | None = Field(None, description="A reading, from 1, or * to pool them.")
    group: str | None = Field(None, description="Only the readers and trials of this group.")
    correct: Literal["true", "false"] | None = Field(
        None, description="Only trials that the reader answered rightly, or wrongly."
    )
    where: str | None = Field(None, description="Only trials with VARIABLE=VALUE; several by ;")
    skipped: Skipped = Field("zero", description="Whether a skipped word counts as 0.")
    pieces: Pooling = Field("sum", description="How a word's tokens are pooled.")
    layer: int | None = Field(None, description="The layer of attention runs, from 1.")
    head: int | None = Field(
        None, description="The head of runs that keep them, from 1. By default, their mean."
    )
    control: str | None = Field(
        None,
        description="A source that partial correlations hold fixed, beside length and frequency.",
    )
    smoothing: float = Field(
        DEFAULT_SMOOTHING, ge=0, lt=1, description="The share of a map that SD spreads evenly."
    )
    scaling: Literal["alike", "thesis"] = Field(
        "alike",
        description="Whether distances treat both maps alike, or min-max scale the first and "
        "smooth only the reference, as Ikhwantri (2024) does.",
    )
    sign: Literal["absolute", "signed"] = Field(
        "absolute", description="How correlations treat signed scores."
    )
    among: str | None = Field(
        None, description="Only the runs with these ids, joined by commas, as in a pin's link."
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: Any) -> Any:
        """An HTML form sends a field that was left empty as an empty string."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value != "" or key == "condition"}
        return given

    @classmethod
    def parsed(cls, given: Mapping[str, Any]) -> Self:
        """From outside a route. A misspelt choice would silently give other numbers."""
        if unknown := sorted(given.keys() - cls.model_fields.keys()):
            known = ", ".join(cls.model_fields)
            raise GazelensError(f"There is no choice {unknown[0]!r}. Choose from: {known}.")
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            raise GazelensError(explain_invalid(error.errors())) from None

    def narrowed(self, maps: Maps) -> Maps:
        """Without the runs that `among` leaves out, and with the others in its order."""
        if self.among is None:
            return maps
        by_id = {run.id: run for run in maps.runs}
        runs = [by_id[each] for each in dict.fromkeys(self.among.split(",")) if each in by_id]
        if runs == maps.runs:
            return maps
        fewer = Maps(maps.session, maps.corpus, maps.keys)
        fewer.runs = runs
        return fewer

    def applied(self, maps: Maps, source: Source) -> Source:
        """A source with these choices as qualifiers, where it has none of its own."""
        shared: dict[str, str | int | None] = {}
        if source.kind == "gaze":
            conditions = maps.corpus.conditions
            first = conditions[0] if conditions and maps.corpus.implied_condition is None else None
            shared["condition"] = first if self.condition is None else self.condition
            shared |= self.model_dump(include={"repetition", "group", "correct", "where"})
            shared["skipped"] = None if self.skipped == "zero" else self.skipped
        elif source.kind == "run":
            run = maps.run(source.name)
            shared["pieces"] = None if self.pieces == "sum" or run.is_surprisal else self.pieces
            shared |= {
                name: getattr(self, name)
                for name, size in run.sizes.items()
                if size and name not in self.beyond(maps, run)
            }
        return source.qualified(**{**shared, **dict(source.qualifiers)})

    def beyond(self, maps: Maps, run: Run) -> list[str]:
        """Of the chosen layer and head, those that only a larger model here has."""
        return [
            name
            for name, size in run.sizes.items()
            if 0 < size < (chosen := abs(getattr(self, name) or 0))
            and any(chosen <= other.sizes[name] for other in maps.runs)
        ]

    def map(self, maps: Maps, source: Source) -> SaliencyMap:
        return maps.get(self.applied(maps, source))

    def reference(self, maps: Maps) -> SaliencyMap:
        if self.gaze:
            return self.map(maps, Source.parse(self.gaze))
        if not maps.corpus.measures:
            raise NothingToShow("gaze", "This corpus has texts but no gaze to compare with.")
        return self.map(maps, Source("gaze", maps.corpus.measures[0]))

    def subject(self, maps: Maps) -> SaliencyMap | None:
        if self.run:
            return self.map(maps, Source.parse(self.run))
        run = self.default_run([run for run in maps.runs if not run.is_control])
        return self.map(maps, Source("run", run.id)) if run else None

    def default_run(self, runs: Sequence[Run]) -> Run | None:
        """The newest gradient run, else the newest of any method."""
        return next(reversed([run for run in runs if run.row.method == "gradient"] or runs), None)

    def extra_control(self, maps: Maps, metric: str = "partial") -> SaliencyMap | None:
        holds = self.control and metric == "partial"
        return self.map(maps, Source.parse(self.control or "")) if holds else None

    def held_fixed(self, maps: Maps) -> str:
        extra = self.extra_control(maps.nothing)
        names = f"length, frequency and “{extra.title}”" if extra else "length and frequency"
        return f"{names} held fixed"

    def compared(self, saliency: SaliencyMap, metric: str) -> Floats:
        """A correlation takes a map as it is, so that with skipping it comes out negative.

        What was measured in people, such as an EEG amplitude, always keeps its sign there.
        """
        by_size = saliency.signed and saliency.source.kind == "run" and self.sign == "absolute"
        if METRICS[metric].is_distance or by_size:
            return saliency.importance
        return saliency.values


class MetricChoices(Choices):
    metric: Literal["spearman", "partial", "sd", "js"] = "spearman"

    def metric_name(self, maps: Maps) -> str:
        """As a sentence has it."""
        name = METRICS[self.metric].name
        return f"{name} (with {self.held_fixed(maps)})" if self.metric == "partial" else name
