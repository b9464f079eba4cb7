"""What the user chooses for an export."""

from typing import Literal, get_args

from gazelens.errors import GazelensError
from gazelens.saliency.writings import WritingChoices

TableName = Literal["words", "trials", "fixations", "steps", "features", "type-features"]


def table_name(written: str) -> TableName:
    names: tuple[TableName, ...] = get_args(TableName)
    for name in names:
        if name == written:
            return name
    raise GazelensError(f"There is no table {written!r}. Choose from: {', '.join(names)}.")


class Export(WritingChoices):
    table: TableName = "words"
    format: Literal["csv", "xlsx", "parquet"] = "csv"
    source: list[str] | None = None
