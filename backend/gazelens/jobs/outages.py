"""Wait out a database that is restarting, or whose disk is full."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown, DiskFull
from gazelens.store.database import Store

log = logging.getLogger(__name__)
Value = TypeVar("Value")


def write_with_retry(
    store: Store, transaction: Callable[[Session], Value], waits_for_disk_space: bool = True
) -> Value:
    """Run a write transaction, and try again each second for as long as the database is down.

    It may take effect twice, since a commit can succeed without its answer arriving.
    """
    warned = False
    while True:
        try:
            with store.write() as session:
                return transaction(session)
        except DatabaseDown as error:
            if isinstance(error, DiskFull) and not waits_for_disk_space:
                raise
            if not warned:
                log.warning("Waiting for the database: %s", error)
            warned = True
            time.sleep(1)
