"""Reading CSV, TSV and files with one text on each line."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import MAX_CELL_CHARACTERS, is_blank
from experiment_kit.user_files.columns import (
    TOP_ROWS,
    Column,
    Header,
    NumberedCells,
    find_header,
    first_row,
)
from experiment_kit.user_files.sheet import Sheet, grid_sheet
from experiment_kit.user_files.source import TextFile

SEPARATORS = "\t,;|"
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
# Decoded text never holds a lone surrogate, so this separator keeps each line whole.
ONE_COLUMN = "\udfff"
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
CELL_WITH_DOUBLED_QUOTES = re.compile(r'"[^"]*(""[^"]*)+"')
FASTTEXT_LINE = re.compile(r"(__label__\S+[ \t]+)+(?!__label__)\S|[^,\t]+ __label__\S+$")
THOUSANDS_OR_DECIMALS = re.compile(r"(?<![\w,])\d+(,\d+)+")


@dataclass(frozen=True)
class Body:
    """The rows under a header."""

    file: TextFile
    start: int
    width: int
    separator: str
    padded: bool

    def quoted_records(self) -> Iterator[NumberedCells]:
        lines = islice(self.file.lines(), self.start - 1, None)
        rows = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True
        )
        number = self.start
        try:
            for cells in rows:
                yield number, cells
                number = self.start + rows.line_num
        except csv.Error as error:
            cause = "a quote opens a cell but does not close at its end; close or double it"
            if "limit" in str(error):
                cause = f"a cell of over {MAX_CELL_CHARACTERS:,} characters, or an unclosed quote"
            raise InputError(f"{self.file.name}, line {number}: {cause}") from error

    def literal_records(self) -> Iterator[NumberedCells]:
        for number, line in islice(enumerate(self.file.lines(), 1), self.start - 1, None):
            yield number, [] if line == "\n" else line.rstrip("\n").split(self.separator)

    def holds_rows(self, cells: list[str]) -> bool:
        """Whether a record looks like several rows that two stray quotes have joined."""
        joined = self.separator.join(cells)
        if "\n" not in joined or self.width == 1:
            return False
        if self.separator != "\t" and not self.padded:
            joined = joined.replace(
                self.separator + " ", ""
            )  # A space after it shows that it is prose.
        lines = filter(None, joined.split("\n"))
        return all(line.count(self.separator) >= self.width - 1 for line in lines)

    def quotes_are_text(self) -> bool:
        """Whether CSV quoting fails here, and the lines make sense without it."""
        if self.separator not in ("\t", ONE_COLUMN):
            return False
        with suppress(InputError):
            if not any(self.holds_rows(cells) for _, cells in self.quoted_records()):
                return False
        return not any(
            len(cells) < self.width or CELL_WITH_DOUBLED_QUOTES.fullmatch(cell)
            for _, cells in self.literal_records()
            for cell in cells
            if '"' in cell
        )

    def with_warnings(self, records: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
        """Point out the first of each kind of row that is valid but may be an accident."""
        seen = set()
        for number, cells in records:
            doubt = None
            if len(cells) < self.width and not is_blank(cells):
                doubt = "fewer cells than the header; the rest are read as empty"
            elif self.holds_rows(cells):
                doubt = "a quoted cell spans lines that look like rows; check for a stray quote"
            if doubt and doubt not in seen:
                seen.add(doubt)
                log.warning("%s, line %d: %s", self.file.name, number, doubt)
            yield number, cells


def read_delimited(
    file: TextFile,
    columns: Sequence[Column],
    separator: str | None,
    may_be_plain: bool,
    has_header: bool | None = None,
) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    top = top_lines(file)
    if top and FASTTEXT_LINE.match(top[0][1]):
        raise InputError(
            f"{file.name}: fastText's __label__ format cannot be read; "
            "save it as CSV, with the columns text and label"
        )
    required = [column for column in columns if column.required]
    if separator and separator.lower() == "none":
        if len(required) > 1:
            raise InputError(f"{file.name}: --separator none gives one column; more are needed")
        return read_lines(file, required[0])
    if top and (declared := EXCEL_SEPARATOR_LINE.fullmatch(top[0][1])):
        separator, top = separator or declared[1], top[1:]
    find = find_header if has_header is None else first_row
    headers = {
        mark: header
        for mark in (named_separator(separator) if separator else SEPARATORS)
        if (header := find(list(top_records(top, mark)), columns))
    }
    if not headers:
        raise InputError(f"{file.name}: the file is empty")
    mark = max(headers, key=headers.__getitem__)
    header = headers[mark]
    padded = mark not in "\t " and f"{mark} " in dict(top)[header.number]

    is_one_text = len(required) == 1 and not any(column.chosen for column in columns)
    if has_header is False and is_one_text and not header.heads_a_table:
        return read_lines(file, required[0])
    may_be_plain = may_be_plain and is_one_text and has_header is None
    if may_be_plain and not separator and is_prose(header, header.number == top[0][0], padded):
        return read_lines(file, required[0])

    header, start = whole_header(file, header, mark)
    body = Body(file, start, header.width, mark if header.width > 1 else ONE_COLUMN, padded)
    read = body.literal_records if body.quotes_are_text() else body.quoted_records
    records = body.with_warnings(read())
    return grid_sheet(file.name, header, records, read(), columns, "line", has_header)


def read_lines(file: TextFile, column: Column) -> Sheet:
    lines = ((number, [line.rstrip("\n")]) for number, line in enumerate(file.lines(), 1))
    return Sheet(file.name, ["text"], lines, [replace(column, names=("text",), chosen=None)])


def named_separator(separator: str) -> str:
    mark = SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(mark) != 1 or mark in '"\r\n':
        raise InputError(
            f"--separator: {separator!r} is not one character, nor the word tab or none"
        )
    return mark


def top_lines(file: TextFile) -> list[tuple[int, str]]:
    lines = enumerate(file.lines(), 1)
    first = next(((number, line) for number, line in lines if line.strip()), None)
    return [first, *islice(lines, TOP_ROWS)] if first else []


def top_records(top: list[tuple[int, str]], separator: str) -> Iterator[NumberedCells]:
    """Yield the rows that may be the header. A line with an unclosed quote is a row of its own."""
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=separator != " ")
    lines, index = [line[: MAX_CELL_CHARACTERS // 100] for _, line in top], 0
    while index < len(lines):
        rows = reader(lines[index:], strict=True)
        try:
            cells, length = next(rows), rows.line_num
        except csv.Error:
            cells, length = next(reader([lines[index]])), 1
        yield top[index][0], cells
        index += length


def whole_header(file: TextFile, header: Header, separator: str) -> tuple[Header, int]:
    """Return the header, whose quoted names may span lines, and the number of the next line."""
    lines = islice(file.lines(), header.number - 1, None)
    rows = csv.reader(lines, delimiter=separator, strict=True)
    with suppress(csv.Error):
        cells = next(rows)
        if rows.line_num > 1 and not any("\n" in cell and separator in cell for cell in cells):
            return header._replace(cells=cells, width=len(cells)), header.number + rows.line_num
    return header, header.number + 1


def is_prose(header: Header, is_first: bool, padded: bool) -> bool:
    """Whether the likeliest header is only one more text in a file of plain lines."""
    if not header.complete:
        is_a_table = is_first and header.heads_a_table and not splits_only_numbers(header.cells)
        return padded or not is_a_table
    if padded:
        return not (header.heads_a_table and (is_first or header.matches > 1))
    return not (is_first or header.heads_a_table)


def splits_only_numbers(cells: list[str]) -> bool:
    """Whether the only commas of a line are within numbers, as in "About 1,000 police came"."""
    rest = THOUSANDS_OR_DECIMALS.sub("", ",".join(cells))
    return "," not in rest and " " in rest
