"""Connect to SQLite or PostgreSQL, and set each up to behave like the other."""

import json
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError

from gazelens.disk import has_free_space
from gazelens.errors import DatabaseDown, DiskFull, GazelensError
from gazelens.settings import Settings
from gazelens.store.packing import plain

STREAMED = {"yield_per": 2000}  # execution options, for more rows than memory should hold
_BUSY_SECONDS = 60
# Connection lost, deadlock, out of resources, shutting down: a later try may succeed.
_TRANSIENT_STATES = ("08", "40", "53", "57", "25P03")
_POSTGRESQL_DEFAULTS = {
    "application_name": "gazelens",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    # Notice within a minute that the server's machine is gone.
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}


def open_engine(settings: Settings) -> Engine:
    """The engine for the configured URL, or else for the SQLite file in the data folder."""
    url = URL.create("sqlite", database=str(settings.home / "gazelens.db"))
    if settings.database_url:
        try:
            url = make_url(settings.database_url)
        except (ArgumentError, ValueError):
            url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgresql(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite(url)
    raise GazelensError(
        "GAZELENS_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME or name an "
        "SQLite file, as sqlite:///gazelens.db does. Unset it to use the one in the data folder."
    )


def describe(engine: Engine) -> str:
    """Where the database is, without its password."""
    url = engine.url
    if engine.dialect.name == "sqlite":
        return str(url.database)
    return f"{url.database} on {url.host or 'this machine'}:{url.port or 5432}"


def _to_json(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:  # PostgreSQL refuses NaN
        return json.dumps(plain(value))


def _postgresql(url: URL) -> Engine:
    query = {**_POSTGRESQL_DEFAULTS, **url.query}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query=query),
        json_serializer=_to_json,
        hide_parameters=True,  # they would put gaze and texts into the log
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=32,
    )
    event.listen(engine, "connect", _configure_postgresql)
    event.listen(engine, "handle_error", _explain_postgresql)
    return engine


def _configure_postgresql(connection: Any, record: Any) -> None:
    # The server too must notice a dead machine, or that machine's locks stay for hours.
    connection.execute(
        "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 10; "
        "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 60000"
    )
    connection.commit()


def _explain_postgresql(context: ExceptionContext) -> None:
    import psycopg

    error = context.original_exception
    if context.is_pre_ping or not isinstance(error, psycopg.Error):
        return
    if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        raise GazelensError(
            f"The database cannot hold one of these values: {str(error).splitlines()[0]}. Shorten "
            "or correct it; nothing was stored."
        ) from error
    if isinstance(error, psycopg.errors.DiskFull):
        raise DiskFull("PostgreSQL's disk is full") from error
    unexplained = error.sqlstate is None and isinstance(error, psycopg.OperationalError)
    if context.is_disconnect or unexplained or (error.sqlstate or "").startswith(_TRANSIENT_STATES):
        raise DatabaseDown(str(error).splitlines()[0]) from error


def _sqlite(url: URL) -> Engine:
    engine = create_engine(
        url,
        json_serializer=_to_json,
        hide_parameters=True,
        connect_args={"timeout": _BUSY_SECONDS},
        max_overflow=-1,
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    event.listen(engine, "handle_error", _explain_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, record: Any) -> None:
    connection.isolation_level = None  # transactions start in _begin_sqlite
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # gaze is personal data
    # Two processes that create the file at once can collide here without waiting.
    for tries_left in reversed(range(50)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not tries_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.1)


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and later writes fails at once if another process wrote between.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def _explain_sqlite(context: ExceptionContext) -> None:
    error = context.original_exception
    code = getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_BUSY:
        raise DatabaseDown("another process has been writing for over a minute") from error
    # Without space for its shared memory file, SQLite reports only an I/O error.
    is_io_error = code & 0xFF in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    if code == sqlite3.SQLITE_FULL or (
        is_io_error and context.engine and not has_free_space(Path(describe(context.engine)).parent)
    ):
        raise DiskFull("The disk of the database is full") from error


def empty_write_ahead_log(engine: Engine, wait_seconds: float) -> None:
    """SQLite zeroes deleted rows, but its log keeps them, and what a killed process had written.

    It cannot be emptied while another connection reads or writes; the next call then does it.
    """
    if engine.dialect.name != "sqlite":
        return
    with (
        suppress(DatabaseDown, DBAPIError, sqlite3.OperationalError),
        engine.connect() as connection,
    ):
        cursor = connection.connection.cursor()
        try:
            cursor.execute(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
            cursor.close()
