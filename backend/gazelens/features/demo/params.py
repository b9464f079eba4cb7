"""The demo's two jobs, which take no choices, and how it is started."""

from sqlalchemy.orm import Session

from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.jobs import queue
from gazelens.store.schema import JobRow

CORPUS = "onestop-sample"
# All are below 0, the priority of a job that a user launches.
FIRST_PRIORITY = -1
EXTRAS_PRIORITY = -2
SLOW_PRIORITY = -3
LAST_PRIORITY = -4


class Demo(Parameters):
    kind = "demo"

    def title(self) -> str:
        return "Plan the demo"


class DemoExtras(Parameters):
    kind = "demo-extras"

    def title(self) -> str:
        return "Look for the sentiment corpora"


def start_demo(session: Session) -> JobRow:
    """Queue the demo, once for each data folder. Gives its job, new or old."""
    return queue.latest_job(session, Demo.kind) or enqueue(session, Demo(), priority=FIRST_PRIORITY)
