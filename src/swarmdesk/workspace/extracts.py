"""The text of documents, kept between searches for as long as a file is unchanged."""

import json
import os
import sqlite3
import time
from functools import cached_property
from importlib import metadata
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.formats import programs
from swarmdesk.formats.files import FileError
from swarmdesk.formats.passages import Contents, Passage, passages
from swarmdesk.workspace import disk

FILE_NAME = "extracts.db"
"""Its ending puts it among the files that no tool may read. It can be deleted at any time."""
_PASSING_FAILURES = ("stopped", "changed")


class Extracts:
    """The kept texts, for the length of one call."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.seconds_spent = 0.0
        """On reading documents that were not kept."""

    def kept(self, path: Path) -> Contents | None:
        query = "SELECT contents FROM extracts WHERE path = ? AND stamp = ?"
        row = self._database.execute(
            query, (os.fsencode(path), self._stamp(path.lstat()))
        ).fetchone()
        if row is None:
            return None
        fields, name = json.loads(row[0]), str(path)
        fields["passages"] = [Passage(name, *each) for each in fields["passages"]]
        return Contents(**fields)

    def read(self, path: Path) -> Contents:
        """Read a document and keep its text. One that cannot be read has that as its only gap."""
        began = time.monotonic()
        with disk.open_file(path) as file:
            stamp = self._stamp(os.fstat(file.fileno()))
            try:
                contents = passages(path, file, self._call.stopped)
            except FileError as error:
                if error.error_type in _PASSING_FAILURES:
                    raise
                contents = Contents(gaps=[str(error)])
        fields = vars(contents) | {"passages": [each[1:] for each in contents.passages]}
        row = (os.fsencode(path), stamp, json.dumps(fields))
        self._database.execute("INSERT OR REPLACE INTO extracts VALUES (?, ?, ?)", row)
        self.seconds_spent += time.monotonic() - began
        return contents

    def close(self) -> None:
        """Forget the text of files that are gone."""
        if "_database" in vars(self):
            known = self._database.execute("SELECT path FROM extracts").fetchall()
            gone = [row for row in known if not os.path.exists(row[0])]
            self._database.executemany("DELETE FROM extracts WHERE path = ?", gone)
            self._database.close()

    def _stamp(self, status: os.stat_result) -> str:
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {self._readers}"

    @cached_property
    def _readers(self) -> str:
        return f"{metadata.version('swarmdesk')} {programs.find('soffice')} {programs.find('tesseract')}"

    @cached_property
    def _database(self) -> sqlite3.Connection:
        path = self._call.settings.state_folder / FILE_NAME
        try:
            return _connected(path)
        except sqlite3.DatabaseError:
            path.unlink(missing_ok=True)
            return _connected(path)


def _connected(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    database.executescript(
        "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
        "CREATE TABLE IF NOT EXISTS extracts (path BLOB PRIMARY KEY, stamp TEXT, contents TEXT)"
    )
    return database
