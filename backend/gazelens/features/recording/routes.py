"""Recording in the browser: the owner's links, and the three routes that need no sign-in."""

from typing import Annotated, cast

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.errors import GazelensError
from gazelens.formats.pointer import SHORTEST_STAY, PointerRecording
from gazelens.store.corpora import links
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.database import Store
from gazelens.store.schema import LinkRow
from gazelens.tables import Json
from gazelens.text.words import Item
from gazelens.ui.dependencies import CorpusMaps, ReadSession, UserStore
from gazelens.ui.frame import frame
from gazelens.ui.problems import status_of
from gazelens.ui.rate_limit import rate_limit
from gazelens.ui.rendering import render

api = APIRouter(tags=["recording"])
pages = APIRouter()
# Requests a minute. A room of participants may share one address.
PER_ADDRESS, PER_LINK = 120, 600


class _StoredDesign(TypedDict):
    """A `links.LinkDesign` as its link stores it."""

    consent: str
    task: str
    texts: int
    max_recordings: int


class _LinkDescription(_StoredDesign):
    """A link as its owner sees it."""

    id: str
    path: str  # it holds the secret
    revoked: bool
    paused: bool
    recordings: int
    created_at: str  # ISO 8601, in UTC


class _ShownText(TypedDict):
    item: str
    question: str | None
    words: list[tuple[str, str]]  # each word, and what follows it up to the next


class _Progress(TypedDict):
    """What a participant's page needs to go on."""

    code: str  # their name as a reader
    done: int  # texts
    total: int
    text: _ShownText | None  # the next one


def _describe(session: Session, link: LinkRow) -> _LinkDescription:
    return {
        "id": link.id,
        "path": f"/record?link={link.secret}",
        "revoked": link.revoked,
        "paused": link.paused,
        "recordings": links.recordings_of(session, link),
        "created_at": f"{link.created_at:%Y-%m-%dT%H:%M:%SZ}",
        **cast(_StoredDesign, link.design),
    }


@api.get("/corpora/{name}/links")
def list_links(request: Request, session: ReadSession, maps: CorpusMaps) -> list[Json]:
    """A corpus's recording links. The list is empty for whoever may not change the corpus."""
    if not request.state.sharing.may_change:
        return []
    return [dict(_describe(session, link)) for link in links.links_of(session, maps.corpus.id)]


@api.post("/corpora/{name}/links", status_code=201)
def create_link(store: UserStore, name: str, design: links.LinkDesign) -> Json:
    """Makes a link. Whoever has it can read the texts and add recordings, without signing in."""
    with store.write() as session:
        link = links.create_link(session, corpus_row(session, name), design)
        return dict(_describe(session, link))


@api.delete("/corpora/{name}/links/{link_id}")
def revoke_link(store: UserStore, name: str, link_id: str) -> Json:
    """Revokes a recording link. Its recordings stay."""
    with store.write() as session:
        links.link_row(session, link_id, corpus_row(session, name).id).revoked = True
    return {"revoked": link_id}


@api.post("/corpora/{name}/links/{link_id}/reopen")
def reopen_link(store: UserStore, name: str, link_id: str) -> Json:
    """A paused link collects again, at the address that it had."""
    with store.write() as session:
        link = links.link_row(session, link_id, corpus_row(session, name).id)
        links.reopen(session, link)
        return dict(_describe(session, link))


@pages.get("/corpora/{name}/record")
def links_page(request: Request, session: ReadSession, maps: CorpusMaps) -> Response:
    """The corpus's links, and the form for a new one."""
    values = {"links": list_links(request, session, maps), "SHORTEST_STAY": SHORTEST_STAY}
    return render(request, "features/recording/links.html", {**frame(maps, "record"), **values})


def _rate_limited_store(request: Request) -> Store:
    """Nobody is signed in, so only `store.links` may be given this store's sessions."""
    address = request.client.host if request.client else ""
    rate_limit(request, "recording address", PER_ADDRESS).spend(address)
    store: Store = request.app.state.store
    return store


def _open_link(request: Request, session: Session, secret: str) -> LinkRow:
    link = links.open_link(session, secret)
    rate_limit(request, "recording link", PER_LINK).spend(link.id)
    return link


@pages.get("/record")
def record_page(request: Request, link: Annotated[str, Query(max_length=200)] = "") -> Response:
    """A participant's page. `link` is the link's secret."""
    try:
        with _rate_limited_store(request).read() as session:
            design = _open_link(request, session, link.replace("\0", "")).design
            return render(
                request, "features/recording/record.html", {"design": design, "problem": None}
            )
    except GazelensError as error:  # the usual error page would lead into the dashboard
        return render(
            request, "features/recording/record.html", {"problem": str(error)}, status_of(error)
        )


class Participant(BaseModel):
    model_config = ConfigDict(extra="forbid")
    link: str = Field(pattern=links.SECRET)
    participant: str = Field(
        pattern=links.SECRET, description="A secret that their browser made up."
    )


class Submission(Participant):
    recording: PointerRecording


_RateLimitedStore = Annotated[Store, Depends(_rate_limited_store)]


def _progress(session: Session, link: LinkRow, participant: str) -> _Progress:
    reader = links.reader_key(link, participant)
    remaining, done = links.texts_left(session, link, reader)
    items = load_items(session, link.corpus_id, remaining[:1])
    text = _shown_text(items[0]) if items else None
    return {"code": reader, "done": done, "total": done + len(remaining), "text": text}


def _shown_text(item: Item) -> _ShownText:
    text = item.text
    word_ends, next_starts = text.spans[:, 1], [*text.spans[1:, 0].tolist(), len(text.content)]
    gaps = (text.content[end:start] for end, start in zip(word_ends, next_starts, strict=True))
    words = list(zip(text.words, gaps, strict=True))
    return {"item": item.key, "question": item.question, "words": words}


@api.post("/record/next")
def next_text(request: Request, store: _RateLimitedStore, body: Participant) -> Json:
    """Open to whoever has a link: their next text, or null after the last."""
    with store.read() as session:
        link = _open_link(request, session, body.link)
        progress = _progress(session, link, body.participant)
        if progress["text"]:
            links.require_capacity(session, link)
        return dict(progress)


@api.post("/record/recordings", status_code=201)
def add_recording(request: Request, store: _RateLimitedStore, submission: Submission) -> Json:
    """Open to whoever has a link: one reading of one of their texts."""
    with store.read() as session:  # a wrong link must not take the write lock
        _open_link(request, session, submission.link)
    with store.write() as session:
        links.add_recording(session, submission.link, submission.participant, submission.recording)
    return {"stored": submission.recording.item}
