"""A view: from a corpus and the user's choices to a finding and tidy tables."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from gazelens.tables import AnyRow, Tables

Row = TypeVar("Row", bound=AnyRow, default=AnyRow, covariant=True)
Facts = TypeVar("Facts", bound=Mapping[str, Any], default=Mapping[str, Any], covariant=True)


@dataclass(frozen=True)
class Streamed(Generic[Row]):
    """A table that grows with the corpus. Its rows, all with the same columns, are made as they
    are read, so it lasts only as long as the session and is never cached."""

    rows: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.rows()


@dataclass(frozen=True)
class View(Generic[Tables, Facts]):
    """What a page shows: its finding, its tidy tables and its warnings."""

    finding: str
    tables: Tables  # each a list of rows, or Streamed
    warnings: list[str] = field(default_factory=list)
    facts: Facts = field(default_factory=lambda: cast(Facts, {}))  # single values for its page
