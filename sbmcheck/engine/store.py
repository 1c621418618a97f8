"""The SQLite file of a run's trials. It holds only numbers and JSON: no code and no verdicts."""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sbmcheck.engine.batch import Outcomes
from sbmcheck.errors import InputError
from sbmcheck.user_code import match_fingerprints

STORE_FILE = "trials.sqlite"
APPLICATION_ID = 0x53424D43  # "SBMC"
FORMAT = 1
# The most finished work that SIGKILL can lose. Each commit waits for the disk.
COMMIT_SECONDS = 1.0

SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE outcomes (
        key TEXT NOT NULL, first INTEGER NOT NULL, count INTEGER NOT NULL, records BLOB NOT NULL,
        notes TEXT NOT NULL, failure TEXT, checksum INTEGER NOT NULL, PRIMARY KEY (key, first))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Store:
    """Metadata by name, and chunks of outcomes by measurement key."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection, self.name = connection, name
        self._last_commit_time = time.monotonic()
        self.is_new = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()

    def get_metadata(self, name: str, default: Any = None) -> Any:
        row = self._connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_metadata(self, name: str, value: Any) -> None:
        self._connection.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def set_or_verify_metadata(self, metadata: Mapping[str, Any]) -> None:
        """Store each value, and raise InputError if it conflicts with the stored one.

        A dictionary is compared as code fingerprints, which migrates those of an earlier format.
        """
        for name, value in metadata.items():
            stored = self.get_metadata(name, value)
            if not (match_fingerprints(stored, value) if type(value) is dict else stored == value):
                raise InputError(
                    f"cannot resume: {name} {_describe_change(stored, value)}. Use a new --out."
                )
            self.set_metadata(name, value)

    def add_outcomes(self, key: str, outcomes: Outcomes) -> None:
        records = outcomes.records.astype("<f8").tobytes()
        row = (key, outcomes.start, len(outcomes.records), records, json.dumps(outcomes.metadata))
        self._connection.execute(
            "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*row, outcomes.failure, _compute_checksum(*row)),
        )

    def list_keys(self) -> list[str]:
        """Return the keys of the measurements that have trials, those with the most first."""
        query = "SELECT key FROM outcomes GROUP BY key HAVING SUM(count) ORDER BY -SUM(count), key"
        return [key for (key,) in self._connection.execute(query)]

    def iter_chunks(self, key: str) -> Iterator[Outcomes]:
        """Yield a measurement's stored chunks in index order. There may be gaps between them."""
        query = "SELECT first, count, records, notes, failure FROM outcomes WHERE key = ?"
        for start, count, blob, metadata, failure in self._connection.execute(
            f"{query} ORDER BY first", [key]
        ):
            records = np.frombuffer(blob, "<f8").reshape(count, -1 if count else 0)
            yield Outcomes(start, records, json.loads(metadata), failure)

    def iter_contiguous_chunks(self, key: str) -> Iterator[Outcomes]:
        """Yield the chunks from trial 0 up to the first gap or failure."""
        stop = 0
        for chunk in self.iter_chunks(key):
            if chunk.start != stop:
                return
            yield chunk
            if chunk.failure is not None:
                return
            stop = chunk.stop

    def read_outcomes(self, key: str) -> Outcomes:
        """Return the concatenation of the contiguous chunks."""
        chunks = list(self.iter_contiguous_chunks(key))
        if not chunks:
            return Outcomes()
        metadata = {name: value for chunk in chunks[::-1] for name, value in chunk.metadata.items()}
        records = np.concatenate(
            [chunk.records for chunk in chunks if len(chunk.records)] or [np.empty((0, 0))]
        )
        return Outcomes(0, records, metadata, chunks[-1].failure)

    def discard_outcomes(self, key: str) -> None:
        self._connection.execute("DELETE FROM outcomes WHERE key = ?", [key])

    def rename_outcomes(self, old_key: str, new_key: str) -> None:
        for chunk in list(self.iter_chunks(old_key)):
            self.add_outcomes(new_key, chunk)
        self.discard_outcomes(old_key)

    def clear_failures(self) -> None:
        """Make failed trials run again, since a crash or a timeout may not recur."""
        self._connection.execute("DELETE FROM outcomes WHERE count = 0")
        self._connection.execute("UPDATE outcomes SET failure = NULL WHERE failure IS NOT NULL")

    def commit(self, *, if_due: bool = False) -> None:
        if not if_due or time.monotonic() - self._last_commit_time >= COMMIT_SECONDS:
            self._connection.commit()
            self._last_commit_time = time.monotonic()

    def verify_integrity(self) -> None:
        """Raise an error unless this is an undamaged store of the supported format."""
        (application_id,) = self._connection.execute("PRAGMA application_id").fetchone()
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if application_id != APPLICATION_ID:
            raise InputError(f"{self.name} is not a trial store of sbmcheck. It is left untouched.")
        if version != FORMAT:
            raise InputError(
                f"{self.name} has format {version}, and this sbmcheck reads format {FORMAT}. "
                "It is left untouched: upgrade sbmcheck."
            )
        (integrity,) = self._connection.execute("PRAGMA integrity_check(1)").fetchone()
        if integrity != "ok":
            raise sqlite3.DatabaseError(" ".join(integrity.split()))
        for name, is_valid in self._connection.execute("SELECT name, json_valid(value) FROM facts"):
            if not is_valid:
                raise sqlite3.DatabaseError(f"the metadata {name!r} is unreadable")
        rows = self._connection.execute(
            "SELECT key, first, count, records, notes, checksum FROM outcomes"
        )
        if any(_compute_checksum(*row) != checksum for *row, checksum in rows):
            raise sqlite3.DatabaseError("some trials do not match their checksum")


@contextmanager
def open_store(file: Path | None, *, is_writer: bool = True) -> Iterator[Store]:
    """Open or create the store `file`, or a temporary one for None. A writer locks it."""
    name = str(file or "the temporary store")
    if file and not is_writer and not file.exists():
        raise InputError(f"{name} does not exist.")
    try:
        # A path, since SQLite rejects the URI of a Windows UNC path. Even a reader needs write
        # access, to roll back the journal that a killed run left.
        with closing(sqlite3.connect(file.absolute() if file else "", timeout=0.2)) as connection:
            if is_writer:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                connection.execute("BEGIN EXCLUSIVE")
            store = Store(connection, name)
            if store.is_new and is_writer:
                for statement in SCHEMA:
                    connection.execute(statement)
            else:
                store.verify_integrity()
            yield store
    except sqlite3.DatabaseError as error:
        raise InputError(f"{name} {_describe_database_error(error)}") from error


def _describe_database_error(error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY"):
        return "is in use by another run. Wait for that run, or use another --out."
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
        return f"cannot be written: {error}. Saved trials are safe: free space, then use --resume."
    return f"is damaged: {error}. It is left untouched."


def _compute_checksum(key: str, start: int, count: int, records: bytes, metadata: str) -> int:
    return zlib.crc32(records, zlib.crc32(f"{key}{start}/{count}{metadata}".encode()))


def _describe_change(stored: Any, current: Any) -> str:
    if isinstance(stored, dict) and isinstance(current, dict):
        names = [name for name in stored | current if stored.get(name) != current.get(name)]
        return f"has changed ({', '.join(names)})"
    return f"was {'the default' if stored is None else stored} and is now {current}"
