"""The job file: an append-only SQLite table of records."""

import io
import json
import os
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, get_args

import numpy as np

from askless.errors import JobFileError
from askless.schema.records import Record

APPLICATION_ID = int.from_bytes(b"askl")
# Step n takes a file from format n - 1 to format n. A released step never changes.
STEPS = [
    """
    CREATE TABLE journal (
        number INTEGER PRIMARY KEY,
        time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
        kind TEXT NOT NULL,
        fields TEXT NOT NULL,
        arrays BLOB
    );
    CREATE TRIGGER no_update BEFORE UPDATE ON journal
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON journal
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    """,
    "",  # new kinds of record and new fields, which format 1's readers must not meet
    "",  # likewise for format 2's: the task, repeats, helpers, changes of class and measurements
    "",  # and for format 3's: restarts of an audit, and changes of a person's name
]
KINDS = {kind.__name__: kind for kind in get_args(Record)}


class Journal:
    """With `path=None` the journal lives in memory. The file is made by the first `append`."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        self._length = self._format = 0
        self._closed = False

    def __len__(self) -> int:
        return self._length

    def read(self, only: type | None = None) -> list[Record]:
        """With `only`, just the records of that kind."""
        if self.path is None or not self.path.exists():
            return []
        with self._failing("opened") as db:
            query = "SELECT kind, fields, arrays FROM journal ORDER BY number"
            rows = db.execute(query).fetchall() if self._format else []
        self._length = len(rows)
        try:
            return [decode(*row) for row in rows if only is None or row[0] == only.__name__]
        except (KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise JobFileError(f"{self.path} is damaged ({error}). Restore a copy.") from error

    def append(self, records: Sequence[Record]) -> None:
        """Writes all of the records or none. They are on disk when this returns."""
        rows = [(n, *encode(r)) for n, r in enumerate(records, start=self._length + 1)]
        with self._failing("written") as db, db:
            self._migrate(db)
            db.executemany(
                "INSERT INTO journal(number, kind, fields, arrays) VALUES (?,?,?,?)", rows
            )
        self._length, self._format = self._length + len(rows), len(STEPS)

    def check_writable(self) -> None:
        if self.path and not self.path.exists() and not os.access(self.path.parent, os.W_OK):
            raise JobFileError(
                f"The job file {self.path} cannot be made. Name one in a folder that exists and "
                "that you can write."
            )

    def is_behind(self) -> bool:
        """Whether someone else has written since this journal was read."""
        with self._failing("read") as db:
            query = "SELECT max(number) FROM journal"
            return bool(self._format and db.execute(query).fetchone()[0] > self._length)

    def copy_to(self, path: Path) -> None:
        with self._failing("copied") as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def close(self) -> None:
        self._closed = True
        if self._db is not None:
            self._db.close()

    @contextmanager
    def _failing(self, verb: str) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise JobFileError("This job is closed. Open it again to go on.")
        try:
            self._db = self._db or self._connect()
            yield self._db
        except sqlite3.IntegrityError as error:  # someone else has taken the next number
            raise JobFileError(
                f"{self.path} has been written by another process or Job since this one opened it. "
                "Its answers are safe; open it again, in one place."
            ) from error
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT:
                raise JobFileError(
                    f"{self.path} is damaged or cut short. Restore a whole copy."
                ) from error
            raise JobFileError(
                f"The job file {self.path} cannot be {verb}: {error}. Check that its folder "
                "exists, can be written and has room, or name another job file."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        # A rollback journal keeps a job in one file that can be copied; WAL would not.
        db = sqlite3.connect(self.path or ":memory:", timeout=30, check_same_thread=False)
        try:
            self._format = self._check(db)
        except BaseException:
            db.close()
            raise
        return db

    def _check(self, db: sqlite3.Connection) -> int:
        """The file's format; 0 if it is still empty."""
        owner, found, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and (owner or found or tables):
            raise self._foreign()
        if found > len(STEPS):
            raise JobFileError(
                f"{self.path} has format {found}, written by a newer askless; this one reads up to "
                f"format {len(STEPS)}. Upgrade askless."
            )
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("PRAGMA fullfsync = ON")  # macOS needs it to reach the disk
        return int(found)

    def _migrate(self, db: sqlite3.Connection) -> None:
        """Joins the transaction of the first write, so a file that is only read stays as it is."""
        if self._format < len(STEPS):
            db.executescript(
                f"BEGIN IMMEDIATE; {';'.join(STEPS[self._check(db) :])};"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(STEPS)};"
            )

    def _foreign(self) -> JobFileError:
        return JobFileError(f"{self.path} is not an askless job file. It was left as it is.")


def encode(record: Record) -> tuple[str, str, bytes | None]:
    arrays: dict[str, Any] = {k: v for k, v in vars(record).items() if isinstance(v, np.ndarray)}
    fields = {name: value for name, value in vars(record).items() if name not in arrays}
    buffer = io.BytesIO()
    if arrays:
        np.savez(buffer, **arrays)
    return type(record).__name__, json.dumps(fields, default=str), buffer.getvalue() or None


def decode(kind: str, fields: str, blob: bytes | None) -> Record:
    arrays = dict(np.load(io.BytesIO(blob), allow_pickle=False)) if blob else {}
    record: Record = KINDS[kind](**json.loads(fields), **arrays)
    return record


def began(path: Path) -> str:
    """When the job's first record was written. A copy of the file, or a move, keeps it."""
    with closing(sqlite3.connect(path, timeout=30)) as db:
        return str(db.execute("SELECT time FROM journal WHERE number = 1").fetchone()[0])
