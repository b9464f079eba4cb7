"""What keeps writers apart. SQLite has one writer at a time, so there these do nothing.

To rule out deadlock, a transaction takes them in this order: corpus, queue, single rows.
"""

import hashlib
from datetime import datetime

from sqlalchemy import DateTime, func, select
from sqlalchemy.orm import Session

from gazelens.store.schema import now

# For `with_for_update`: it keeps out other writers, but not rows that only refer to this one.
ROW = {"key_share": True}


def is_postgresql(session: Session) -> bool:
    return session.get_bind().dialect.name == "postgresql"


def is_writing(session: Session) -> bool:
    return bool(session.info.get("writing"))


def lock(session: Session, name: str) -> None:
    """Until the transaction ends. What it reads from here on includes the last holder's writes."""
    if is_postgresql(session):
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        session.execute(select(func.pg_advisory_xact_lock(number)))


def lock_corpus(session: Session, name: str) -> None:
    """By name, so that it also covers a corpus that is yet to be made."""
    lock(session, f"corpus {name}")


def lock_queue(session: Session) -> None:
    lock(session, "queue")


def clock(session: Session) -> datetime:
    """The database's time, for leases: the clocks of a lab's machines may differ."""
    if not is_postgresql(session):
        return now()
    moment = func.timezone("UTC", func.clock_timestamp(), type_=DateTime)
    return session.execute(select(moment)).scalar_one()
