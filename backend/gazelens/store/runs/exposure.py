"""The items on which a model's answer must not count as right or wrong, and why.

A job marks them in the predictions that it stores, so every page and export follows.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.models.declared import DeclaredTraining, declared_training
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.labels import UNMAPPED, is_unmapped
from gazelens.catalogue.overlaps import entry_of, public_data_named
from gazelens.settings import Settings
from gazelens.store.corpora.items import item_keys, load_items
from gazelens.store.schema import CorpusRow, ItemRow
from gazelens.tables import Json
from gazelens.text.fingerprints import Fingerprints
from gazelens.text.words import Item

TRAINED_ON = "the model was trained on the text"
CANNOT_TELL = "the model may have been trained on the text, which can no longer be checked"
_BATCH_SIZE = 500
Check = tuple[str, Callable[[Item], bool]]  # a reason, and whether it applies


def left_out_items(
    session: Session,
    corpus_id: str,
    model: str,
    revision: str,
    label_map: Mapping[str, str | None],
    is_control: bool = False,
    download: bool = True,
) -> dict[str, str]:
    """Why each item's answer must not count, by item key; items that count are absent.

    `is_control` is for a model with random weights. `download` lets it fetch a hub model's card.
    """
    checks: list[Check] = []
    if is_unmapped(label_map):
        checks.append((UNMAPPED, lambda item: bool(item.labels)))
    elif not is_control:  # random weights have learned nothing
        corpus = session.get_one(CorpusRow, corpus_id)
        for declared in _lineage(session, model, revision, download):
            checks += _checks(session, corpus, declared)
    if not checks:
        return {}
    keys = item_keys(session, corpus_id)
    reasons: dict[str, str] = {}
    for start in range(0, len(keys), _BATCH_SIZE):
        for item in load_items(session, corpus_id, keys[start : start + _BATCH_SIZE]):
            for reason, applies in checks:
                if applies(item):
                    reasons[item.key] = reason
                    break
    return reasons


def _guidance_note(settings: Settings, card: ModelCard) -> Json | None:
    """The note on the training of these weights, if gaze guided it."""
    note = declared_training(card.name, card.revision, settings.models, download=False).note or {}
    is_guided = "caution" in note and card.random_weights is None  # only gaze brings a caution
    return note if is_guided else None


def is_guided_by_gaze(settings: Settings, card: ModelCard) -> bool:
    """Whether any corpus's gaze guided the training of these weights."""
    return _guidance_note(settings, card) is not None


def held_out_of_guidance(settings: Settings, card: ModelCard, corpus_id: str) -> set[str] | None:
    """The items whose gaze a model was kept from. None unless this corpus's gaze guided it."""
    note = _guidance_note(settings, card)
    return set(note["held_out_items"]) if note and note["corpus_id"] == corpus_id else None


def _lineage(
    session: Session, model: str, revision: str, download: bool
) -> Iterator[DeclaredTraining]:
    """The model, and those whose weights it started from."""
    visited = set()
    while model not in visited:
        visited.add(model)
        declared = declared_training(model, revision, session.info["settings"].models, download)
        yield declared
        note = declared.note or {}
        # An LSTM or CNN takes only word vectors from the model that it starts from.
        if "started_from" in note and note.get("architecture", "transformer") == "transformer":
            model, revision = note["started_from"], note["started_from_revision"]


def _checks(session: Session, corpus: CorpusRow, declared: DeclaredTraining) -> list[Check]:
    if declared.is_deleted:
        return [(CANNOT_TELL, lambda item: True)]
    if (note := declared.note) is None:
        entry = entry_of(corpus.about)
        return [
            (f"{TRAINED_ON}, in {data.title}", partial(data.holds, entry=entry))
            for data in public_data_named(declared.names)
            if data.may_hold(entry)
        ]
    held_out: set[str] = set()
    if note.get("corpus_id") == corpus.id:
        older = ItemRow.revision <= note["corpus_revision"]
        query = select(ItemRow.key).where(ItemRow.corpus_id == corpus.id, older)
        held_out = set(session.scalars(query))
    if declared.fingerprints is None:
        return [(CANNOT_TELL, lambda item: item.key not in held_out)]
    trained = Fingerprints.load(declared.fingerprints)
    return [
        (TRAINED_ON, lambda item: item.key not in held_out and trained.contains(item.text.content))
    ]
