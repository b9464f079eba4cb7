"""The tables. Every change here needs a migration in alembic/versions.

Ids are random, so that rows keep them when they move to another server. A `key` is the name
that the data's own source gave, unique within a corpus; pages and exports show keys.
"""

from gazelens.store.schema.accounts import AllowedModelRow, AttemptRow, CredentialRow, UserRow
from gazelens.store.schema.base import ID, Base, new_id, now
from gazelens.store.schema.corpora import (
    AnnotationRow,
    CorpusRow,
    DoomedFileRow,
    ImportRow,
    ItemRow,
    LinkRow,
    MappingRow,
    MisreadingRow,
    ReaderRow,
    RecordingRow,
    StatementRow,
    SummaryRow,
    TextRow,
    TrialRow,
    WordTableRow,
)
from gazelens.store.schema.jobs import (
    CheckpointRow,
    JobInputRow,
    JobLogRow,
    JobOriginRow,
    JobRow,
    PrerequisiteRow,
    RequestRow,
    ResultInputRow,
    ResultRow,
    WorkerRow,
)
from gazelens.store.schema.runs import OutputRow, RunRow, ScoreRow

__all__ = [
    "ID",
    "AllowedModelRow",
    "AnnotationRow",
    "AttemptRow",
    "Base",
    "CheckpointRow",
    "CorpusRow",
    "CredentialRow",
    "DoomedFileRow",
    "ImportRow",
    "ItemRow",
    "JobInputRow",
    "JobLogRow",
    "JobOriginRow",
    "JobRow",
    "LinkRow",
    "MappingRow",
    "MisreadingRow",
    "OutputRow",
    "PrerequisiteRow",
    "ReaderRow",
    "RecordingRow",
    "RequestRow",
    "ResultInputRow",
    "ResultRow",
    "RunRow",
    "ScoreRow",
    "StatementRow",
    "SummaryRow",
    "TextRow",
    "TrialRow",
    "UserRow",
    "WordTableRow",
    "WorkerRow",
    "new_id",
    "now",
]
