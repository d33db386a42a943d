"""Opening SQLite or PostgreSQL, and turning their failures into sentences."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from swarmdesk.core.errors import StoreError, UsageError
from swarmdesk.store.migrations import latest_version, migrate, stored_version

DATABASE_FILE = "swarmdesk.db"
_BUSY_SECONDS = 30


class Database:
    def __init__(self, home: Path, url: str | None = None) -> None:
        _prepare_home(home)
        self.embedded = not url
        self.engine = _postgres_engine(url) if url else _sqlite_engine(home / DATABASE_FILE)
        self.name = self.engine.url.render_as_string() if url else str(home / DATABASE_FILE)
        # SQLite's own waiting for a writer sleeps and polls, which starves some of many threads.
        self._writing = threading.RLock() if self.embedded else nullcontext()
        with self.read() as connection:
            if stored_version(connection, self.name) < latest_version():
                connection.rollback()
                if self.embedded:
                    _use_write_ahead_log(connection)
                migrate(connection, self.name)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, sqlite3.Error) as error:
            raise self._explain(error) from error

    @contextmanager
    def write(self, *, durable: bool = False) -> Iterator[Connection]:
        """One transaction. Every commit survives a crash; a `durable` one also a power cut."""
        with self._writing, self.read() as connection:
            level = "FULL" if durable else "NORMAL"
            if self.embedded and connection.info.get("synchronous") != level:
                connection.exec_driver_sql(f"PRAGMA synchronous={level}")
                connection.info["synchronous"] = level
            yield connection
            connection.commit()

    def upsert(self, table: Table) -> Any:
        """An insert with `on_conflict_do_update`, which each dialect defines for itself."""
        if self.embedded:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def close(self) -> None:
        self.engine.dispose()

    def _explain(self, error: Exception) -> StoreError:
        cause = (str(getattr(error, "orig", None) or error).splitlines() or ["no reason"])[0]
        if "malformed" in cause or "not a database" in cause:
            return StoreError(
                f"The database {self.name} is damaged ({cause}) and was left untouched. "
                "Restore it from a backup, or move it away to start afresh."
            )
        step = "Check its disk's space and permissions" if self.embedded else "Check the server"
        return StoreError(f"The database {self.name} failed: {cause}. {step}, then try again.")


def _prepare_home(home: Path) -> None:
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not os.access(home, os.W_OK | os.X_OK):
            raise PermissionError(13, "Permission denied")
        if home.stat().st_mode & 0o077 and home != Path.home().resolve():
            home.chmod(home.stat().st_mode & 0o700)
    except OSError as error:
        raise UsageError(
            f"Cannot keep state in {home} ({error.strerror}). "
            "Set SWARMDESK_HOME to a folder of your own that you can write to."
        ) from error


def _sqlite_engine(path: Path) -> Engine:
    # Closing any descriptor of an open database would drop this process's locks on it.
    if not path.exists():
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            pass
        except OSError as error:
            raise UsageError(
                f"Cannot create {path} ({error.strerror}). Set SWARMDESK_HOME to a writable folder."
            ) from error
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def erase_deleted_text(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA secure_delete=ON")

    return engine


def _use_write_ahead_log(connection: Connection) -> None:
    # This pragma ignores the busy timeout when several processes create the database at once.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        except OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return


def _postgres_engine(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or not parsed.drivername.startswith("postgres"):
        raise UsageError(
            "SWARMDESK_DATABASE_URL is not a PostgreSQL address. "
            "Write it as postgresql://user:password@host:5432/name, or unset it."
        )
    return create_engine(
        parsed.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        connect_args={"connect_timeout": 10},
    )
