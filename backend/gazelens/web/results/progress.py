"""How far a job has come, as its page sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.store.schema import CheckpointRow, JobRow, Json, ResultRow


@dataclass(frozen=True)
class Progress:
    session: Session
    job: JobRow
    query: Mapping[str, str]  # the page's own choices

    @cached_property
    def tables(self) -> Json | None:
        """None until the job is done."""
        result = self.session.get(ResultRow, self.job.id)
        return result.tables if result else None

    @cached_property
    def checkpoints(self) -> dict[str, Json]:
        rows = self.session.scalars(select(CheckpointRow).filter_by(job_id=self.job.id))
        return {row.key: row.value for row in rows}


# Gives results/KIND.html its `shown`, or nothing while there is nothing to show. A `template`
# in it names another template.
Show = Callable[[Progress], Json]
