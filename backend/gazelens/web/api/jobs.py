"""The JSON API for jobs and their results."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, ValidationError
from sqlalchemy.orm import Session

from gazelens.errors import Forbidden, GazelensError, NotFound, explain_invalid
from gazelens.jobs.kind import Parameters
from gazelens.registry import job_kinds
from gazelens.store.accounts.sharing import may_stop
from gazelens.store.jobs import queue
from gazelens.store.jobs.job_logs import job_log
from gazelens.store.jobs.results import find_result, is_stale
from gazelens.store.jobs.workers import live_workers
from gazelens.store.runs.trained_models import shown_name
from gazelens.store.schema import WorkerRow
from gazelens.tables import Json
from gazelens.ui.dependencies import ReadSession, UserStore, annotated
from gazelens.ui.downloads import csv_response
from gazelens.ui.launching import Job, Moment, submit

router = APIRouter(tags=["jobs"])


class LogLine(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    created_at: Moment
    level: str
    message: str


class Worker(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: str
    name: str
    version: str
    queues: list[str]
    device: str | None
    models: list[str]
    problem: str | None
    seen_at: Moment


def shown_worker(session: Session, row: WorkerRow) -> Worker:
    """A worker, without the names of trained models that this user may not see."""
    worker = Worker.model_validate(row)
    worker.models = [shown_name(session, name) for name in row.models]
    return worker


@router.get("/jobs")
def list_jobs(session: ReadSession, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> list[Job]:
    return [Job.model_validate(job) for job in queue.recent_jobs(session, limit)]


@router.get("/jobs/{job_id}")
def get_job(session: ReadSession, job_id: str) -> Job:
    return Job.model_validate(queue.find_job(session, job_id))


@router.get("/jobs/{job_id}/log")
def get_job_log(session: ReadSession, job_id: str) -> list[LogLine]:
    """Its last 500 lines."""
    lines = job_log(session, queue.find_job(session, job_id))
    return [LogLine.model_validate(line) for line in lines]


@router.get("/workers")
def list_workers(session: ReadSession) -> list[Worker]:
    """Those that are alive."""
    return [shown_worker(session, row) for row in live_workers(session)]


@router.post("/jobs/{job_id}/cancel")
def cancel_job(store: UserStore, job_id: str) -> Job:
    with store.write() as session:
        job = queue.find_job(session, job_id)
        if not may_stop(session, job):
            raise Forbidden("Only its owner, its corpus's owner or an admin can cancel this job.")
        queue.cancel(session, job)
        return Job.model_validate(job)


@router.post("/jobs/{job_id}/retry")
def retry_job(store: UserStore, job_id: str) -> Job:
    with store.write() as session:
        job = queue.find_job(session, job_id)
        store.access.require_manager(job)
        queue.retry(session, job)
        return Job.model_validate(job)


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")
    kind: str
    parameters: Json


@router.post("/preflight")
def preflight(session: ReadSession, plan: Plan) -> dict[str, str | None]:
    """Why this job could not run; null if nothing is known against it, or it is incomplete.

    `invalid` names the values that are not allowed, such as a number out of range.
    """
    if plan.kind not in job_kinds():
        raise NotFound(
            f"There is no job kind {plan.kind!r}. Choose from: {', '.join(job_kinds())}."
        )
    try:
        job_kinds()[plan.kind].parameters.model_validate(plan.parameters).check(session)
    except ValidationError as error:
        # What is not filled in yet is no mistake.
        wrong = [
            fault for fault in error.errors() if fault["type"] != "missing" and fault["input"] != []
        ]
        return {"problem": None, "invalid": explain_invalid(wrong) or None}
    except GazelensError as problem:
        return {"problem": str(problem), "invalid": None}
    return {"problem": None, "invalid": None}


def _add_kind(name: str, model: type[Parameters]) -> None:
    @router.post(f"/jobs/{name}", status_code=202, name=f"launch_{name}")
    @annotated(parameters=model)
    def launch(store: UserStore, parameters: Any) -> Job:
        return submit(store, parameters)


for _name, _kind in job_kinds().items():
    _add_kind(_name, _kind.parameters)


@router.get("/results/{result_id}")
def get_result(session: ReadSession, result_id: str) -> Json:
    """What a finished job left. It has the job's id."""
    row = find_result(session, result_id)
    fields = {
        name: getattr(row, name) for name in ("id", "kind", "version", "parameters", "tables")
    }
    return {**fields, "stale": is_stale(session, row.id)}


@router.get("/results/{result_id}/{table}.csv")
def get_result_csv(session: ReadSession, result_id: str, table: str) -> Response:
    row = find_result(session, result_id)
    return csv_response(row.tables, table, f"{row.kind}-{row.id}")
