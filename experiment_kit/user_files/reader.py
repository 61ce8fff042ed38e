"""Opening a table in whichever format its content shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.storage.files import reading
from experiment_kit.user_files.cells import MAX_TEXT_CHARACTERS
from experiment_kit.user_files.columns import Column
from experiment_kit.user_files.delimited import read_delimited
from experiment_kit.user_files.json_objects import read_json_objects
from experiment_kit.user_files.sheet import Sheet
from experiment_kit.user_files.source import TextFile, first_bytes, plain_file, text_file

ZIP_START = b"PK\x03\x04"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Office file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich-text document",
    b"PAR1": "a Parquet file",
}
JSON_START = re.compile(r'(\[\s*)?\{\s*"')
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PLAIN_SUFFIXES = (".txt", ".text", "")


@dataclass(frozen=True)
class ReaderOptions:
    """The user's statements about a file. Whatever is None is worked out from its content."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] = ()  # the marks for "no label", if they are not the usual ones

    def open(self, path: Path, columns: Sequence[Column]) -> AbstractContextManager[Sheet]:
        return open_sheet(
            path,
            columns,
            encoding=self.encoding,
            separator=self.separator,
            sheet=self.sheet,
            header=self.header,
        )


@contextmanager
def open_sheet(
    path: Path | str,
    columns: Sequence[Column],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    numbers: bool = False,
) -> Iterator[Sheet]:
    """Open a table, or standard input for "-", and find `columns` in it.

    With `numbers`, the file may also be an answer file of the original code. Such a file has `#`
    comments and no header. Each line holds the id and the required columns, separated by white
    space, and ends in a number.
    """
    name = "standard input" if str(path) == "-" else str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    with ExitStack() as cleanup:
        with reading(name):
            plain = plain_file(path, cleanup)
            if is_workbook(name, plain):
                from experiment_kit.user_files.excel import read_workbook

                opened = read_workbook(name, plain, columns, sheet, cleanup, header)
            else:
                file = text_file(name, plain, encoding)
                answers = read_answer_lines(file, columns) if numbers else None
                opened = answers or read_text(file, suffix, columns, separator, header)
        yield opened


def plain_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """Yield every line of a text file or of standard input, even if blank, without its end."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as cleanup, reading(name):
        plain = plain_file(path, cleanup)
        file = text_file(name, plain, encoding)
        for number, line in enumerate(file.lines(), 1):
            if len(text := line.removesuffix("\n")) > MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: {len(text):,} characters; "
                    f"the limit is {MAX_TEXT_CHARACTERS:,}"
                )
            yield text


def read_answer_lines(file: TextFile, columns: Sequence[Column]) -> Sheet | None:
    columns = [replace(x, chosen=None) for x in columns if x.required or x.role == "id"]

    def rows() -> Iterator[tuple[int, list[str]]]:
        lines = enumerate(map(str.split, file.lines()), 1)
        return ((number, cells) for number, cells in lines if cells and cells[0][0] != "#")

    def checked() -> Iterator[tuple[int, list[str]]]:
        for number, cells in rows():
            if len(cells) != len(columns):
                expected = " and ".join(column.role for column in columns)
                raise InputError(f"{file.name}, line {number}: expected just the {expected}")
            yield number, cells

    _, first = next(rows(), (0, []))
    if len(first) != len(columns) or not first[-1].removesuffix(".0").isdigit():
        return None
    return Sheet(file.name, [column.names[0] for column in columns], checked(), columns)


def is_workbook(name: str, path: Path) -> bool:
    start = first_bytes(path)
    for signature, kind in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{name}: {kind} cannot be read; save it as CSV or .xlsx")
    return start.startswith(ZIP_START)


def read_text(
    file: TextFile,
    suffix: str,
    columns: Sequence[Column],
    separator: str | None,
    has_header: bool | None = None,
) -> Sheet:
    with file.open() as stream:
        start = stream.read(4096).lstrip()
    if suffix in JSON_SUFFIXES or JSON_START.match(start):
        return read_json_objects(file, columns, is_list=start.startswith("["))
    return read_delimited(file, columns, separator, suffix in PLAIN_SUFFIXES, has_header)
