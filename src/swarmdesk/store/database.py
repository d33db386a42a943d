"""Opening SQLite or PostgreSQL, and turning their failures into sentences."""

import os
import shutil
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    NullPool,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from swarmdesk.core.errors import StoreError, UsageError
from swarmdesk.store import full_text
from swarmdesk.store.migrations import latest_version, migrate, stored_version

DATABASE_FILE = "swarmdesk.db"
MOVED_FILE = "moved-to-postgresql"
IDLE_TRANSACTION_SECONDS = 15
"""PostgreSQL then ends a transaction, so that a frozen process cannot keep its locks."""
_BUSY_SECONDS = 30
_MOST_SPARE = 2
_LEAST_ROOM = 1 << 20
_LOG_KEPT_BYTES = 16 << 20


class Database:
    """A home's connections. Opening one migrates it, after a backup."""

    def __init__(self, home: Path, url: str | None = None) -> None:
        _prepare_home(home)
        self.embedded = not url
        self._home = home
        self._spare: list[Connection] = []
        self._is_closed = False
        self._prepared: dict[object, Executable] = {}
        self.engine = _postgres_engine(url) if url else _embedded_engine(home)
        self.name = _shown(self.engine.url) if url else str(home / DATABASE_FILE)
        # SQLite's own waiting for a writer sleeps and polls, which starves some of many threads.
        self._writing = threading.RLock() if self.embedded else nullcontext()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._connection() as connection:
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

    def prepared(self, build: Callable[["Database"], Executable]) -> Executable:
        """A statement that is built only once: building an upsert takes longer than running it."""
        if build not in self._prepared:
            self._prepared[build] = build(self)
        return self._prepared[build]

    def damage(self) -> str | None:
        """What a quick check finds wrong with an embedded database."""
        if not self.embedded:
            return None
        with self.read() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        return None if verdict == "ok" else str(verdict)

    def size(self) -> int:
        """The bytes that the records take on their disk."""
        if self.embedded:
            return sum(file.stat().st_size for file in self._home.glob(f"{DATABASE_FILE}*"))
        with self.read() as connection:
            return int(
                connection.scalar(select(func.pg_database_size(func.current_database()))) or 0
            )

    def check_room(self) -> None:
        """Refuse to begin something whose outcome there might be no room to record."""
        if not self._has_room():
            raise self._full()

    def take_turn(self, connection: Connection, key: str) -> None:
        """Hold off other transactions with this key until the write ends, as SQLite does anyway."""
        if not self.embedded:
            connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(key))))

    def erase_deleted(self) -> None:
        """Take what was deleted out of the write-ahead log, and give its space back to the disk."""
        if self.embedded:
            with self._writing, self.read() as connection:
                full_text.drop_deleted_words(connection)
                connection.commit()
                # As a script, since the driver would otherwise stop after the first page.
                driver: Any = connection.connection.driver_connection
                driver.executescript("PRAGMA incremental_vacuum")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                    raise StoreError(
                        f"It is deleted, but another program is reading {self.name}, so the text "
                        "stays in that file's log until the program ends."
                    )

    def close(self) -> None:
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._spare.pop().close()
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """With SQLite a few stay out of the pool, where taking one costs as much as a query."""
        try:
            connection = self._spare.pop()
        except IndexError:
            connection = self.engine.connect()
        try:
            yield connection
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        if self.embedded and not self._is_closed and len(self._spare) < _MOST_SPARE:
            self._spare.append(connection)
        else:
            connection.close()

    def _open(self) -> None:
        if not self.embedded:
            _create_if_missing(self.engine)
        with self.read() as connection:
            if (version := stored_version(connection, self.name)) == latest_version():
                return
            connection.rollback()
            if version:
                from swarmdesk.store.archive import keep_before_migration

                keep_before_migration(self.engine, self._home, version)
            if self.embedded:
                # So that deleting can shrink the file. A busy one works without it.
                with suppress(OperationalError):
                    if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
                        connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
                        connection.exec_driver_sql("VACUUM")
                use_write_ahead_log(connection)
            migrate(connection, self.name)

    def _has_room(self) -> bool:
        return shutil.disk_usage(self._home).free >= _LEAST_ROOM

    def _full(self) -> StoreError:
        return StoreError(
            f"The disk that holds {self._home} is full, so nothing more was done. "
            "Free some space, then try again: `swarmdesk resume THREAD` carries a run on."
        )

    def _explain(self, error: Exception) -> StoreError:
        cause = _cause(error)
        if self.embedded and ("malformed" in cause or "not a database" in cause):
            return StoreError(
                f"The database {self.name} is damaged ({cause}) and was left untouched. "
                "Move it away, then run `swarmdesk restore FILE` or start afresh."
            )
        if self.embedded and ("is full" in cause or "I/O" in cause) and not self._has_room():
            return self._full()
        step = "Check its disk's space and permissions" if self.embedded else "Check the server"
        return StoreError(f"The database {self.name} failed: {cause}. {step}, then try again.")


def _prepare_home(home: Path) -> None:
    try:
        if not home.parent.exists():  # The practice office's folder lies inside the real home.
            home.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        home.mkdir(exist_ok=True, mode=0o700)
        if not os.access(home, os.W_OK | os.X_OK):
            raise PermissionError(13, "Permission denied")
        found = home.stat()
        # A folder that others share, such as /tmp, is not ours to close. The files are private anyway.
        ours = hasattr(os, "geteuid") and found.st_uid == os.geteuid()
        shared = found.st_mode & stat.S_ISVTX or Path.home().resolve().is_relative_to(home)
        if found.st_mode & 0o077 and ours and not shared:
            home.chmod(found.st_mode & 0o700)
    except OSError as error:
        raise UsageError(
            f"Cannot keep state in {home} ({error.strerror}). "
            "Set SWARMDESK_HOME to a folder of your own that you can write to."
        ) from error


def _embedded_engine(home: Path) -> Engine:
    # Two live copies would each run the routines, and each accept the same approval.
    if (home / MOVED_FILE).exists():
        raise UsageError(
            f"The records of {home} were moved to PostgreSQL. Set SWARMDESK_DATABASE_URL to its "
            f"address, or delete {home / MOVED_FILE} to go back to the old copy."
        )
    return sqlite_engine(home / DATABASE_FILE)


def sqlite_engine(path: Path) -> Engine:
    """An engine for a file that only its owner can read."""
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
    def keep_nothing_deleted(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute(f"PRAGMA journal_size_limit={_LOG_KEPT_BYTES}")

    return engine


def use_write_ahead_log(connection: Connection) -> None:
    """Let readers and a writer work at once."""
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
    engine = create_engine(
        parsed.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=-1,  # A run reads while it writes, so a full pool would deadlock.
        connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
    )

    @event.listens_for(engine, "connect")
    def limit_idle_transactions(connection: Any, _record: object) -> None:
        connection.execute(
            f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"
        )
        connection.commit()

    return engine


def _create_if_missing(engine: Engine) -> None:
    """Make the database if the server lacks it. If that fails, the next connection says so."""
    name = engine.url.database
    try:
        engine.connect().close()
    except SQLAlchemyError as error:
        if not name or f'database "{name}" does not exist' not in str(error):
            raise _unreachable(engine, error) from error
        server = create_engine(
            engine.url.set(database="postgres"),
            isolation_level="AUTOCOMMIT",
            poolclass=NullPool,
            connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
        )
        with suppress(SQLAlchemyError), server.connect() as connection:
            quoted = server.dialect.identifier_preparer.quote_identifier(name)
            connection.exec_driver_sql(f"CREATE DATABASE {quoted}")


def _unreachable(engine: Engine, error: Exception) -> StoreError:
    return StoreError(
        f"Cannot open {_shown(engine.url)}: {_cause(error)}. "
        "Check the server and SWARMDESK_DATABASE_URL, then try again."
    )


def _shown(url: URL) -> str:
    # A password can also be given in the query.
    return url.set(drivername="postgresql", query={}).render_as_string()


def _cause(error: Exception) -> str:
    return (str(getattr(error, "orig", None) or error).splitlines() or ["no reason"])[0]
