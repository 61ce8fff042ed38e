"""Opening a table in whichever format its content shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.user_files.columns import Column, NumberedCells
from experiment_kit.user_files.delimited import plain_sheet, read_delimited
from experiment_kit.user_files.json_objects import read_json_objects
from experiment_kit.user_files.sheet import Sheet
from experiment_kit.user_files.source import TextFile, open_source

ZIP_START = b"PK\x03\x04"
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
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

    @contextmanager
    def open(
        self, path: Path | str, columns: Sequence[Column], *, numbers: bool = False
    ) -> Iterator[Sheet]:
        """Open a table, or standard input for "-", and find `columns` in it.

        With `numbers`, the file may also be an answer file of the original code. Such a file has
        `#` comments and no header. Each line holds the id and the required columns, separated by
        white space, and ends in a number.
        """
        with open_source(path) as (name, stream):
            if stream.read(4) == ZIP_START:
                from experiment_kit.user_files.excel import read_workbook

                yield read_workbook(name, stream, columns, self.sheet, self.header)
                return
            file = TextFile(name, stream, self.encoding)
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            if numbers and (answers := _answer_sheet(file, columns)):
                yield answers
            elif suffix in JSON_SUFFIXES or JSON_START.match(file.start().read(4096)):
                yield read_json_objects(file, columns)
            else:
                may_be_plain = suffix in PLAIN_SUFFIXES and not (self.separator or self.header)
                yield read_delimited(file, columns, self.separator, may_be_plain, self.header)


open_sheet = ReaderOptions().open


def plain_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """Yield every line of a text file or of standard input, even if blank, without its end."""
    with open_source(path) as (name, stream):
        for row in plain_sheet(TextFile(name, stream, encoding), "text"):
            yield row.cells[0]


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
