"""What must be true of staged rows beyond their types, since anyone can write a checksum."""

import re
from dataclasses import fields
from graphlib import CycleError, TopologicalSorter
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import JSON, Column, ColumnElement, Connection, Table, func, select

from gazelens.catalogue.entries import About
from gazelens.store.accounts.access import Role
from gazelens.store.backup.archive import Damaged, is_portable
from gazelens.store.backup.contents import (
    ARCHIVED,
    IN_CORPUS,
    TABLES,
    corpora_of_jobs,
    parent_table,
    stream,
)
from gazelens.store.backup.files import kept_names
from gazelens.store.backup.staging import Staged
from gazelens.store.corpora.links import SECRET, LinkDesign
from gazelens.store.jobs.queue import ACTIVE
from gazelens.store.schema import Base
from gazelens.text.word_tables import WordTableKind

_CHOICES = {
    ("users", "role"): get_args(Role),
    ("credentials", "kind"): ("token",),
    ("word_tables", "kind"): get_args(WordTableKind),
    ("jobs", "status"): (*ACTIVE, "done", "failed", "cancelled"),
}


def check(staged: Staged) -> None:
    """Raise Damaged unless the staged rows and files are safe to add to an installation."""
    _check_values(staged.connection)
    _check_one_corpus_each(staged.connection)
    _check_abouts(staged.connection)
    _check_links(staged.connection)
    _check_originals(staged)
    _check_named_corpora(staged.connection)
    _check_order_of_jobs(staged.connection)


def _wrong(table: str, key: object, reason: str) -> Damaged:
    return Damaged(f"tables/{table}.jsonl, row {key!r}: {reason}")


def _forbid(connection: Connection, table: Table, where: ColumnElement[bool], reason: str) -> None:
    if row := connection.execute(select(*table.primary_key).where(where).limit(1)).first():
        raise _wrong(table.name, row[0], reason)


def _check_values(connection: Connection) -> None:
    models = {model.__tablename__: model for model in Base.__subclasses__()}
    for name in ARCHIVED:
        table, hints = TABLES[name], get_type_hints(models[name])
        if "id" in table.c:  # ids become parts of paths and addresses
            invalid = table.c.id.op("GLOB", is_comparison=True)("*[^0-9a-z_-]*") | (
                table.c.id == ""
            )
            _forbid(connection, table, invalid, "this is no id")
        for column in table.c:
            if isinstance(column.type, JSON):
                (value_type,) = get_args(hints[column.name])
                kinds = (value_type, *get_args(value_type)[:1])  # it may be list | None
                is_list = any(get_origin(kind) is list for kind in kinds)
                shape = "array" if is_list else "object"
                reason = f"{column.name!r} is no {shape}"
                _forbid(connection, table, func.json_type(column) != shape, reason)
            elif choices := _CHOICES.get((name, column.name)):
                reason = f"{column.name!r} is none of {', '.join(choices)}"
                _forbid(connection, table, column.not_in(choices), reason)


def _corpus_behind(column: Column[Any], value: ColumnElement[Any]) -> ColumnElement[Any]:
    """The id of the corpus that a foreign key's value leads to, in SQL."""
    if (parent := parent_table(column)).name == "corpora":
        return value
    alias, parent_key = parent.alias(), IN_CORPUS[parent.name]
    corpus = _corpus_behind(parent.c[parent_key], alias.c[parent_key])
    return select(corpus).where(alias.c.id == value).correlate_except(alias).scalar_subquery()


def _check_one_corpus_each(connection: Connection) -> None:
    """Corpora arrive or are skipped one by one, so no row may tie two together."""
    for name, parent_key in IN_CORPUS.items():
        table = TABLES[name]
        corpus_id = _corpus_behind(table.c[parent_key], table.c[parent_key])
        for column in table.c:
            if column.foreign_keys and column.name != parent_key:
                elsewhere = _corpus_behind(column, column) != corpus_id
                _forbid(connection, table, elsewhere, f"{column.name!r} is of another corpus")


def _check_abouts(connection: Connection) -> None:
    """The list of corpora shows these, so a wrong one would break it for everybody."""
    adapter, known = TypeAdapter(About), {field.name for field in fields(About)}
    for row in stream(connection, select(TABLES["corpora"])):
        try:
            url = adapter.validate_python(row["about"]).url
        except ValidationError:
            url = None
        if url is None or not {"language"} <= row["about"].keys() <= known:
            raise _wrong("corpora", row["id"], "'about' does not describe a corpus")
        if url and not url.startswith(("https://", "http://")):
            raise _wrong("corpora", row["id"], "its link is no web address")


def _check_links(connection: Connection) -> None:
    for row in stream(connection, select(TABLES["links"])):
        try:
            is_complete = LinkDesign.model_validate(row["design"]).model_dump() == row["design"]
        except ValidationError:
            is_complete = False
        if not is_complete or not re.fullmatch(SECRET, row["secret"]):
            raise _wrong("links", row["id"], "it does not describe a recording link")


def _check_originals(staged: Staged) -> None:
    """Downloads and deletions join `kept_as` to a path."""
    imports, listed = TABLES["imports"], set()
    for row in stream(staged.connection, select(imports.c.id, imports.c.files)):
        for file in row["files"]:
            if not isinstance(file, dict) or not isinstance(file.get("name"), str):
                raise _wrong("imports", row["id"], "one of its files has no name")
            if file.get("readers") and "kept_as" not in file:
                raise _wrong("imports", row["id"], f"{file['name']!r} is kept nowhere")
        for name in (row["id"], *kept_names(row["files"])):
            if not isinstance(name, str) or not is_portable(name):
                raise _wrong("imports", row["id"], f"{name!r} is not a safe name for a file")
        listed |= {(row["id"], name) for name in kept_names(row["files"])}
    for path in staged.folder.glob("originals/*/*"):
        if (path.parent.name, path.name) not in listed:
            raise Damaged(f"originals/{path.parent.name}/{path.name} belongs to no import")


def _check_named_corpora(connection: Connection) -> None:
    """A retry finds its corpus by name, so a job must name only corpora that it works on."""
    corpora_by_job = corpora_of_jobs(connection)
    names = {row["id"]: row["name"] for row in stream(connection, select(TABLES["corpora"]))}
    for table in (TABLES["jobs"], TABLES["results"]):
        for row in stream(connection, select(table.c.id, table.c.parameters)):
            input_names = [names[corpus_id] for corpus_id in corpora_by_job[row["id"]]]
            named = row["parameters"].get("corpus", input_names)
            for name in named if isinstance(named, list) else [named]:
                if input_names and name not in input_names:
                    problem = f"it names {name!r}, which is not its corpus"
                    raise _wrong(table.name, row["id"], problem)


def _check_order_of_jobs(connection: Connection) -> None:
    for name, columns in (("jobs", ("id", "parent_id")), ("prerequisites", ("job_id", "after_id"))):
        order: TopologicalSorter[str] = TopologicalSorter()
        for later, earlier in connection.execute(select(*TABLES[name].c[columns])):
            order.add(later, earlier)
        try:
            order.prepare()
        except CycleError as error:
            raise _wrong(name, error.args[1][0], "the job comes after itself") from error
