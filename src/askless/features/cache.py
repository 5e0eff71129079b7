"""Arrays that are slow to make, kept beside the job under a hash of all that they depend on."""

import sqlite3
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from xxhash import xxh3_64_digest

from askless.base.arrays import blocks

T = TypeVar("T")

KEYS_PER_QUERY = 900


class Cache:
    """An SQLite file. Each value has a checksum, so damage can only cost the time to redo it.

    Without a `path`, or if it cannot be written, a temporary file takes its place. With `most`,
    only so many of the latest values are kept.
    """

    def __init__(self, path: Path | None, most: int | None = None) -> None:
        self._path, self._most = path and path.absolute(), most
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._was_rebuilt = False

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values that are there and whole."""
        found = {}
        for block in blocks(len(keys), KEYS_PER_QUERY):
            some = keys[block]
            query = f"SELECT key, value, sum FROM arrays WHERE key IN ({','.join('?' * len(some))})"
            for key, value, checksum in self._run(lambda db: db.execute(query, some).fetchall()):  # noqa: B023
                if isinstance(value, bytes) and checksum == xxh3_64_digest(key + value):
                    found[key] = value
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, value, xxh3_64_digest(key + value)) for key, value in values.items()]
        self._run(lambda db: db.executemany("REPLACE INTO arrays VALUES (?,?,?)", rows))
        if self._most is not None:
            oldest = "DELETE FROM arrays WHERE rowid <= (SELECT max(rowid) FROM arrays) - ?"
            self._run(lambda db: db.execute(oldest, [self._most]))

    def close(self) -> None:
        """Lets go of the file beside the job, until it is next needed."""
        with self._lock:
            if self._path is not None:
                self._disconnect()

    def _run(self, statement: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            while True:
                try:
                    with self._connect() as db:
                        return statement(db)
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if self._path is None:
                        raise
                    self._disconnect()
                    is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                    if self._was_rebuilt or is_busy:
                        self._path = None
                    else:
                        self._was_rebuilt = True
                        with suppress(OSError):
                            self._path.unlink()

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = sqlite3.connect(self._path or "", check_same_thread=False)
            weakref.finalize(self, self._db.close).atexit = False
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute("CREATE TABLE IF NOT EXISTS arrays (key BLOB PRIMARY KEY, value, sum)")
        return self._db

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None
