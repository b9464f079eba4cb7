"""A summary needs its source in one piece. The user says whether to cut one that is too long."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from gazelens.attribution.generation.capacity import Capacity, capacity_from_files
from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.models.hub import ModelCard, short_name
from gazelens.errors import GazelensError
from gazelens.saliency.maps import Maps
from gazelens.saliency.writings import references_of, texts_to_force, written_by_people
from gazelens.store.locks import is_writing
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


def check_lengths(
    maps: Maps, card: Callable[[], ModelCard], language: str | None, free: DecodingOptions | None
) -> None:
    """Before a launch. Where the model cannot be read yet, the job asks as it starts."""
    if is_writing(maps.session):  # a download must not hold up other writers
        return
    found = None
    with suppress(GazelensError):
        found = card()
    if found:
        require_capacity(maps, found, language, free)


def require_capacity(
    maps: Maps,
    card: ModelCard,
    language: str | None,
    free: DecodingOptions | None,
    exact: Capacity | None = None,
) -> None:
    """Without `free`, the model is forced along people's texts. `exact` is a loaded model's."""

    def problem() -> str:
        room = exact or capacity_from_files(card)
        return _problem(maps, room, language, free) if room else ""

    if not card.writes:
        return
    asked = (card, language, free and free.model_dump_json())
    if found := problem() if exact else maps.cached(("too long", asked), problem):
        raise GazelensError(
            f"Too long for {short_name(card.name)}, {found}. Choose under “Texts that are too "
            "long” in the form, or give --too-long cut or --too-long leave-out (too_long in the "
            "API and in Python)."
        )


def _problem(maps: Maps, room: Capacity, language: str | None, free: DecodingOptions | None) -> str:
    sources = long_sources = outputs = long_outputs = 0
    for part in maps.parts():
        people = written_by_people(part, language)
        for item in part.items:
            if free:
                lengths = [room.free_length(item, references_of(item, people), free)]
            else:
                lengths = [room.length(each.content) for each in texts_to_force(item, people)]
                outputs += len(lengths)
                long_outputs += sum(length > room.longest_output for length in lengths)
            if lengths:
                sources += 1
                long_sources += room.cuts_source(item, max(lengths))
    counts = ((long_sources, sources, "source"), (long_outputs, outputs, "written text"))
    found = [f"{long:,} of {count(total, noun)}" for long, total, noun in counts if long]
    return f"which takes {room.limit:,} tokens: {' and '.join(found)}" if found else ""
