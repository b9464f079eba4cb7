"""What the user chooses for an export."""

from typing import Literal, get_args

from gazelens.errors import GazelensError
from gazelens.saliency.writings import WritingChoices

TableName = Literal["words", "trials", "fixations", "steps", "features", "type-features"]


def table_name(text: str) -> TableName:
    """The table that the user named. Raises, with the names to choose from, if there is none."""
    names: tuple[TableName, ...] = get_args(TableName)
    for name in names:
        if name == text:
            return name
    raise GazelensError(f"There is no table {text!r}. Choose from: {', '.join(names)}.")


# The query of the export's route: a page's choices, and what to write.
class Export(WritingChoices):
    table: TableName = "words"
    format: Literal["csv", "xlsx", "parquet"] = "csv"
    source: list[str] | None = None
