"""Reading CSV, TSV and files with one text on each line."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.user_files.cells import MAX_CELL_CHARACTERS, is_blank
from experiment_kit.user_files.columns import Column, NumberedCells, find_header, needed
from experiment_kit.user_files.sheet import Sheet, grid_sheet
from experiment_kit.user_files.source import TextFile

SEPARATORS = "\t,;|"
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
# Decoded text never holds a lone surrogate, so this separator keeps each line whole.
ONE_COLUMN = "\udfff"
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
FASTTEXT_LINE = re.compile(r"(__label__\S+[ \t]+)+(?!__label__)\S|[^,\t]+ __label__\S+$")
# In prose, a comma or semicolon stands before a space, at the end of a line, or within a number.
PUNCTUATION = re.compile(r"[,;|](?= |$)|(?<=\d),(?=\d{3}\b)", re.MULTILINE)
# Among many texts of several lines, one in this many may look like rows by chance.
BY_CHANCE = 20


def read_delimited(
    file: TextFile,
    columns: Sequence[Column],
    separator: str | None,
    may_be_plain: bool,
    has_header: bool | None,
) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    start, first = next(((number, line) for number, line in file.lines() if line.strip()), (1, ""))
    if FASTTEXT_LINE.match(first):
        raise InputError(
            f"{file.name}: fastText's __label__ format cannot be read; "
            "save it as CSV, with the columns text and label"
        )
    wanted = needed(columns)
    if separator and separator.lower() == "none":
        if len(wanted) != 1:
            raise InputError(f"{file.name}: --separator none gives one column; more are needed")
        return plain_sheet(file, wanted[0].role)
    if declared := EXCEL_SEPARATOR_LINE.fullmatch(first):
        separator, start = separator or declared[1], start + 1
    headers = {
        mark: header
        for mark in (_named_separator(separator) if separator else SEPARATORS)
        if (header := find_header(_lenient_records(file, start, mark), columns, has_header))
    }
    if not headers:
        raise InputError(f"{file.name}: the file is empty")
    mark = max(headers, key=headers.__getitem__)
    header = headers[mark]
    _, line = next(islice(file.lines(), header.number - 1, None))

    if len(wanted) == 1 and not wanted[0].chosen:
        is_table = header.heads_a_table and mark in PUNCTUATION.sub("", line)
        is_first = header.number == start
        is_header = (is_first and header.complete) or (is_table and (is_first or header.complete))
        if (has_header is False and not is_table) or (may_be_plain and not is_header):
            return plain_sheet(file, wanted[0].role)

    padded = mark not in "\t " and f"{mark} " in line
    mark = mark if header.width > 1 else ONE_COLUMN
    read = partial(_records, file, header.number, mark, skipinitialspace=padded, strict=True)
    # Where no column is needed, as in a codebook, the rows are lists of any length.
    width = max((at for at, name in enumerate(header.cells, 1) if name and wanted), default=0)
    try:
        _check_rows(file.name, read(), mark, width, padded)
    except InputError:
        if mark not in ("\t", ONE_COLUMN):
            raise
        read = partial(read, quoting=csv.QUOTE_NONE)
        _check_rows(file.name, read(), mark, width, padded)
    return grid_sheet(file.name, header, read, columns, "line", has_header)


def plain_sheet(file: TextFile, role: str) -> Sheet:
    lines = ((number, [line]) for number, line in file.lines())
    return Sheet(file.name, ["text"], lines, [Column(role, ("text",))])


def _named_separator(separator: str) -> str:
    mark = SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(mark) != 1 or mark in '"\r\n':
        raise InputError(
            f"--separator: {separator!r} is not one character, nor the word tab or none"
        )
    return mark


def _records(file: TextFile, start: int, mark: str, **dialect: Any) -> Iterator[NumberedCells]:
    rows = csv.reader(islice(file.start(), start - 1, None), delimiter=mark, **dialect)
    number = start
    try:
        for cells in rows:
            yield number, cells
            number = start + rows.line_num
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {number}: a quote opens a cell but does not close at its end, or "
            f"the cell has over {MAX_CELL_CHARACTERS:,} characters; close or double the quote"
        ) from error


def _lenient_records(file: TextFile, start: int, mark: str) -> Iterator[NumberedCells]:
    """The rows under a separator that may be the wrong one, as far as they can be read."""
    with suppress(InputError):
        yield from _records(file, start, mark, skipinitialspace=mark != " ")


def _check_rows(
    name: str, records: Iterator[NumberedCells], mark: str, width: int, padded: bool
) -> None:
    """Refuse a row that is too short, and rows that two stray quotes have joined into one."""
    of_several_lines, like_rows = 0, []
    for number, cells in records:
        if len(cells) < width and not is_blank(cells):
            raise InputError(
                f"{name}, line {number}: {len(cells)} cell(s), but the header has {width}; "
                "give each row all its separators, and quote text that holds a line break"
            )
        if len(cells) > 1 and "\n" in "".join(cells):
            of_several_lines += 1
            joined = mark.join(cell if padded else PUNCTUATION.sub("", cell) for cell in cells)
            counts = [line.count(mark) for line in joined.split("\n") if line]
            if len(counts) > 1 and set(counts) == {len(cells) - 1}:
                like_rows.append(number)
    if like_rows and len(like_rows) * BY_CHANCE >= of_several_lines:
        raise InputError(
            f"{name}, line {like_rows[0]}: a quote joins lines that look like rows; remove the "
            "stray quotes, or if the lines are one text, save the table as .xlsx"
        )
