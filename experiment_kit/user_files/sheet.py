"""The header and rows that a table of any format is read into."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice, pairwise
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import (
    MAX_COLUMNS,
    MAX_TEXT_CHARACTERS,
    as_text,
    is_blank,
    is_placeholder,
    quoted,
)
from experiment_kit.user_files.columns import Column, Header, NumberedCells, distinct, locate, named

CUT_OFF = re.compile(r"(…|\.\.\.)( ?https?://\S+| ?\[\+\d+ chars\]| ?(see|read) more)?$", re.I)
# Qualtrics and SurveyMonkey add rows to the header, which hold such cells.
FURTHER_HEADER = re.compile(
    r'\{"ImportId":.*|Open-Ended Response|Start ?Date|Recorded ?Date|Response ?I[Dd]'
)
TOTALS = re.compile(r"\s*((grand )?totals?|sum):?[-\d.,%\s]*", re.I)
END: NumberedCells = (0, [])


@dataclass(frozen=True)
class Row:
    """`cells` is the user's whole row, and `values` has the trimmed text of each wanted role."""

    place: str
    cells: list[Any]
    values: dict[str, str]
    overlong: str = ""  # If a value is too long, this is the message that says so.


class Sheet:
    """A header, and rows that can be iterated once.

    The last `derived` columns were made by the reader, from nested JSON. They can be asked for like
    any other, but are not part of the user's header and cells.
    """

    def __init__(
        self,
        name: str,
        header: list[str],
        records: Iterable[tuple[int, list[Any]]],
        columns: Sequence[Column],
        unit: str = "line",
        derived: int = 0,
    ) -> None:
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{name}: {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
        self.name = name
        names = distinct(header)
        self.header = names[: len(names) - derived]
        self._positions = locate(name, header, columns)
        self.found = {role: names[position] for role, position in self._positions.items()}
        by_name = (x for x in columns if not (x.chosen or x.chosen_elsewhere))
        self._fuller = {column.role: named(header, column.fuller) for column in by_name}
        self._records = records
        self._unit = unit

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows_of_any_length():
            if row.overlong:
                raise InputError(row.overlong)
            yield row

    def rows_of_any_length(self) -> Iterator[Row]:
        for number, cells in self._records:
            place = f"{self.name}, {self._unit} {number}"
            values, overlong = {}, ""
            for role, position in self._positions.items():
                text = as_text(cells[position])
                for fuller in self._fuller.get(role, ()):
                    text = _completed(text.strip(), as_text(cells[fuller]))
                if len(text) > MAX_TEXT_CHARACTERS:
                    overlong = (
                        f"{place}: the cell in column {quoted(self.found[role])} has {len(text):,} "
                        f"characters; the limit is {MAX_TEXT_CHARACTERS:,}"
                    )
                values[role] = text.replace("\N{NO-BREAK SPACE}", " ").strip()
            yield Row(place, cells[: len(self.header)], values, overlong)


def _completed(text: str, fuller: str) -> str:
    is_lacking = not text or is_placeholder(text) or CUT_OFF.search(text[-100:])
    return fuller if is_lacking and len(fuller) > len(text) and not is_placeholder(fuller) else text


def grid_sheet(
    name: str,
    header: Header,
    read: Callable[[], Iterator[NumberedCells]],
    columns: Sequence[Column],
    unit: str,
    has_header: bool | None,
) -> Sheet:
    """Make a sheet from a CSV or Excel grid, which `read` yields from the `header` row on."""
    names = [cell.strip() for cell in header.cells]
    if has_header is False:
        names = [str(position + 1) for position in range(len(names))]
    elif header.number > 1:
        log.info(f"{name}: the header is taken from {unit} {header.number}.")
    unused = {position for position, each in enumerate(names) if not each}
    preview = read()
    while unused and (record := next(preview, None)):
        unused.difference_update(compress(count(), map(str.strip, record[1])))
    kept = [position for position in range(len(names)) if position not in unused]

    def records() -> Iterator[NumberedCells]:
        rows: Iterator[NumberedCells] = islice(read(), has_header is not False, None)
        if len(names) == 1:
            rows = _with_empty_cells(rows)
        else:
            rows = (row for row in rows if not is_blank(row[1]))
            if has_header is None:
                rows = _without_totals(name, _without_headers(header, rows))
        for number, cells in rows:
            if not is_blank(cells[len(names) :]):
                raise InputError(
                    f"{name}, {unit} {number}: {len(cells)} cells, but the header has "
                    f"{len(names)}; name every column, and quote text that holds the separator"
                )
            yield number, [cells[at] if at < len(cells) else "" for at in kept]

    return Sheet(name, [names[position] for position in kept], records(), columns, unit)


def _with_empty_cells(rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """In a table of one column, an empty row is an empty cell, unless no row follows it."""
    waiting = []
    for number, cells in rows:
        waiting.append((number, cells))
        if cells:
            yield from waiting
            waiting.clear()


def _without_headers(header: Header, rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """Skip the further header rows of survey tools, and headers repeated by joining files."""
    copy, under_header = "".join(header.cells), 2
    for number, cells in rows:
        if "".join(cells).lstrip("\ufeff") == copy:
            under_header = 2
            continue
        if under_header <= 0 or not any(map(FURTHER_HEADER.fullmatch, cells)):
            yield number, cells
        under_header -= 1


def _without_totals(name: str, rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """Skip the last row if it holds only a word such as `Total`, and numbers."""
    for (number, cells), following in pairwise(chain(rows, [END])):
        if following != END or not TOTALS.fullmatch(" ".join(cells)):
            yield number, cells
        else:
            log.info(f"{name}: the last row is skipped as one of totals; --header keeps it.")
