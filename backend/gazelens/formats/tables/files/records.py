"""Texts as JSON records, one to a line or in one list, as a grid with a column for each key."""

import json
import re
from collections.abc import Iterator

from gazelens.formats.contents import Hints
from gazelens.formats.decoding import find_encoding, whole_text
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.json_values import UNSTORABLE, json_values
from gazelens.formats.tables.columns.roles import plain_name, synonyms
from gazelens.formats.tables.files.grid import Grid
from gazelens.formats.tables.files.rows import build_grid
from gazelens.formats.tables.files.splitting import Row


def is_records(file: InputFile) -> bool:
    """Whether it has several JSON objects with a text. A lone one is more likely settings."""
    # Under a comment or a code fence it is bad JSON, which must not pass for prose.
    head = re.sub(r"\A(//|#|```)[^\r\n]*", "", file.head_text.lstrip()).lstrip()
    if not re.match(r"\[\s*\{|\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", head):
        return False
    keys = re.findall(r'"([\w ]{1,40})"\s*:\s*"', head)
    return not set(map(plain_name, keys)).isdisjoint(synonyms("text", "texts"))


def read_records(file: InputFile, hints: Hints) -> Grid:
    """A row for each record. Values that are no strings stay JSON, and null is an empty cell."""
    encoding, warning = find_encoding(file, hints.encoding)
    records = list(_records(file.name, whole_text(file, encoding)))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    if not keys:
        raise BadFile(file.name, "it has no records", "Export it again with its data")
    rows: Iterator[Row] = (
        (line, [_cell(record.get(key)) for key in keys]) for line, record in records
    )
    grid = build_grid(file.name, [_cell(key) for key in keys], rows)
    grid.point_is_decimal = True
    if warning:
        grid.warnings.insert(0, warning)
    return grid


def _records(name: str, content: str) -> Iterator[tuple[int, dict[str, object]]]:
    for line, value in json_values(name, content):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                cure = 'Write each as {"text": "...", "label": "..."}'
                raise BadFile(name, "a record is not an object", cure, line)
            yield line, record


def _cell(value: object) -> str:
    if value is None:
        return ""
    cell = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return UNSTORABLE.sub("\ufffd", cell)
