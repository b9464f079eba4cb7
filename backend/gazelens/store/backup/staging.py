"""Unpack an archive into a database and a folder of its own.

The database is built at the archive's revision and then migrated like any other, so an old archive
needs no code here. Its tables come from our migrations; the archive gives values only.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, URL, Connection, MetaData, Table, create_engine
from sqlalchemy.exc import IntegrityError, StatementError

from gazelens.scratch import scratch_folder
from gazelens.settings import Settings
from gazelens.store.backup.archive import Damaged, Newer, OpenArchive, Refused
from gazelens.store.backup.rows import insert_all, line_parser
from gazelens.store.database import migration_config
from gazelens.store.packing import ColumnValues


@dataclass(frozen=True)
class Staged:
    """An unpacked archive. Foreign keys are not enforced here, so that ids can change."""

    connection: Connection
    folder: Path  # laid out like a data folder


@contextmanager
def stage(archive: OpenArchive, settings: Settings, say: Callable[[str], None]) -> Iterator[Staged]:
    """Unpack and migrate an archive, until the block ends. That happens in the data folder: it is
    as private as the data, and files need only be renamed."""
    manifest, scripts = archive.manifest, ScriptDirectory.from_config(migration_config())
    if manifest.revision not in {script.revision for script in scripts.walk_revisions()}:
        raise Newer(manifest.gazelens)
    home = settings.home
    needed = sum(member.size for member in manifest.members.values())
    if needed > (free := shutil.disk_usage(home).free):
        raise Refused(
            f"it unpacks to {needed // 10**6:,} MB, and {home} has {free // 10**6:,} MB free. "
            "Make room."
        )
    settings.transfers.mkdir(exist_ok=True)
    with scratch_folder(settings.transfers) as folder:
        url = URL.create("sqlite", database=str(folder / "staged.db"))
        engine = create_engine(url, hide_parameters=True)
        try:
            with engine.connect() as connection:
                for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -65536"):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")
                _migrate(connection, manifest.revision)
                _unpack(archive, connection, folder, say)
                _check_references(connection)
                try:
                    _migrate(connection, "head")
                except (StatementError, ValueError) as error:
                    reason = getattr(error, "orig", error)
                    raise Damaged(f"its tables cannot be brought up to date ({reason})") from error
                yield Staged(connection, folder)
        finally:
            engine.dispose()


def _migrate(connection: Connection, revision: str) -> None:
    """With foreign keys on, as migrations expect. They can only be set between transactions."""
    connection.commit()
    connection.exec_driver_sql("PRAGMA foreign_keys = ON")
    config = migration_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
    connection.commit()
    connection.exec_driver_sql("PRAGMA foreign_keys = OFF")


def _unpack(
    archive: OpenArchive, connection: Connection, folder: Path, say: Callable[[str], None]
) -> None:
    schema = MetaData()
    schema.reflect(connection, resolve_fks=False, only=lambda name, _: name != "alembic_version")
    for table in schema.tables.values():
        for column in table.c:
            if isinstance(column.type, JSON):  # reflection cannot know that None means no value
                column.type = JSON(none_as_null=True)
    tables = {f"tables/{name}.jsonl": table for name, table in schema.tables.items()}
    for name in archive.manifest.members:
        say(f"Reading {name}")
        top, *subpath = name.split("/")
        if name in tables:
            _load(archive, name, connection, tables[name])
        elif (top == "originals" and len(subpath) == 2) or (top == "models" and len(subpath) >= 2):
            path = folder.joinpath(top, *subpath)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.writelines(archive.chunks(name))
            except (FileExistsError, NotADirectoryError) as error:
                raise Damaged(f"the name {name} clashes with that of another file") from error
        else:
            raise Damaged(f"{name} is no part of a backup")


def _load(archive: OpenArchive, name: str, connection: Connection, table: Table) -> None:
    parse = line_parser(table)

    def rows() -> Iterator[ColumnValues]:
        for number, line in enumerate(archive.chunks(name, lines=True), 1):
            try:
                yield parse(line)
            except ValueError as error:
                raise Damaged(f"{name}, line {number:,}: {error}") from error

    try:
        loaded = insert_all(connection, table, rows())
    except IntegrityError as error:
        raise Damaged(f"{name} holds a row twice ({error.orig})") from error
    if loaded != archive.manifest.members[name].rows:
        raise Damaged(f"{name} does not have the number of rows that the manifest gives")


def _check_references(connection: Connection) -> None:
    if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        table, line, parent, _ = broken  # rows were numbered as they came
        raise Damaged(
            f"tables/{table}.jsonl, line {line:,}: it refers to a row of {parent} that the backup "
            "does not hold"
        )
