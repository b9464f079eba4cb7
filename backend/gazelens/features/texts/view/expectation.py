"""Which language model is asked what it expected at a word, and the form of its answer."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.errors import GazelensError, NotFound
from gazelens.features.texts.params import Expect, WordPlace
from gazelens.saliency.layers import one_item
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import Run
from gazelens.store.schema import JobRow
from gazelens.text.words import Item
from gazelens.wording import count


class ExpectedToken(TypedDict):
    """A token of the model's vocabulary. `rank` is 1 for the likeliest at its place."""

    token: str
    probability: float
    rank: int


class Expectation(TypedDict):
    """What a language model expected where a word begins, and what it made of the actual word."""

    model: str
    task: Literal["causal", "masked"]
    likeliest: list[ExpectedToken]
    word: str  # without the punctuation around it
    pieces: list[ExpectedToken]  # the word's tokens, each given those before it
    probability: float  # the product of theirs
    bits: float  # its negative logarithm
    is_cut: bool  # whether the model saw only a part of the context


def is_language_model(run: Run) -> bool:
    """Whether the run's model predicts tokens of a text, and can be loaded again."""
    return run.has_model and run.row.provenance.get("task") in ("causal", "masked")


def expecting_run(runs: Sequence[Run], shown: Sequence[Run]) -> Run | None:
    """The first shown run of a language model; else the corpus's newest, a causal one if any."""
    for run in shown:
        if is_language_model(run):
            return run
    trained = [run for run in reversed(runs) if is_language_model(run) and not run.is_control]
    return max(trained, key=lambda run: run.row.provenance["task"] == "causal", default=None)


def item_at(session: Session, place: WordPlace) -> tuple[Maps, Item]:
    """Raises `NotFound` unless the user may see the corpus and it has that word."""
    item_maps = one_item(Maps(session, open_corpus(session, place.corpus)), place.item)
    item = item_maps.items[0]
    if place.word >= len(item.text):
        raise NotFound(f"Item {item.key} has {count(len(item.text), 'word')}, counted from 0.")
    return item_maps, item


def request_for(session: Session, place: WordPlace) -> Expect:
    """The request for the run's model as it then was, without its prompt."""
    item_maps, _ = item_at(session, place)
    run = item_maps.run(place.run.removeprefix("run:"))
    if not is_language_model(run):
        raise GazelensError(
            f"“{run.title}” has no causal or masked language model to ask. Choose a run that has."
        )
    job = session.get(JobRow, run.id)
    return Expect(
        model=run.row.model,
        revision=job.parameters.get("revision")
        if job
        else None,  # which an admin may have to allow
        random_weights=run.random_weights,
        pinned=run.row.provenance["revision"],
        place=place,
    )
