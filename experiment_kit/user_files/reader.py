"""Opening a table in whichever format its content shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.user_files.cells import MAX_TEXT_CHARACTERS
from experiment_kit.user_files.columns import Column, NumberedCells
from experiment_kit.user_files.delimited import read_delimited
from experiment_kit.user_files.json_objects import read_json_objects
from experiment_kit.user_files.sheet import Sheet
from experiment_kit.user_files.source import TextFile, open_source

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
    with open_source(path) as (name, stream):
        signature = stream.read(8)
        for each, kind in OTHER_FORMATS.items():
            if signature.startswith(each):
                raise InputError(f"{name}: {kind} cannot be read; save it as CSV or .xlsx")
        if signature.startswith(ZIP_START):
            from experiment_kit.user_files.excel import read_workbook

            yield read_workbook(name, stream, columns, sheet, header)
            return
        file = TextFile(name, stream, encoding)
        start = file.start().read(4096).lstrip()
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        if numbers and (answers := _answer_sheet(file, columns)):
            yield answers
        elif suffix in JSON_SUFFIXES or JSON_START.match(start):
            yield read_json_objects(file, columns, is_list=start.startswith("["))
        else:
            may_be_plain = suffix in PLAIN_SUFFIXES and not (separator or header)
            yield read_delimited(file, columns, separator, may_be_plain, header)


def plain_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """Yield every line of a text file or of standard input, even if blank, without its end."""
    with open_source(path) as (name, stream):
        for number, line in TextFile(name, stream, encoding).lines():
            if len(line) > MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: {len(line):,} characters; "
                    f"the limit is {MAX_TEXT_CHARACTERS:,}"
                )
            yield line


def _answer_sheet(file: TextFile, columns: Sequence[Column]) -> Sheet | None:
    columns = [replace(x, chosen=None) for x in columns if x.required or x.role == "id"]
    rows: list[NumberedCells] = []
    for number, line in file.lines():
        if (cells := line.split()) and not cells[0].startswith("#"):
            fits = len(cells) == len(columns)
            if not rows and not (fits and cells[-1].removesuffix(".0").isdigit()):
                return None
            if not fits:
                expected = " and ".join(column.role for column in columns)
                raise InputError(f"{file.name}, line {number}: expected just the {expected}")
            rows.append((number, cells))
    return Sheet(file.name, [x.names[0] for x in columns], rows, columns) if rows else None
