"""How far a job has come, as its page sees it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from sqlalchemy import select
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.store.schema import CheckpointRow, JobRow, ResultRow
from gazelens.tables import Json, Tables, TemplateValues

Row = TypeVar("Row")


class Pager(TypedDict):
    """What ui/parts/pager.html needs."""

    page: int  # from 1
    pages: int


@dataclass(frozen=True)
class JobState(Generic[Tables]):
    """A job, with its checkpoints while it runs and its tables once it is done."""

    session: Session
    job: JobRow
    query: Mapping[str, str]  # the page's own choices

    @cached_property
    def tables(self) -> Tables | None:
        """None until the job is done."""
        result = self.session.get(ResultRow, self.job.id)
        return cast(Tables, result.tables) if result else None

    @cached_property
    def checkpoints(self) -> dict[str, Json]:
        """What the running job has stored so far, by key. Each kind knows their shape."""
        rows = self.session.scalars(select(CheckpointRow).filter_by(job_id=self.job.id))
        return {row.key: row.value for row in rows}

    def choice(self, name: str, options: Iterable[str]) -> str:
        """The option that the address names, or else the first: an old link must still work."""
        options = list(options)
        return self.query[name] if self.query.get(name) in options else options[0]

    def paged(self, rows: Sequence[Row], size: int) -> tuple[Sequence[Row], Pager]:
        """The rows of the page that the address names, at `size` rows a page, and its pager."""
        pages = max(1, math.ceil(len(rows) / size))
        requested = self.query.get("page", "")[:9]
        page = min(max(int(requested), 1), pages) if requested.isdecimal() else 1
        return rows[(page - 1) * size : page * size], {"page": page, "pages": pages}


# Gives a result's template its `shown`, or nothing while there is nothing to show.
JobPage = Callable[[JobState[Any]], TemplateValues]
