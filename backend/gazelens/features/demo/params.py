"""The demo's two jobs, which take no choices."""

from sqlalchemy.orm import Session

from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.jobs import queue
from gazelens.store.schema import JobRow

CORPUS = "onestop-sample"
FIRST, EXTRAS, SLOW, LAST = -1, -2, -3, -4


class Demo(Parameters):
    kind = "demo"

    def title(self) -> str:
        return "Plan the demo"


class DemoExtras(Parameters):
    kind = "demo-extras"

    def title(self) -> str:
        return "Look for the sentiment corpora"


def start_demo(session: Session) -> JobRow:
    """Once for each data folder."""
    return queue.latest_job(session, Demo.kind) or enqueue(session, Demo(), priority=FIRST)
