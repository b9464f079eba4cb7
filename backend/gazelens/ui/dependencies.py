"""FastAPI dependencies: the user's store, a session to read in, and a corpus's maps."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from gazelens.errors import NotSignedIn
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.accounts.sharing import sharing_of
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.database import Store

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


async def _store(request: Request) -> Store:
    """As the signed-in user sees it."""
    store: Store = request.app.state.store
    if request.state.access is None:
        raise NotSignedIn("Sign in first.")
    return store.acting_as(request.state.access)


UserStore = Annotated[Store, Depends(_store)]


async def _read_slot(request: Request) -> AsyncIterator[None]:
    """Waits without taking a thread: requests that hold a connection need one to finish in."""
    async with request.app.state.read_slots:
        yield


async def _analysis_slot(request: Request) -> AsyncIterator[None]:
    async with request.app.state.analysis_slots:
        yield


# For routes that may scan a whole corpus: while they queue, the other pages keep answering.
ANALYSIS = [Depends(_analysis_slot, scope="function")]


def _session(
    store: UserStore, slot: Annotated[None, Depends(_read_slot, scope="function")]
) -> Iterator[Session]:
    with store.read() as session:
        yield session


# Closed before the answer is sent, so that a slow download holds no connection.
ReadSession = Annotated[Session, Depends(_session, scope="function")]


def _maps(request: Request, session: ReadSession, name: str) -> Maps:
    request.state.sharing = sharing_of(session, corpus_row(session, name))
    return Maps(session, open_corpus(session, name))


CorpusMaps = Annotated[Maps, Depends(_maps)]


def annotated(**types: Any) -> Callable[[Endpoint], Endpoint]:
    """Annotate an endpoint's parameters with types that are known only at run time."""

    def annotate(endpoint: Endpoint) -> Endpoint:
        endpoint.__annotations__.update(types)
        return endpoint

    return annotate
