"""The pages of jobs."""

from collections.abc import Collection

from fastapi import APIRouter, Request
from fastapi.responses import Response
from sqlalchemy.orm import Session

from gazelens import __version__
from gazelens.attribution.models.hub import IN_MEMORY
from gazelens.jobs.progress import JobState
from gazelens.jobs.workers.broker import broker_problem
from gazelens.registry import all_job_kinds, job_kinds
from gazelens.store.accounts.sharing import may_stop
from gazelens.store.accounts.users import user_names
from gazelens.store.database import Store
from gazelens.store.jobs import queue
from gazelens.store.jobs.job_logs import job_log
from gazelens.store.jobs.results import has_outdated_intervals, is_stale
from gazelens.store.jobs.workers import current_job, live_workers, unserved_queues
from gazelens.store.schema import ResultRow, RunRow
from gazelens.tables import TemplateValues
from gazelens.ui.dependencies import ReadSession, UserStore
from gazelens.ui.rendering import render
from gazelens.web.api.jobs import shown_worker
from gazelens.web.health import disk_problem

router = APIRouter()


def _obstacles(session: Session, store: Store, queues: Collection[str]) -> TemplateValues:
    """Why jobs in these queues cannot start."""
    return {
        "unserved": [name for name in unserved_queues(session) if name in queues],
        "broker_problem": broker_problem(store.settings) if queues else None,
    }


@router.get("/jobs")
def jobs_page(request: Request, store: UserStore, session: ReadSession) -> Response:
    """The queue, the workers and the jobs that have ended."""
    hidden = queue.hidden_active_jobs(session)
    active = sorted(
        [*queue.jobs_with_status(session, queue.ACTIVE), *hidden],
        key=lambda job: (job.status != "running", -job.priority, job.turn_at or job.created_at),
    )
    values = {
        "active": active,
        "hidden": {job.id for job in hidden},
        "ended": [job for job in queue.recent_jobs(session, 200) if job.status not in queue.ACTIVE],
        "owners": user_names(session),
        "workers": [
            (shown_worker(session, row), current_job(session, row)) for row in live_workers(session)
        ],
        "version": __version__,
        "disk_problem": disk_problem(store),
        **_obstacles(session, store, queue.QUEUES),
    }
    return render(request, "web/jobs.html", values)


@router.get("/jobs/{job_id}")
def job_page(request: Request, store: UserStore, session: ReadSession, job_id: str) -> Response:
    """A job's progress, result, log and settings."""
    job = queue.find_job(session, job_id)
    is_waiting = job.status in queue.ACTIVE and not job.runner
    result = session.get(ResultRow, job.id)
    kind = all_job_kinds().get(job.kind)  # a pin and an imported map have none
    state = JobState(session, job, request.query_params)
    has_model_in_memory = str(job.parameters.get("model")).startswith(IN_MEMORY)
    values = {
        **_obstacles(session, store, [job.queue] if is_waiting else []),
        "job": job,
        "disk_problem": disk_problem(store) if job.status in queue.ACTIVE else None,
        "owners": user_names(session),
        "log": job_log(session, job),
        "may_stop": may_stop(session, job),
        "waits_for": queue.prerequisites(session, job),
        "children": queue.family(session, job)[1:],
        "result": result,
        "run": session.get(RunRow, job.id),
        "stale": is_stale(session, job.id),
        "outdated": result is not None and has_outdated_intervals(result),
        "launchable": job.kind in job_kinds() and not has_model_in_memory,
        "job_kind": kind,
        "template": kind.template_of("result") if kind else f"web/{job.kind}-result.html",
        "shown": kind.page(state) if kind and kind.page else {},
    }
    return render(request, "web/job.html", values)
