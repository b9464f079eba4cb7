"""Write an archive from one consistent view of the database."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection, select

from gazelens import __version__
from gazelens.disk import is_disk_full
from gazelens.errors import GazelensError
from gazelens.store.backup import archive, contents
from gazelens.store.backup.contents import TABLES, Query, of_corpora, of_jobs, stream
from gazelens.store.backup.files import kept_names
from gazelens.store.backup.new_file import new_private_file
from gazelens.store.backup.rows import to_line
from gazelens.store.corpora.corpus import corpus_row, corpus_rows
from gazelens.store.corpora.links import new_secret
from gazelens.store.database import Store
from gazelens.store.packing import ColumnValues
from gazelens.store.schema import CorpusRow, ImportRow, now
from gazelens.tables import AnyRow

Say = Callable[[str], None]


@dataclass
class Saved:
    """What a backup holds, and what it had to leave out."""

    rows: dict[str, int] = field(default_factory=dict)  # by table
    files: int = 0
    warnings: list[str] = field(default_factory=list)


class _OriginalDeleted(Exception):
    """A file of the snapshot was deleted before it could be copied."""


def back_up(
    store: Store,
    path: Path,
    names: Sequence[str] = (),
    models: bool = True,
    say: Say = lambda message: None,
) -> Saved:
    """Write a new archive of everything, or only of the corpora with these names.

    `models` includes the data folder's models in a backup of everything. `say` gets progress
    messages.
    """
    try:
        _require_free(path)
        with new_private_file(path, store.settings) as file:
            while (saved := _attempt(store, file, names, models, say)) is None:
                file.seek(0)
                file.truncate()
            _require_free(path)
    except OSError as error:
        if is_disk_full(error):
            raise GazelensError(
                f"Cannot write {path}: its disk is full. Make room, or choose another place."
            ) from None
        raise GazelensError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists and is "
            "yours to write to."
        ) from error
    return saved


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise GazelensError(f"{path} exists already. Choose another name, or delete it first.")


def _attempt(
    store: Store, file: IO[bytes], names: Sequence[str], models: bool, say: Say
) -> Saved | None:
    """None if an original was deleted meanwhile, so that the backup must start over."""
    saved = Saved()
    with store.read() as session, archive.writing(file) as output:
        connection = session.connection()
        corpora = [corpus_row(session, name) for name in names] or corpus_rows(session)
        # Files first: they are outside the snapshot, so the sooner the safer.
        say("Copying the original files")
        try:
            for row in stream(connection, of_corpora("imports", [corpus.id for corpus in corpora])):
                _add_originals(store, output, row, saved)
        except _OriginalDeleted:
            return None
        for name, rows in _tables(connection, corpora, everything=not names):
            say(f"Copying {name}")
            output.add_table(name, map(to_line, rows))
            saved.rows[name] = output.members[f"tables/{name}.jsonl"].rows or 0
        revision = MigrationContext.configure(connection).get_current_revision()
        session.close()  # models can take long, and an open snapshot holds up the database's upkeep
        if models and not names:
            say("Copying the models")
            _add_models(store.settings.models, output, saved)
        output.finish(
            archive.Manifest(
                format=archive.FORMAT,
                gazelens=__version__,
                revision=str(revision),
                created_at=now(),
                members=output.members,
            )
        )
    return saved


def _tables(
    connection: Connection, corpora: Sequence[CorpusRow], everything: bool
) -> Iterator[tuple[str, Iterator[ColumnValues]]]:
    corpus_ids = {corpus.id for corpus in corpora}
    job_ids = {
        job_id
        for job_id, its_corpora in contents.corpora_of_jobs(connection).items()
        if everything or (its_corpora and its_corpora <= corpus_ids)
    } - contents.part_ids(connection)

    def queries(name: str) -> Iterator[Query]:
        table = TABLES[name]
        if name in ("corpora", "annotations", *contents.DATA, *contents.METADATA):
            yield of_corpora(name, corpus_ids)
        if name in contents.IN_JOB:
            yield of_jobs(name, job_ids)
        if everything and name in (*contents.ACCOUNTS, "mappings"):
            query = select(table)
            yield query.where(table.c.kind == "token") if name == "credentials" else query
        elif name == "mappings":
            owners = {corpus.owner_id or "" for corpus in corpora}
            yield select(table).where(table.c.owner_id.in_(owners))

    def rows(name: str) -> Iterator[ColumnValues]:
        for query in queries(name):
            for row in stream(connection, query):
                if name == "jobs" and row["parent_id"] not in job_ids:
                    row["parent_id"] = None
                if name == "links" and not everything:
                    row["secret"] = new_secret()  # whoever is given a corpus gets no way in here
                yield row

    return ((name, rows(name)) for name in contents.ARCHIVED)


def _add_file(output: archive.NewArchive, name: str, path: Path, compress: bool) -> bool:
    """Returns False if the file is gone."""
    try:
        source = path.open("rb")
    except FileNotFoundError:
        return False
    except OSError as error:
        raise _unreadable(error) from error
    with source:
        output.add(name, iter(partial(source.read, archive.CHUNK_BYTES), b""), compress)
    return True


def _unreadable(error: OSError) -> GazelensError:
    return GazelensError(
        f"Cannot read {error.filename}: {error.strerror}. Run the backup as the user that runs "
        "Gazelens."
    )


def _add_originals(
    store: Store, output: archive.NewArchive, imported: AnyRow, saved: Saved
) -> None:
    for kept_as in kept_names(imported["files"]):
        path = store.settings.originals / imported["id"] / kept_as
        if _add_file(output, f"originals/{imported['id']}/{kept_as}", path, compress=True):
            saved.files += 1
            continue
        with store.read() as session:
            current = session.get(ImportRow, imported["id"])
            if current is None or kept_as not in kept_names(current.files):
                raise _OriginalDeleted
        saved.warnings.append(f"The original file {path} is gone. What it imported is backed up.")


def _add_models(folder: Path, output: archive.NewArchive, saved: Saved) -> None:
    def fail(error: OSError) -> None:
        raise _unreadable(error) from error

    def leave_out(path: Path, reason: str) -> None:
        saved.warnings.append(f"{str(path)!r} was left out: {reason}.")

    if not folder.is_dir():
        return
    for model in sorted(filter(Path.is_dir, folder.iterdir())):
        for inner, folders, files in os.walk(model, onerror=fail):
            for link in filter(Path.is_symlink, (Path(inner, name) for name in folders)):
                leave_out(link, "it is a link to a folder")
            for path in sorted(Path(inner, name) for name in files):
                parts = ("models", *path.relative_to(folder).parts)
                if not all(map(archive.is_portable, parts)):
                    leave_out(path, "not every system allows its name")
                # Weights hardly shrink.
                elif path.is_file() and _add_file(output, "/".join(parts), path, compress=False):
                    saved.files += 1
                else:
                    leave_out(path, "it is no file")
