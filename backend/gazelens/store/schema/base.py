"""What all tables share: the declarative base, ids, timestamps and common columns."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Double,
    ForeignKey,
    MetaData,
    String,
)
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

from gazelens.tables import Json

ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")  # finds ids in a text


def new_id() -> str:
    """A random id of 16 hexadecimal digits."""
    return secrets.token_hex(8)


def now() -> datetime:
    """UTC without a zone, which SQLite would drop."""
    return datetime.now(UTC).replace(tzinfo=None)


def id_column() -> MappedColumn[Any]:
    """A random primary key, placed first in its table."""
    return mapped_column(String(32), primary_key=True, default=new_id, sort_order=-1)


def key_column() -> MappedColumn[Any]:
    """The source's name for a row. It sorts by code point, as in SQLite, whatever the locale of a
    PostgreSQL server."""
    return mapped_column(String().with_variant(String(collation="C"), "postgresql"))


def parent_column(table: str, **options: Any) -> MappedColumn[Any]:
    """The id of a row of `table`, with which this row is deleted. Indexed by default."""
    options.setdefault("index", not options.get("primary_key"))
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        Json: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        float: Double,
    }
