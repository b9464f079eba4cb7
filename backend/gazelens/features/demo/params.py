"""The demo's jobs, and how its two parts are started."""

from typing import Literal

from pydantic import Field
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from gazelens.errors import NotFound
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.jobs import queue
from gazelens.store.locks import lock_queue
from gazelens.store.schema import JobRow

CORPUS = "onestop-sample"
# All are below 0, the priority of a job that a user launches.
FIRST_PRIORITY = -1
EXTRAS_PRIORITY = -2
SLOW_PRIORITY = -3
LAST_PRIORITY = -4
ExtraCorpus = Literal["meco", "zuco-sentiment", "etsa2"]


class Demo(Parameters):
    kind = "demo"

    def title(self) -> str:
        return "Plan the demo"


class DemoExtras(Parameters):
    kind = "demo-extras"
    # The default is what a job of version 0.1.0 meant, which named none.
    corpora: list[ExtraCorpus] = Field(["zuco-sentiment", "etsa2"])

    def title(self) -> str:
        return f"Look for {' and '.join(self.corpora)}"


class DemoSlowMethods(Parameters):
    kind = "demo-slow-methods"

    def title(self) -> str:
        return "Plan the demo's slow methods"


def start_demo(session: Session) -> JobRow:
    """Queue the demo, once for each data folder. Gives its job, new or old."""
    return queue.latest_job(session, Demo.kind) or enqueue(session, Demo(), priority=FIRST_PRIORITY)


def has_slow_methods(session: Session, demo: JobRow) -> bool:
    """Whether anybody has queued them. Version 0.1.0 queued them with the rest of the demo."""
    is_slow = exists().where(JobRow.parent_id == demo.id, JobRow.priority <= SLOW_PRIORITY)
    return bool(session.scalar(select(is_slow)))


def start_slow_methods(session: Session) -> JobRow:
    """Queue the demo's slow methods, once however often it is asked. Gives the demo's job."""
    demo = queue.latest_job(session, Demo.kind)
    if demo is None:
        raise NotFound("There is no demo here. `gazelens serve` without --no-demo loads it.")
    access_of(session).require_manager(demo)
    corpus_row(session, CORPUS, changing=False)
    lock_queue(session)
    if not has_slow_methods(session, demo):
        enqueue(session, DemoSlowMethods(), demo, priority=SLOW_PRIORITY)
    return demo
