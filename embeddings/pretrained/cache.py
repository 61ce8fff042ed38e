"""Features on disk, so that a transformer reads no text twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import locked

Text = str | tuple[str, str]

_CREATE = "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, numbers BLOB, seal BLOB)"
_SELECT = "SELECT CAST(numbers AS BLOB), CAST(seal AS BLOB) FROM features WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO features VALUES (?, ?, ?)"
_NO_DAMAGE = ("database or disk is full", "disk I/O error", "database is locked")


class FeatureCache:
    """One file of float32 rows. It holds hashes of the texts, never the texts themselves."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, texts: Iterable[Text]) -> dict[Text, np.ndarray]:
        """The rows of those texts that are there and undamaged."""
        found = {}
        with self._open() as database:
            database.execute(_CREATE)
            for text in texts:
                for numbers, seal in database.execute(_SELECT, [key := _key(text)]):
                    if numbers and seal == _seal(key, numbers):
                        found[text] = np.frombuffer(numbers, "<f4")
        return found

    def write(self, rows: Mapping[Text, np.ndarray]) -> None:
        entries = [(_key(text), row.astype("<f4").tobytes()) for text, row in rows.items()]
        with self._open() as database:
            database.execute(_CREATE)
            database.executemany(_INSERT, [(*entry, _seal(*entry)) for entry in entries])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A transaction. If the file proves damaged, the block ends and the file starts afresh."""
        # Under a lock of our own, so that nobody is using a file when it is deleted.
        with locked(self.path.with_suffix(".lock")):
            try:
                database = sqlite3.connect(self.path)
            except sqlite3.Error as error:
                raise InputError(f"{self.path}: cannot be written: {error}") from error
            try:
                with closing(database), database:
                    yield database
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if str(error) in _NO_DAMAGE:
                    raise InputError(f"{self.path}: cannot be written: {error}") from error
                log.warning(f"{self.path}: the cache is damaged, and will be filled again")
                self.path.unlink()


def _key(text: Text) -> bytes:
    return hashlib.sha256(json.dumps(text).encode()).digest()


def _seal(key: bytes, numbers: bytes) -> bytes:
    return hashlib.sha256(key + numbers).digest()[:8]
