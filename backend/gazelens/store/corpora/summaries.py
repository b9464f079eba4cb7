"""Small values that take a scan of a corpus to find, stored so that a new process has them too.

Each belongs to one revision. `touch` deletes them all, and whoever misses one computes it again.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown
from gazelens.store.locks import is_postgresql, is_writing
from gazelens.store.schema import CorpusRow, SummaryRow
from gazelens.tables import Json

log = logging.getLogger(__name__)
_WAITS = "waits to store summaries"


def load_summary(session: Session, corpus_id: str, revision: int, name: str) -> Json | None:
    """The summary of this name for this revision, or None. Its shape is that which the caller
    stored."""
    query = select(SummaryRow.value).filter_by(corpus_id=corpus_id, revision=revision, name=name)
    return session.scalar(query)


def save_summary(session: Session, corpus_id: str, name: str, value: Mapping[str, object]) -> None:
    """Store a summary in a writing session, for the revision that the corpus has now."""
    query = select(CorpusRow.revision).filter_by(id=corpus_id).with_for_update(key_share=True)
    if (revision := session.scalar(query)) is not None:
        _put(session.connection(), corpus_id, revision, name, value)


def offer_summary(
    session: Session, corpus_id: str, revision: int, name: str, value: Mapping[str, object]
) -> None:
    """Store what a reading session found, unless that would mean waiting or the corpus moved on."""
    if is_writing(session):
        return
    waits = session.info.get(_WAITS, False)
    unchanged = select(CorpusRow.id).filter_by(id=corpus_id, revision=revision)
    try:
        with _separate_transaction(session, waits) as connection:
            if connection.scalar(unchanged.with_for_update(key_share=True, skip_locked=not waits)):
                _put(connection, corpus_id, revision, name, value)
    except (DBAPIError, DatabaseDown) as error:
        log.debug("A summary was not stored: %s", error)


def wait_to_store(session: Session) -> None:
    """Make this session's `offer_summary` wait for the write lock. Unlike a page, a job has time,
    and its heartbeat often holds that lock."""
    session.info[_WAITS] = True


@contextmanager
def _separate_transaction(session: Session, waits: bool) -> Iterator[Connection]:
    """A write transaction on another connection, so that the session keeps its snapshot."""
    with session.get_bind().engine.connect() as connection:
        if waits or is_postgresql(session):
            with connection.execution_options(writing=waits).begin():
                yield connection
            return
        cursor = connection.connection.cursor()
        cursor.execute("PRAGMA busy_timeout")
        ((usual_timeout,),) = cursor.fetchall()
        cursor.execute("PRAGMA busy_timeout = 0")
        try:
            with connection.execution_options(writing=True).begin():
                yield connection
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_timeout}")
            cursor.close()


def _put(
    connection: Connection, corpus_id: str, revision: int, name: str, value: Mapping[str, object]
) -> None:
    key = {"corpus_id": corpus_id, "name": name}
    connection.execute(delete(SummaryRow).filter_by(**key))
    connection.execute(insert(SummaryRow).values(**key, revision=revision, value=value))
