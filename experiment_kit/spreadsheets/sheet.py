"""What every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets.cells import MAX_TEXT_CHARACTERS, as_text, is_blank, quoted
from experiment_kit.spreadsheets.columns import (
    Column,
    Header,
    NumberedCells,
    distinct,
    is_further_header,
    locate,
)
from experiment_kit.spreadsheets.fuller_texts import FullerTexts


@dataclass(frozen=True)
class Row:
    """The user's `cells`, and by role the trimmed `values` of the wanted columns."""

    place: str
    cells: list[Any]
    values: dict[str, str]
    overlong: str = ""  # if a value is, the message that says so


class Sheet:
    """A header and rows that can be iterated once. A record with no cells is an empty row.

    The last `derived` names and cells can be read like any other, but are not the user's own.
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
        self.name = name
        names = distinct(header)
        self.header = names[: len(names) - derived]
        self._positions = locate(name, header, columns)
        self.found = {role: names[position] for role, position in self._positions.items()}
        taken = list(self._positions.values())
        self._fuller = {x.role: FullerTexts(x, names, taken) for x in columns if x.fuller}
        self.empty_rows = 0
        self._records = records
        self._unit = unit

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows_of_any_length():
            if row.overlong:
                raise InputError(row.overlong)
            yield row

    def rows_of_any_length(self) -> Iterator[Row]:
        for number, cells in self._records:
            if not cells:
                self.empty_rows += 1
                continue
            place = f"{self.name}, {self._unit} {number}"
            values, overlong = {}, ""
            for role, position in self._positions.items():
                text = as_text(cells[position])
                if role in self._fuller:
                    text = self._fuller[role].best(text, cells, place)
                if len(text) > MAX_TEXT_CHARACTERS:
                    overlong = (
                        f"{place}: the cell in column {quoted(self.found[role])} has {len(text):,} "
                        f"characters; the limit is {MAX_TEXT_CHARACTERS:,}"
                    )
                values[role] = text.replace("\N{NO-BREAK SPACE}", " ").strip()
            yield Row(place, cells[: len(self.header)], values, overlong)


def grid_sheet(
    name: str,
    header: Header,
    body: Iterator[NumberedCells],
    preview: Iterator[NumberedCells],
    columns: Sequence[Column],
    unit: str,
) -> Sheet:
    """The sheet of a CSV or Excel grid, whose rows may be ragged and its margins empty.

    `preview` yields the same records as `body`, and is read only if a column has no name.
    """
    names = [cell.strip() for cell in header.cells]
    unused = unused_columns(names, preview) if header.complete else set()
    kept = [position for position in range(len(names)) if position not in unused]

    def aligned() -> Iterator[NumberedCells]:
        rows = keeping_gaps(body) if len(names) == 1 else without_headers(name, names, body, unit)
        for number, cells in rows:
            if len(cells) != len(names):
                if not is_blank(cells[len(names) :]):
                    raise InputError(
                        f"{name}, {unit} {number}: {len(cells)} cells, but the header has "
                        f"{len(names)}; name every column, and quote text that holds the separator"
                    )
                cells = (cells + [""] * len(names))[: len(names)] if cells else []
            if is_blank(cells) and not (len(names) == 1 and cells == [""]):
                yield number, []
            else:
                yield number, [cells[position] for position in kept] if unused else cells

    sheet = Sheet(name, [names[position] for position in kept], aligned(), columns, unit)
    if header.number > 1:
        log.info("%s: the header is taken from %s %d", name, unit, header.number)
    return sheet


def without_headers(
    name: str, names: list[str], body: Iterator[NumberedCells], unit: str
) -> Iterator[NumberedCells]:
    """Survey tools write two or three header rows, and joining files repeats the first."""
    under_header, skipped = 2, 0
    for number, cells in body:
        is_copy = bool(cells) and cells[1:] == names[1:] and cells[0].lstrip("\ufeff") == names[0]
        if is_copy or (under_header > 0 and is_further_header(cells, names)):
            if (skipped := skipped + 1) <= 2:
                log.info("%s, %s %d: skipped, as one more header row", name, unit, number)
        else:
            yield number, cells
        under_header = 2 if is_copy else under_header - 1


def keeping_gaps(body: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """With one column, an empty line above a filled one is an empty cell, and keeps its place."""
    gaps: list[NumberedCells] = []
    for number, cells in body:
        if is_blank(cells) and cells != [""]:
            gaps.append((number, []))
        else:
            yield from ((gap, [""]) for gap, _ in gaps)
            gaps.clear()
            yield number, cells
    yield from gaps


def unused_columns(names: list[str], body: Iterator[NumberedCells]) -> set[int]:
    """The positions that have no name and, all the way down, no value."""
    unused = {position for position, name in enumerate(names) if not name}
    while unused and (record := next(body, None)):
        unused.difference_update(compress(count(), map(str.strip, record[1])))
    return unused
