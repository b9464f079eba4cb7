"""A view: what an analysis gives for a corpus and the user's choices, before it is drawn.

Unlike a job's result, a view is computed on request and follows the corpus as it changes.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from gazelens.tables import AnyRow, Tables

Row = TypeVar("Row", bound=AnyRow, default=AnyRow, covariant=True)
Facts = TypeVar("Facts", bound=Mapping[str, Any], default=Mapping[str, Any], covariant=True)


@dataclass(frozen=True)
class Streamed(Generic[Row]):
    """A table that is too large to hold, because it grows with the corpus.

    Its rows, all with the same columns, are made as they are read. So it lasts only as long as the
    session, and is never cached.
    """

    rows: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.rows()


@dataclass(frozen=True)
class View(Generic[Tables, Facts]):
    """What a page shows: its finding, its tidy tables and its warnings.

    `Tables` and `Facts` are the feature's `TypedDict`s. The first table is the one that the finding
    rests on.
    """

    finding: str  # a few sentences, computed from the data
    tables: Tables  # each a list of rows, or Streamed
    warnings: list[str] = field(default_factory=list)
    facts: Facts = field(default_factory=lambda: cast(Facts, {}))  # single values for its page
