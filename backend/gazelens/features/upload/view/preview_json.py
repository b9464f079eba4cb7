"""A preview as the API gives it."""

from typing_extensions import TypedDict

from gazelens.features.upload.view.excerpts import ContentsSummary, summarise
from gazelens.features.upload.view.preview import Preview
from gazelens.formats.contents import TableGuess, TableKind
from gazelens.formats.corrections import signature
from gazelens.formats.reading import ReadFile
from gazelens.store.imports.reports import ImportReport


class TableJson(TypedDict):
    """A `TableGuess`, with the key under which the import's settings correct it."""

    signature: str
    kind: TableKind
    header: list[str]
    columns: dict[str, str | None]
    time_unit: str | None
    index_base: int | None
    first_rows: list[list[str]]


class FileJson(TypedDict):
    """What is known of any file, also of one that cannot be read."""

    name: str
    error: str | None
    table: TableJson | None


class ReadableFileJson(FileJson, ContentsSummary):
    """A file with what it holds."""


class PreviewJson(TypedDict):
    """See `Preview`. With an `error`, the language and the report are None."""

    ready: bool
    partial: bool
    error: str | None
    questions: dict[str, str]
    language: str | None
    files: list[FileJson]
    report: ImportReport | None


def preview_json(preview: Preview) -> PreviewJson:
    """What each file holds, and the report that importing them would give."""
    return {
        "ready": preview.is_ready,
        "partial": preview.is_partial,
        "error": preview.error,
        "questions": preview.questions,
        "language": preview.assembly.language.code if preview.assembly else None,
        "files": [_file_json(file) for file in preview.files],
        "report": preview.report,
    }


def _file_json(file: ReadFile) -> FileJson:
    described: FileJson = {
        "name": file.name,
        "error": str(file.error) if file.error else None,
        "table": _table_json(file.guess) if file.guess else None,
    }
    if not file.contents:
        return described
    readable: ReadableFileJson = {**described, **summarise([file.contents])}
    return readable


def _table_json(guess: TableGuess) -> TableJson:
    return {
        "signature": signature(guess.header),
        "kind": guess.kind,
        "header": guess.header,
        "columns": guess.columns,
        "time_unit": guess.time_unit,
        "index_base": guess.index_base,
        "first_rows": guess.first_rows,
    }
