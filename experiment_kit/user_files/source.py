"""Turning files, archives and pipes into bytes and text that can be read more than once."""

import gzip
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import click

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import reading

GZIP_START = b"\x1f\x8b"
BLOCK = 1 << 17
NOT_TEXT = re.compile("[\0\udc00-\udcff]")  # The surrogates stand for bytes that do not decode.


@contextmanager
def open_source(path: Path | str) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield a name for messages, and the file, or a nameless copy of a pipe or a gzip archive."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as cleanup:

        def copied(stream: Any) -> IO[bytes]:
            copy = cleanup.enter_context(TemporaryFile())
            shutil.copyfileobj(stream, copy)
            return rewound(copy)

        with reading(name):
            stream = cleanup.enter_context(click.open_file(path, "rb"))
            if not Path(path).is_file():
                stream = copied(stream)
            if stream.read(2) == GZIP_START:
                stream = copied(gzip.GzipFile(mode="rb", fileobj=rewound(stream)))
        yield name, rewound(stream)


def rewound(stream: IO[Any]) -> IO[Any]:
    stream.seek(0)
    return stream


class TextFile:
    """It is decoded once at the start, so that damage is found before any output is written."""

    def __init__(self, name: str, stream: IO[bytes], encoding: str | None) -> None:
        self.name, line = name, 1
        encoding = encoding or _detected_encoding(name, rewound(stream))
        try:
            self._text = TextIOWrapper(stream, encoding, "surrogateescape")
            text = self.start()
            while block := text.read(BLOCK):
                if bad := NOT_TEXT.search(block):
                    line += block.count("\n", 0, bad.start())
                    raise UnicodeError("a zero byte" if bad[0] == "\0" else "a damaged character")
                line += block.count("\n")
        except LookupError as error:
            raise InputError(f"--encoding: {encoding!r} is not a known text encoding") from error
        except UnicodeError as error:
            raise InputError(
                f"{name}, line {line}: not {encoding} text ({error}); "
                "save it as UTF-8, or give --encoding"
            ) from error

    def start(self) -> IO[str]:
        """Go back to the start of the text, whose lines end in line feeds. Earlier passes end."""
        has_byte_order_mark = rewound(self._text).read(1) == "\ufeff"
        return self._text if has_byte_order_mark else rewound(self._text)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, and the line without its end."""
        return enumerate((line.removesuffix("\n") for line in self.start()), 1)


def _detected_encoding(name: str, stream: IO[bytes]) -> str:
    """Ask chardet. It looks at only so many bytes, so it gets the first that are not plain."""
    import chardet

    blocks = iter(lambda: stream.read(BLOCK) + stream.readline(1000), b"")
    sample = next((block for block in blocks if not block.isascii() or 0 in block), b"")
    if not (encoding := chardet.detect(sample)["encoding"]):
        raise InputError(f"{name}: not text, nor an .xlsx with no password; save it as CSV")
    if not encoding.lower().startswith("utf"):
        log.warning(f"{name}: read as {encoding}. If its accents are wrong, give --encoding.")
    return encoding
