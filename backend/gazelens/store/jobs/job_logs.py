"""What happened to a job, for its page. The same lines go to the process's own log."""

import logging
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.store.locks import clock
from gazelens.store.schema import JobLogRow, JobRow

log = logging.getLogger(__name__)


def note(session: Session, job: JobRow, message: str, level: int = logging.INFO) -> None:
    """Add a line to a job's log. A part writes into the log of its parent."""
    job_id = job.id
    if job.share is not None and job.parent_id:
        job_id, message = job.parent_id, f"{job.title}: {message}"
    level_name = logging.getLevelName(level).lower()
    session.add(
        JobLogRow(job_id=job_id, created_at=clock(session), level=level_name, message=message)
    )
    log.log(level, "%s", message, extra={"job": job_id, "kind": job.kind})


def job_log(session: Session, job: JobRow, limit: int = 500) -> Sequence[JobLogRow]:
    """The last lines, oldest first."""
    query = select(JobLogRow).filter_by(job_id=job.id).order_by(JobLogRow.created_at.desc())
    return session.scalars(query.limit(limit)).all()[::-1]
