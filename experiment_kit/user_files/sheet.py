"""The header and rows that a table of any format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import MAX_TEXT_CHARACTERS, as_text, is_blank, quoted
from experiment_kit.user_files.columns import (
    Column,
    Header,
    NumberedCells,
    distinct,
    is_further_header,
    locate,
    simplified,
)
from experiment_kit.user_files.text_column import TextColumn

CHECKED_ROWS = 100  # A guess at the column of texts is checked on this many rows.


@dataclass(frozen=True)
class Row:
    """`cells` is the user's whole row, and `values` has the trimmed text of each wanted role."""

    place: str
    cells: list[Any]
    values: dict[str, str]
    overlong: str = ""  # If a value is too long, this is the message that says so.
    follows_a_gap: bool = False


class Sheet:
    """A header, and rows that can be iterated once. A record with no cells is an empty row.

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
        self.name = name
        names = distinct(header)
        self.header = names[: len(names) - derived]
        self._positions = locate(name, header, columns)
        self.found = {role: names[position] for role, position in self._positions.items()}
        taken = list(self._positions.values())
        self._columns = {column.role: column for column in columns}
        self._texts = {
            role: TextColumn(self._columns[role], names, position, taken)
            for role, position in self._positions.items()
            if self._columns[role].fuller
        }
        self.empty_rows = 0
        self._records = records
        self._unit = unit

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows_of_any_length():
            if row.overlong:
                raise InputError(row.overlong)
            yield row

    def point_out_rivals(self, role: str) -> None:
        """Warn if the role's column was found by name, and another has a usual name for it too."""
        column = self._columns[role]
        usual = set(map(simplified, column.names))
        free = (name for name in self.header if name not in self.found.values())
        if not column.chosen and (rivals := [name for name in free if simplified(name) in usual]):
            advice = f"; name the right one with {column.option}" if column.option else ""
            log.warning(
                f"{self.name}: column {quoted(self.found[role])} is read, but {quoted(rivals[0])} "
                f"could be meant{advice}."
            )

    def rows_of_any_length(self) -> Iterator[Row]:
        records = iter(self._records)
        if guessed := [column for column in self._texts.values() if column.is_guessed]:
            top = list(islice(records, CHECKED_ROWS))
            for column in guessed:
                column.check_guess(self.name, [cells for _, cells in top if cells])
            records = chain(top, records)
        follows_a_gap = False
        for number, cells in records:
            if not cells:
                self.empty_rows += 1
                follows_a_gap = True
                continue
            place = f"{self.name}, {self._unit} {number}"
            values, overlong = {}, ""
            for role, position in self._positions.items():
                text = as_text(cells[position])
                if role in self._texts:
                    text = self._texts[role].whole_text(text, cells, place)
                if len(text) > MAX_TEXT_CHARACTERS:
                    overlong = (
                        f"{place}: the cell in column {quoted(self.found[role])} has {len(text):,} "
                        f"characters; the limit is {MAX_TEXT_CHARACTERS:,}"
                    )
                values[role] = text.replace("\N{NO-BREAK SPACE}", " ").strip()
            yield Row(place, cells[: len(self.header)], values, overlong, follows_a_gap)
            follows_a_gap = False


def grid_sheet(
    name: str,
    header: Header,
    body: Iterator[NumberedCells],
    preview: Iterator[NumberedCells],
    columns: Sequence[Column],
    unit: str,
    has_header: bool | None = None,
) -> Sheet:
    """Make a sheet from a CSV or Excel grid, whose rows may be ragged and whose margins empty.

    `preview` yields the same records as `body`, and is read only if a column has no name.
    `has_header` is None unless the user has said whether the `header` row is one.
    """
    names = [cell.strip() for cell in header.cells]
    if has_header is False:
        names = [str(position + 1) for position in range(header.width)]
        body = chain([(header.number, header.cells)], body)
    unused = unused_columns(names, preview) if header.complete else set()
    kept = [position for position in range(len(names)) if position not in unused]

    def aligned() -> Iterator[NumberedCells]:
        rows = body
        if len(names) == 1:
            rows = keeping_gaps(body)
        elif has_header is None:
            rows = without_headers(name, names, body, unit)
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
    if header.number > 1 and has_header is None:
        log.info("%s: the header is taken from %s %d", name, unit, header.number)
    return sheet


def without_headers(
    name: str, names: list[str], body: Iterator[NumberedCells], unit: str
) -> Iterator[NumberedCells]:
    """Skip the further header rows of survey tools, and headers repeated by joining files."""
    under_header, skipped = 2, 0
    for number, cells in body:
        is_copy = bool(cells) and cells[1:] == names[1:] and cells[0].lstrip("\ufeff") == names[0]
        if is_copy or (under_header > 0 and is_further_header(cells, names)):
            if (skipped := skipped + 1) <= 2:
                log.info("%s, %s %d: skipped, because it is another header row", name, unit, number)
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
    """Find the columns that have no name and no value in any row."""
    unused = {position for position, name in enumerate(names) if not name}
    while unused and (record := next(body, None)):
        unused.difference_update(compress(count(), map(str.strip, record[1])))
    return unused
