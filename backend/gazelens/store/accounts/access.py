"""Who may see and change what. A session carries its user, and the store's lookups obey.

A corpus is seen by its owner, and by everyone once it is shared. An admin stands in for the owner
of a corpus that has none and may change a shared one, but does not see another's private corpus.
"""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, exists, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from gazelens.errors import Forbidden
from gazelens.store.schema import CorpusRow, JobInputRow, JobOriginRow, JobRow, RunRow

Role = Literal["viewer", "member", "admin"]


@dataclass(frozen=True)
class Access:
    """A user's rights. Without a user it is the operator, who has the database itself: on a laptop,
    or at the command line."""

    user_id: str | None = None
    name: str = ""
    role: str = "admin"

    @property
    def is_operator(self) -> bool:
        return self.user_id is None

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    @property
    def may_run_jobs(self) -> bool:
        """Whether they may upload and launch jobs."""
        return self.role in ("member", "admin")

    def _owns(self, owner: InstrumentedAttribute[str | None]) -> ColumnElement[bool]:
        is_owner = owner.is_not_distinct_from(self.user_id)
        if self.is_admin:
            return is_owner | owner.is_(None)
        return is_owner

    def corpora(self) -> ColumnElement[bool]:
        """An SQL condition for the corpora that they see."""
        return true() if self.is_operator else CorpusRow.shared | self._owns(CorpusRow.owner_id)

    def jobs(self) -> ColumnElement[bool]:
        """An SQL condition for the jobs that they see, and so of the results."""
        if self.is_operator:
            return true()
        inputs = exists().where(JobInputRow.job_id == JobRow.id).correlate(JobRow)
        hidden = inputs.where(JobInputRow.corpus_id == CorpusRow.id, ~self.corpora())
        return ~hidden & self._sees_origins(JobRow.id) & (inputs | self._owns(JobRow.owner_id))

    def runs(self) -> ColumnElement[bool]:
        """An SQL condition for the runs that they see, on a corpus that they see."""
        return true() if self.is_operator else self._sees_origins(RunRow.id)

    def _sees_origins(self, job_id: InstrumentedAttribute[str]) -> ColumnElement[bool]:
        origins = exists().where(JobOriginRow.job_id == job_id).correlate(job_id.class_)
        return ~origins.where(JobOriginRow.corpus_id == CorpusRow.id, ~self.corpora())

    def manages(self, row: CorpusRow | JobRow) -> bool:
        """Whether they may change a corpus or a job that they see."""
        return self.is_admin or (self.may_run_jobs and row.owner_id == self.user_id)

    def require_manager(self, row: CorpusRow | JobRow) -> None:
        """Raise Forbidden unless they may change this corpus or job."""
        if not self.manages(row):
            subject = row.name if isinstance(row, CorpusRow) else "this job"
            raise Forbidden(f"Only its owner or an admin can change {subject}. Ask one of them.")


OPERATOR = Access()


def access_of(session: Session) -> Access:
    """The rights of the user for whom this session was opened."""
    access: Access = session.info["access"]
    return access
