"""A transformer's features on disk, so that it reads no text twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from experiment_kit.errors import log

TextOrPair = str | tuple[str, str]

# The column `seal` holds a checksum of the rest of its row.
_CREATE = "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, numbers BLOB, seal BLOB)"
_SELECT = "SELECT CAST(numbers AS BLOB), CAST(seal AS BLOB) FROM features WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO features VALUES (?, ?, ?)"

_warn_once = cache(log.warning)


class FeatureCache:
    """One SQLite file of float32 rows. It holds hashes of the texts, never the texts themselves.

    The cache only saves time, so a fault in it never stops the work.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, texts: Iterable[TextOrPair]) -> dict[TextOrPair, np.ndarray]:
        """Return the rows of those texts that are there and undamaged."""
        found = {}
        with suppress(OSError, sqlite3.Error), self._opened("ro") as database:
            for text in texts:
                key = _key(text)
                for numbers, checksum in database.execute(_SELECT, [key]):
                    if numbers and checksum == _checksum(key, numbers):
                        found[text] = np.frombuffer(numbers, "<f4")
        return found

    def write(self, rows: Mapping[TextOrPair, np.ndarray]) -> None:
        """Add these rows, or warn once that they cannot be kept."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._opened("rwc") as database, database:
                database.execute(_CREATE)
                for text, row in rows.items():
                    key, numbers = _key(text), row.astype("<f4").tobytes()
                    database.execute(_INSERT, (key, numbers, _checksum(key, numbers)))
        except (OSError, sqlite3.Error) as error:
            _warn_once(
                f"New features are not kept, as {self.path} cannot be written ({error}). "
                "FRAMING_ARCT_CACHE names another cache folder."
            )

    @contextmanager
    def _opened(self, mode: str) -> Iterator[sqlite3.Connection]:
        """A damaged file is deleted. One that is only busy, full or protected is left alone."""
        try:
            address = f"{self.path.absolute().as_uri()}?mode={mode}"
            with closing(sqlite3.connect(address, timeout=60, uri=True)) as database:
                yield database
        except sqlite3.OperationalError:
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self.path.unlink()


def _key(text: TextOrPair) -> bytes:
    return hashlib.sha256(json.dumps(text).encode()).digest()


def _checksum(key: bytes, numbers: bytes) -> bytes:
    return hashlib.sha256(key + numbers).digest()[:8]
