"""A transformer's features on disk, so that it reads no text twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import locked

TextOrPair = str | tuple[str, str]

# The column `seal` holds a checksum of the rest of its row.
_CREATE = "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, numbers BLOB, seal BLOB)"
_SELECT = "SELECT CAST(numbers AS BLOB), CAST(seal AS BLOB) FROM features WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO features VALUES (?, ?, ?)"
# SQLite's words for a file that is sound, but cannot be written just now.
_NOT_WRITABLE = (
    "attempt to write a readonly database",
    "database is locked",
    "database or disk is full",
    "disk I/O error",
    "unable to open database file",
)

_warned_about: set[Path] = set()


class FeatureCache:
    """One SQLite file of float32 rows. It holds hashes of the texts, never the texts themselves.

    The cache only saves time, so a fault in it never stops the work.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, texts: Iterable[TextOrPair]) -> dict[TextOrPair, np.ndarray]:
        """Return the rows of those texts that are there and undamaged. This writes nothing."""
        found = {}
        read_only = f"{self.path.absolute().as_uri()}?mode=ro"
        with (
            suppress(sqlite3.Error, UnicodeDecodeError),
            closing(sqlite3.connect(read_only, uri=True)) as database,
        ):
            for text in texts:
                key = _key(text)
                for numbers, checksum in database.execute(_SELECT, [key]):
                    if numbers and checksum == _checksum(key, numbers):
                        found[text] = np.frombuffer(numbers, "<f4")
        return found

    def write(self, rows: Mapping[TextOrPair, np.ndarray]) -> None:
        """Add these rows, or warn once that they cannot be kept. A damaged file is begun anew."""
        try:
            # The lock keeps other writers away while a damaged file is replaced.
            with locked(self.path.with_suffix(".lock")):
                try:
                    self._insert(rows)
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if str(error) in _NOT_WRITABLE:
                        raise
                    self.path.unlink()
                    log.warning(f"{self.path}: the cache is damaged, and will be filled again")
                    self._insert(rows)
        except (InputError, OSError, sqlite3.Error) as error:
            if self.path not in _warned_about:
                _warned_about.add(self.path)
                log.warning(
                    f"New features are not kept, as {self.path} cannot be written "
                    f"({error.__cause__ or error}). FRAMING_ARCT_CACHE names another cache folder."
                )

    def _insert(self, rows: Mapping[TextOrPair, np.ndarray]) -> None:
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(_CREATE)
            for text, row in rows.items():
                key, numbers = _key(text), row.astype("<f4").tobytes()
                database.execute(_INSERT, (key, numbers, _checksum(key, numbers)))


def _key(text: TextOrPair) -> bytes:
    return hashlib.sha256(json.dumps(text).encode()).digest()


def _checksum(key: bytes, numbers: bytes) -> bytes:
    return hashlib.sha256(key + numbers).digest()[:8]
