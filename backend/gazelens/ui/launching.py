"""Launch a job from a route, and describe it in the answer."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.database import Store
from gazelens.tables import Json

# The database's times are in UTC but do not say so.
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=UTC))]


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: str
    kind: str
    title: str
    parameters: Json
    queue: str
    status: str
    progress: float
    message: str
    seconds_left: float | None
    error: str | None
    parent_id: str | None
    created_at: Moment
    finished_at: Moment | None


def submit(store: Store, parameters: Parameters) -> Job:
    """Check these parameters, and queue their job for the store's user."""
    with store.read() as session:
        parameters.check(session)
    with store.write() as session:
        return Job.model_validate(enqueue(session, parameters))
