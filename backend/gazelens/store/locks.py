"""Locks that serialise write transactions on PostgreSQL. SQLite runs one at a time anyway, so there
these do nothing.

To rule out deadlock, a transaction takes them in this order: corpus, queue, single rows.
"""

import hashlib
from datetime import datetime

from sqlalchemy import DateTime, func, select
from sqlalchemy.orm import Session

from gazelens.store.schema import now

# For `with_for_update`: it blocks other updates, but not new rows that only refer to this one.
ROW_LOCK = {"key_share": True}


def is_postgresql(session: Session) -> bool:
    """Whether the database is PostgreSQL, as opposed to SQLite."""
    return session.get_bind().dialect.name == "postgresql"


def is_writing(session: Session) -> bool:
    """Whether the session came from `Store.write`."""
    return bool(session.info.get("writing"))


def lock(session: Session, name: str) -> None:
    """Hold the lock of this name until the transaction ends. From here on, the transaction sees
    what the previous holder wrote."""
    if is_postgresql(session):
        lock_id = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        session.execute(select(func.pg_advisory_xact_lock(lock_id)))


def lock_corpus(session: Session, name: str) -> None:
    """Lock a corpus by name, which also covers one that is yet to be made."""
    lock(session, f"corpus {name}")


def lock_queue(session: Session) -> None:
    """Lock the jobs table against other changes of status."""
    lock(session, "queue")


def clock(session: Session) -> datetime:
    """The database's time in UTC, for leases: the clocks of a lab's machines may differ."""
    if not is_postgresql(session):
        return now()
    moment = func.timezone("UTC", func.clock_timestamp(), type_=DateTime)
    return session.execute(select(moment)).scalar_one()
