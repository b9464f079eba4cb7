"""Recording links, through which participants record pointer data in their browser."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.errors import Forbidden, GazelensError, NotFound
from gazelens.formats.pointer import PointerRecording, pointer_trial
from gazelens.gaze.processing import process_trial
from gazelens.gaze.recipe import Recipe
from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import access_for, user_names
from gazelens.store.corpora.corpus import corpus_rows, touch
from gazelens.store.corpora.items import item_sizes, load_items
from gazelens.store.corpora.trials import insert_trials
from gazelens.store.database import remove_if_disk_full
from gazelens.store.imports.datasets import ImportedFile
from gazelens.store.imports.reports import report_on
from gazelens.store.locks import lock_corpus
from gazelens.store.schema import (
    CorpusRow,
    ImportRow,
    ItemRow,
    LinkRow,
    ReaderRow,
    TrialRow,
    UserRow,
)
from gazelens.tables import AnyRow
from gazelens.text.words import Item

LONGEST_TEXT = 5000  # words, whose boxes must fit into one request beside the pointer's path
SECRET = r"^[\w-]{16,64}$"
_STORABLE = r"^[^\x00]*$"
LinkState = Literal["open", "paused", "revoked"]


class LinkDesign(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    consent: str = Field(
        min_length=1, max_length=20_000, pattern=_STORABLE, description="What they agree to first."
    )
    task: str = Field(
        "",
        max_length=2000,
        pattern=_STORABLE,
        description="What to write about each text. Without it, participants only read.",
    )
    texts: int = Field(3, ge=1, le=200, description="For each participant, drawn at random.")
    max_recordings: int = Field(
        1000, ge=1, le=10_000, description="After this many, the link takes no more."
    )


class ListedLink(TypedDict):
    """A row of the admins' list of links."""

    id: str
    corpus: str | None  # None if the admin does not see it
    owner: str | None
    state: LinkState
    recordings: int
    created_at: str  # ISO 8601, in UTC


def new_secret() -> str:
    """The random part of a link's address."""
    return secrets.token_urlsafe(24)


def create_link(session: Session, corpus: CorpusRow, design: LinkDesign) -> LinkRow:
    """A new link of the user's. Raises if the corpus has no text that participants could read."""
    if not _readable(session, corpus.id):
        raise GazelensError(
            f"{corpus.name} has no text of 1 to {LONGEST_TEXT:,} words. Upload the texts first."
        )
    link = LinkRow(
        corpus_id=corpus.id,
        secret=new_secret(),
        design=design.model_dump(),
        owner_id=access_of(session).user_id,
    )
    session.add(link)
    session.flush()
    return link


def links_of(session: Session, corpus_id: str) -> Sequence[LinkRow]:
    """A corpus's links, newest first, with the paused and revoked ones."""
    query = select(LinkRow).filter_by(corpus_id=corpus_id)
    return session.scalars(query.order_by(LinkRow.created_at.desc())).all()


def link_row(session: Session, link_id: str, corpus_id: str | None = None) -> LinkRow:
    """A link of this corpus, or for admins of any; raises NotFound if there is none."""
    link = session.get(LinkRow, link_id)
    if link is None or corpus_id not in (None, link.corpus_id):
        raise NotFound(f"There is no recording link {link_id!r} here.")
    return link


def reopen(session: Session, link: LinkRow) -> None:
    """Reopen a paused link, which becomes the user's."""
    if link.revoked:
        raise GazelensError("This link was revoked for good. Make a new one.")
    link.paused, link.owner_id = False, access_of(session).user_id


def depends_on(user_id: str) -> ColumnElement[bool]:
    """An SQL condition for the links that this user owns, or that collect into their corpora."""
    owned_corpora = select(CorpusRow.id).filter_by(owner_id=user_id)
    return (LinkRow.owner_id == user_id) | LinkRow.corpus_id.in_(owned_corpora)


def pause(session: Session, condition: ColumnElement[bool]) -> None:
    """Pause every link that meets this SQL condition."""
    session.execute(update(LinkRow).where(condition).values(paused=True))


def pause_unmanaged(session: Session) -> None:
    """Pause the links whose owner could no longer make them: they know the secret, which opens the
    texts."""
    owned = select(LinkRow, CorpusRow, UserRow).join(CorpusRow)
    for link, corpus, user in session.execute(owned.join(UserRow, UserRow.id == LinkRow.owner_id)):
        sees = corpus.shared or corpus.owner_id in (None, user.id)
        if user.disabled or not sees or not access_for(user).manages(corpus):
            link.paused = True


def all_links(session: Session) -> list[ListedLink]:
    """Every link, newest first, for admins: without secrets, and without the names of corpora that
    they do not see."""
    corpus_names = {row.id: row.name for row in corpus_rows(session)}
    owner_names = user_names(session)
    return [
        {
            "id": link.id,
            "corpus": corpus_names.get(link.corpus_id),
            "owner": owner_names.get(link.owner_id or ""),
            "state": _state(link),
            "recordings": recordings_of(session, link),
            "created_at": f"{link.created_at:%Y-%m-%dT%H:%M:%SZ}",
        }
        for link in session.scalars(select(LinkRow).order_by(LinkRow.created_at.desc())).all()
    ]


def _state(link: LinkRow) -> LinkState:
    if link.revoked:
        return "revoked"
    return "paused" if link.paused else "open"


def recordings_of(session: Session, link: LinkRow) -> int:
    """How many trials a link has collected."""
    return session.execute(
        select(func.count(TrialRow.id)).filter_by(import_id=link.id)
    ).scalar_one()


def open_link(session: Session, secret: str) -> LinkRow:
    """The link with this secret; raises NotFound if it is unknown, paused or revoked."""
    query = select(LinkRow).filter_by(secret=secret, revoked=False, paused=False)
    link = session.scalar(query.execution_options(populate_existing=True))
    if link is None:
        raise NotFound("This link is closed, or incomplete. Ask whoever gave it to you.")
    return link


def require_capacity(session: Session, link: LinkRow) -> None:
    """Raise Forbidden if the link has collected all that its design allows."""
    if recordings_of(session, link) >= link.design["max_recordings"]:
        raise Forbidden("This study has all the recordings that it needs. Thank you.")


def reader_key(link: LinkRow, participant: str) -> str:
    """A reader's key, derived from their browser's secret so that nobody can choose it."""
    return "pointer-" + hashlib.sha256(f"{link.id} {participant}".encode()).hexdigest()[:10]


def _readable(session: Session, corpus_id: str) -> list[str]:
    return [key for key, words in item_sizes(session, corpus_id) if 0 < words <= LONGEST_TEXT]


def _recorded(session: Session, link: LinkRow, reader: str) -> set[str]:
    query = select(ItemRow.key).join(TrialRow).join(ReaderRow)
    return set(session.scalars(query.where(TrialRow.import_id == link.id, ReaderRow.key == reader)))


def texts_left(session: Session, link: LinkRow, reader: str) -> tuple[list[str], int]:
    """The keys of the items that a participant has yet to read, in a random order that is fixed for
    them, and how many they have done."""
    done = _recorded(session, link, reader)
    keys = [key for key in _readable(session, link.corpus_id) if key not in done]
    keys.sort(key=lambda key: hashlib.sha256(f"{reader} {key}".encode()).digest())
    return keys[: max(0, link.design["texts"] - len(done))], len(done)


def add_recording(
    session: Session, secret: str, participant: str, recording: PointerRecording
) -> None:
    """Store a participant's recording as a trial and as an original file. Sending one twice stores
    it once."""
    corpus = session.get_one(CorpusRow, open_link(session, secret).corpus_id)
    lock_corpus(session, corpus.name)
    link = open_link(session, secret)  # it may have been revoked while this waited
    session.refresh(corpus)
    reader = reader_key(link, participant)
    if recording.item in _recorded(session, link, reader):
        return
    require_capacity(session, link)
    if recording.item not in texts_left(session, link, reader)[0]:
        raise NotFound("This text is not among yours. Reload the page.")
    (item,) = load_items(session, corpus.id, [recording.item])
    trial = pointer_trial(recording, item, reader, writes=bool(link.design["task"]))
    content = recording.model_dump_json().encode()
    digest = hashlib.sha256(content).hexdigest()
    trial, _ = process_trial(
        replace(trial, origin=digest, digest=digest), item.text, Recipe(**corpus.recipe)
    )
    imported = _import_of(session, link)
    known_reader = session.scalar(select(ReaderRow).filter_by(corpus_id=corpus.id, key=reader))
    reader_row = known_reader or ReaderRow(corpus_id=corpus.id, key=reader)
    session.add(reader_row)
    item_id = session.scalars(select(ItemRow.id).filter_by(corpus_id=corpus.id, key=item.key)).one()
    is_new_item = not session.scalar(
        select(TrialRow.id).filter_by(import_id=link.id, item_id=item_id).limit(1)
    )
    _add_to_report(imported, item, trial, is_new_item, is_new_reader=known_reader is None)
    kept_as = secrets.token_hex(8)
    file = ImportedFile(
        name=f"{reader}-{kept_as}.json", sha256=digest, kept_as=kept_as, readers=[reader]
    )
    imported.files = [*imported.files, file]
    session.flush()
    insert_trials(session, imported.id, [trial], {item.key: item_id}, {reader: reader_row.id})
    touch(session, corpus.id)
    folder = session.info["settings"].originals / imported.id
    folder.mkdir(parents=True, exist_ok=True)
    remove_if_disk_full(session, folder / kept_as)
    (folder / kept_as).write_bytes(content)


def _add_to_report(
    imported: ImportRow, item: Item, trial: Trial, is_new_item: bool, is_new_reader: bool
) -> None:
    added: AnyRow = report_on(Dataset([item], [trial]))["counts"]
    if not is_new_reader:
        added = {**added, "readers": 0}
    if not is_new_item:
        added = {**added, "texts": 0, "items": 0, "words": 0}
    counts = {name: before + added[name] for name, before in imported.report["counts"].items()}
    imported.report = {**imported.report, "counts": counts}


def _import_of(session: Session, link: LinkRow) -> ImportRow:
    """The link's import, made on first use. It keeps the consent text that the recordings were made
    under."""
    if (imported := session.get(ImportRow, link.id)) is None:
        note = "These are pointer data, recorded in the browser through a link, and not gaze."
        report, settings = report_on(Dataset([], warnings=[note])), {"link": link.design}
        imported = ImportRow(
            id=link.id, corpus_id=link.corpus_id, files=[], settings=settings, report=dict(report)
        )
        session.add(imported)
    return imported
