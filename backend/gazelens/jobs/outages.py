"""Outlast a database that is restarting, or has no room."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown, DiskFull
from gazelens.store.database import Store

log = logging.getLogger(__name__)
Value = TypeVar("Value")


def write_patiently(
    store: Store, step: Callable[[Session], Value], waits_for_room: bool = True
) -> Value:
    """The step may run twice, since a commit can succeed without its answer arriving."""
    warned = False
    while True:
        try:
            with store.write() as session:
                return step(session)
        except DatabaseDown as error:
            if isinstance(error, DiskFull) and not waits_for_room:
                raise
            if not warned:
                log.warning("Waiting for the database: %s", error)
            warned = True
            time.sleep(1)
