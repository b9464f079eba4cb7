"""Recording in the browser: the owner's links, and the three routes that need no sign-in."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.formats.pointer import SHORTEST_STAY, PointerRecording
from gazelens.store.corpora import links
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.database import Store
from gazelens.store.schema import LinkRow
from gazelens.tables import Json
from gazelens.ui.dependencies import CorpusMaps, ReadSession, UserStore
from gazelens.ui.frame import frame
from gazelens.ui.problems import status_of
from gazelens.ui.rate_limit import rate_limit
from gazelens.ui.rendering import render

api = APIRouter(tags=["recording"])
pages = APIRouter()
# Requests a minute. A room of participants may share one address.
PER_ADDRESS, PER_LINK = 120, 600


def _described(session: Session, link: LinkRow) -> Json:
    return {
        "id": link.id,
        "path": f"/record?link={link.secret}",
        "revoked": link.revoked,
        "paused": link.paused,
        "recordings": links.recordings_of(session, link),
        "created_at": f"{link.created_at:%Y-%m-%dT%H:%M:%SZ}",
        **link.design,
    }


@api.get("/corpora/{name}/links")
def list_links(request: Request, session: ReadSession, maps: CorpusMaps) -> list[Json]:
    """Empty for whoever may not change the corpus."""
    own = links.links_of(session, maps.corpus.id) if request.state.sharing.may_change else ()
    return [_described(session, link) for link in own]


@api.post("/corpora/{name}/links", status_code=201)
def create_link(store: UserStore, name: str, design: links.LinkDesign) -> Json:
    """Whoever has its path can read the corpus's texts and add recordings, without signing in."""
    with store.write() as session:
        return _described(session, links.create_link(session, corpus_row(session, name), design))


@api.delete("/corpora/{name}/links/{link_id}")
def revoke_link(store: UserStore, name: str, link_id: str) -> Json:
    """Its recordings stay."""
    with store.write() as session:
        links.link_row(session, link_id, corpus_row(session, name).id).revoked = True
    return {"revoked": link_id}


@api.post("/corpora/{name}/links/{link_id}/reopen")
def reopen_link(store: UserStore, name: str, link_id: str) -> Json:
    """A paused link collects again, at the address that it had."""
    with store.write() as session:
        links.reopen(
            session, link := links.link_row(session, link_id, corpus_row(session, name).id)
        )
        return _described(session, link)


@pages.get("/corpora/{name}/record")
def links_page(request: Request, session: ReadSession, maps: CorpusMaps) -> Response:
    values = {"links": list_links(request, session, maps), "SHORTEST_STAY": SHORTEST_STAY}
    return render(request, "features/recording/links.html", {**frame(maps, "record"), **values})


def _limited(request: Request) -> Store:
    """Nobody is signed in, so only `store.links` may be given this store's sessions."""
    rate_limit(request, "recording address", PER_ADDRESS).spend(
        request.client.host if request.client else ""
    )
    store: Store = request.app.state.store
    return store


def _open(request: Request, session: Session, secret: str) -> LinkRow:
    link = links.open_link(session, secret)
    rate_limit(request, "recording link", PER_LINK).spend(link.id)
    return link


@pages.get("/record")
def record_page(request: Request, link: Annotated[str, Query(max_length=200)] = "") -> Response:
    try:
        with _limited(request).read() as session:
            found = _open(request, session, link.replace("\0", ""))
            return render(
                request, "features/recording/record.html", {"design": found.design, "problem": None}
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


Limited = Annotated[Store, Depends(_limited)]


def _next_text(session: Session, link: LinkRow, participant: str) -> Json:
    reader = links.reader_key(link, participant)
    left, done = links.texts_left(session, link, reader)
    found: Json = {"code": reader, "done": done, "total": done + len(left), "text": None}
    for item in load_items(session, link.corpus_id, left[:1]):
        starts = [*item.text.spans[1:, 0].tolist(), len(item.text.content)]
        gaps = (item.text.content[a:b] for a, b in zip(item.text.spans[:, 1], starts, strict=True))
        words = list(zip(item.text.words, gaps, strict=True))
        found["text"] = {"item": item.key, "question": item.question, "words": words}
    return found


@api.post("/record/next")
def next_text(request: Request, store: Limited, who: Participant) -> Json:
    """Open to whoever has a link: their next text, or null after the last."""
    with store.read() as session:
        link = _open(request, session, who.link)
        found = _next_text(session, link, who.participant)
        if found["text"]:
            links.require_capacity(session, link)
        return found


@api.post("/record/recordings", status_code=201)
def add_recording(request: Request, store: Limited, sent: Submission) -> Json:
    """Open to whoever has a link: one reading of one of their texts."""
    with store.read() as session:  # a wrong link must not take the write lock
        _open(request, session, sent.link)
    with store.write() as session:
        links.add_recording(session, sent.link, sent.participant, sent.recording)
    return {"stored": sent.recording.item}
