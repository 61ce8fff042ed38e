"""Turning files, archives and pipes into plain text files that can be read more than once."""

import gzip
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TextIO

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import reading, scratch_file
from experiment_kit.user_files.cells import quoted

GZIP_START = b"\x1f\x8b"
BLOCK = 1 << 17
# The other Latin code pages are left out, as short texts in Windows-1252 get taken for them.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "cp1253", "cp1255", "cp1256", "koi8-r", "cp932", "cp949", "gb18030", "big5"),
)
NOT_TEXT = re.compile("[\0\udc00-\udcff]")  # The surrogates stand for bytes that do not decode.


@dataclass(frozen=True)
class TextFile:
    name: str
    path: Path
    encoding: str

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Open the text without its byte-order mark, and with every line end as a line feed."""
        with reading(self.name), self.path.open(encoding=self.encoding) as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            yield from stream


def choose_encoding(name: str, path: Path, chosen: str | None) -> str:
    """Return the user's choice, or else chardet's for the first block that is not all ASCII."""
    import chardet

    with path.open("rb") as stream:
        blocks = iter(partial(stream.read, BLOCK), b"")
        # A few more bytes complete the last character, as half of one does not look like UTF-8.
        samples = (block + stream.read(4) for block in blocks if not block.isascii())
        sample = next(samples, None) or first_bytes(path, BLOCK)
    # From chardet 8 on, the default is to call ASCII Windows-1252.
    detect = partial(chardet.detect, include_encodings=ENCODINGS, prefer_superset=False)
    if not (encoding := chosen or detect(sample)["encoding"]):
        raise InputError(f"{name}: a binary file, not a table; save it as CSV or .xlsx")
    if not chosen and not encoding.lower().startswith(("utf", "ascii")):
        # A code page is only ever a guess, so the user is shown a piece of text to judge it by.
        piece = re.search(r".{0,20}[^\0-\x7f].{0,19}", sample.decode(encoding, "replace"))
        log.warning(
            f"{name}: not valid UTF-8, so read as {encoding}; --encoding overrides this. Check "
            f"that {quoted(piece[0].strip() if piece else '')} looks right. If the file should be "
            "UTF-8, --encoding utf-8 names the damaged line."
        )
    return encoding


def text_file(name: str, path: Path, chosen: str | None) -> TextFile:
    """Decode the whole file once, so that damage is found before any output is written."""
    encoding, line = choose_encoding(name, path, chosen), 1
    try:
        with path.open(encoding=encoding, errors="surrogateescape") as stream:
            while (block := stream.read(BLOCK)) and not (bad := NOT_TEXT.search(block)):
                line += block.count("\n")
        if not block or not bad:
            return TextFile(name, path, encoding)
        line += block.count("\n", 0, bad.start())
        cause = "a zero byte" if bad[0] == "\0" else f"not {encoding} text"
    except LookupError as error:
        raise InputError(f"--encoding: {encoding!r} is not a known text encoding") from error
    except UnicodeError:
        cause = f"not {encoding} text from here on"
    raise InputError(f"{name}, line {line}: {cause}; save it as UTF-8, or give --encoding")


def first_bytes(path: Path, count: int = 8) -> bytes:
    with path.open("rb") as stream:
        return stream.read(count)


def plain_file(path: Path | str, cleanup: ExitStack) -> Path:
    """Return the file itself, or a temporary copy of what a pipe or a gzip archive holds."""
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
    path = cleanup.enter_context(scratch_file())
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
