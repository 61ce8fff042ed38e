"""Strict readers for published corpora. Users' own tables go through `user_files`."""

import csv
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import numbered_lines, parse_json, reading

# Only a file this short may lack its last line end; a longer one was written by a program.
HAND_TYPED_LINES = 50

PlacedRow = tuple[str, dict[str, Any]]  # a row's place for messages ("file, line n"), and the row


def delimited_rows(
    path: Path,
    required: Sequence[str] = (),
    *,
    member: str | None = None,
    separator: str = "\t",
    quoted: bool = False,
    fit_to_header: Callable[[list[str], list[str]], list[str]] | None = None,
) -> Iterator[PlacedRow]:
    """Yield the rows under a header. Unless `quoted`, a quotation mark is part of the text.

    A corpus whose rows differ in length needs `fit_to_header`. It is given the header and a row's
    fields, and returns a field for each column.
    """
    reader = csv.reader(
        (line for _, line in numbered_lines(path, member)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    rows = (cells for cells in reader if any(cell.strip() for cell in cells))
    try:
        if not (header := [name.strip() for name in next(rows, [])]):
            raise InputError(f"{path}: the file is empty")
        if absent := [name for name in required if name not in header]:
            raise InputError(f"{path}, line {reader.line_num}: no column {absent[0]!r}")
        for cells in rows:
            place = f"{path}, line {reader.line_num}"
            if fit_to_header and len(cells) != len(header):
                cells = fit_to_header(header, cells)
            if len(cells) != len(header):
                raise InputError(f"{place}: {len(cells)} field(s), not {len(header)}")
            yield place, dict(zip(header, cells, strict=True))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def json_rows(path: Path, member: str | None = None) -> Iterator[PlacedRow]:
    for number, line in numbered_lines(path, member):
        if line.strip():
            place = f"{path}, line {number}"
            if not isinstance(row := parse_json(path, line, number), dict):
                raise InputError(f"{place}: expected a JSON object")
            yield place, row


def require_final_line_end(path: Path) -> None:
    """Refuse a file without a last line end. A cut in the last field leaves no other trace."""
    with reading(path), path.open("rb") as file:
        if file.seek(0, os.SEEK_END) and file.seek(-1, os.SEEK_END) and file.read() != b"\n":
            number = sum(1 for _ in numbered_lines(path))
            raise InputError(f"{path}, line {number}: no line end, so the file seems cut off")
