"""Files, archives and pipes as plain files that can be read more than once."""

import gzip
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TextIO

from experiment_kit.errors import InputError
from experiment_kit.files import reading

GZIP_START = b"\x1f\x8b"


@dataclass(frozen=True)
class TextFile:
    name: str
    path: Path
    encoding: str

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text without its byte-order mark, and with every line end as a line feed."""
        with reading(self.name), self.path.open(encoding=self.encoding) as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            yield from stream


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def plain_file(path: Path | str, cleanup: ExitStack) -> Path:
    """The file itself, or a temporary copy of what a pipe or a gzip archive holds."""
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("standard input: nothing is piped in; pipe a table or name a file")
        path = temporary_copy(sys.stdin.buffer, cleanup)
    elif not Path(path).is_file():
        with Path(path).open("rb") as pipe:
            path = temporary_copy(pipe, cleanup)
    if first_bytes(Path(path)).startswith(GZIP_START):
        with gzip.open(path) as archive:
            path = temporary_copy(archive, cleanup)
    return Path(path)


def temporary_copy(stream: IO[bytes] | gzip.GzipFile, cleanup: ExitStack) -> Path:
    path = Path(cleanup.enter_context(TemporaryDirectory())) / "table"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
