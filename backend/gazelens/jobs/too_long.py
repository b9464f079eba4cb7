"""A summary needs its source in one piece. The user says whether to cut one that is too long."""

from typing import Annotated, Literal

from pydantic import Field

from gazelens.attribution.generation.capacity import Capacity, capacity_from_files
from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.models.hub import ModelCard, short_name
from gazelens.errors import GazelensError
from gazelens.saliency.maps import Maps
from gazelens.saliency.writings import references_of, texts_to_force, written_by_people
from gazelens.wording import count

TooLong = Annotated[
    Literal["cut", "leave-out"] | None,
    Field(
        title="Texts that are too long",
        description="For a model that writes: what becomes of a source or a forced text that is "
        "longer than it takes. If there are any, you must choose.",
        json_schema_extra={
            "widget": "too-long",
            "titles": {"cut": "Cut off their ends", "leave-out": "Leave them out"},
        },
    ),
]


def require_capacity(
    maps: Maps,
    card: ModelCard,
    language: str | None,
    free: DecodingOptions | None,
    exact: Capacity | None = None,
) -> None:
    """Raise if a source or a forced text of the corpus is longer than a model that writes takes.

    `free` holds the options of free decoding; without it, the model is forced along people's texts
    in `language`. `exact` is a loaded model's capacity; without it, its files give an estimate.
    """
    if not card.writes:
        return

    def estimate() -> str:
        capacity = capacity_from_files(card)
        return _describe_excess(maps, capacity, language, free) if capacity else ""

    if exact:
        excess = _describe_excess(maps, exact, language, free)
    else:
        key = (card, language, free.model_dump_json() if free else None)
        excess = maps.cached(("too long", key), estimate)
    if excess:
        raise GazelensError(
            f"Too long for {short_name(card.name)}, {excess}. Choose under “Texts that are too "
            "long” in the form, or give --too-long cut or --too-long leave-out (too_long in the "
            "API and in Python)."
        )


def _describe_excess(
    maps: Maps, capacity: Capacity, language: str | None, free: DecodingOptions | None
) -> str:
    """How many sources and written texts are too long, as a clause. Empty if none is."""
    sources = long_sources = outputs = long_outputs = 0
    for part in maps.parts():
        people = written_by_people(part, language)
        for item in part.items:
            if free:
                lengths = [capacity.free_length(item, references_of(item, people), free)]
            else:
                lengths = [capacity.length(text.content) for text in texts_to_force(item, people)]
                outputs += len(lengths)
                long_outputs += sum(length > capacity.longest_output for length in lengths)
            if lengths:
                sources += 1
                long_sources += capacity.cuts_source(item, max(lengths))
    counts = []
    if long_sources:
        counts.append(f"{long_sources:,} of {count(sources, 'source')}")
    if long_outputs:
        counts.append(f"{long_outputs:,} of {count(outputs, 'written text')}")
    return f"which takes {capacity.limit:,} tokens: {' and '.join(counts)}" if counts else ""
