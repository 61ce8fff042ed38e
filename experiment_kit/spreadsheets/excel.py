"""Reading Excel workbooks. Imported only when one is met, as openpyxl is slow to load."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets.cells import TypedCell, as_text, quoted
from experiment_kit.spreadsheets.columns import TOP_ROWS, Column, NumberedCells, find_header
from experiment_kit.spreadsheets.sheet import Sheet, grid_sheet

# Excel stores the carriage return of a pasted line end as an escape.
LINE_END = re.compile(r"(_x000D_|\r)\n?")
MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
BLOCK = 1 << 20


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and extensions, not values.
            yield
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(f"{name}: damaged, or not an .xlsx workbook; save it again") from error


def read_workbook(
    name: str, path: Path, columns: Sequence[Column], title: str | None, cleanup: ExitStack
) -> Sheet:
    with parsing(name):
        stream = cleanup.enter_context(path.open("rb"))
        workbook = load_workbook(stream, read_only=True, data_only=True)
    tabs = {tab.title: tab for tab in candidate_tabs(name, workbook.worksheets, title)}
    stated_widths = {title: tab.max_column or 0 for title, tab in tabs.items()}
    tops = {title: top_rows(name, tab) for title, tab in tabs.items()}
    headers = {title: header for title in tabs if (header := find_header(tops[title], columns))}
    if not headers:
        raise InputError(f"{name}: the sheet is empty")
    title = max(headers, key=lambda title: (headers[title].complete, headers[title].matches))
    if sum(header.complete for header in headers.values()) > 1:
        log.warning("%s: reading only the sheet %s; --sheet picks another", name, quoted(title))
    tab, header = tabs[title], headers[title]
    start, width = header.number + 1, header.width
    if stated_widths[title] > width:  # by a note far down, or only by an empty cell with a format
        width = max([width, *(len(cells) for _, cells in filled_rows(name, tab, start))])
        header = header._replace(cells=padded(header.cells, width), width=width)
    body, preview = tab_records(name, tab, start, width), tab_records(name, tab, start, width)
    return grid_sheet(name, header, body, preview, columns, "row")


def candidate_tabs(name: str, tabs: list[Any], title: str | None) -> list[Any]:
    if title is None:
        return [tab for tab in tabs if tab.sheet_state == "visible"]
    if named := [tab for tab in tabs if tab.title.strip().casefold() == title.strip().casefold()]:
        return named
    present = ", ".join(quoted(tab.title) for tab in tabs)
    raise InputError(f"{name}: no sheet {quoted(title)}; the sheets are {present}")


def top_rows(name: str, tab: Any) -> list[NumberedCells]:
    top = list(islice(filled_rows(name, tab, 1), TOP_ROWS))
    width = max((len(cells) for _, cells in top), default=0)
    return list(islice(with_gaps(iter(top), top[0][0], width), TOP_ROWS)) if top else []


def tab_records(name: str, tab: Any, start: int, width: int) -> Iterator[NumberedCells]:
    return with_gaps(unmerged(name, tab, filled_rows(name, tab, start)), start, width)


def with_gaps(rows: Iterator[NumberedCells], start: int, width: int) -> Iterator[NumberedCells]:
    for number, cells in rows:
        yield from ((gap, []) for gap in range(start, number))
        yield number, padded(cells, width)
        start = number + 1


def padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def filled_rows(name: str, tab: Any, start: int) -> Iterator[NumberedCells]:
    """Each row that holds a value, up to its last one."""
    tab.reset_dimensions()  # Some programs understate the size, which would cut rows off.
    numbered = enumerate(tab.iter_rows(min_row=start), start)
    rows = ((number, values_of(row)) for number, row in numbered if row)
    while True:
        with parsing(name):  # In batches, so that the caller's own warnings are left alone.
            batch = list(islice(rows, TOP_ROWS))
        if not batch:
            return
        yield from (record for record in batch if record[1])


def values_of(row: Sequence[Any]) -> list[str]:
    filled = {cell.column: cell for cell in row if cell.value is not None}
    cells = [""] * max(filled, default=0)
    for column, cell in filled.items():
        if cell.data_type == "s":
            cells[column - 1] = cell_text(cell.value)
        elif cell.data_type != "e":  # An error, such as #N/A, is no value.
            cells[column - 1] = TypedCell.of(cell_text(cell.value), cell.value, cell.number_format)
    return cells


def unmerged(name: str, tab: Any, rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    """A cell that is merged down over several rows is stored in the first, but belongs to each."""
    with parsing(name):
        ranges = merged_ranges(tab)
    running: dict[int, tuple[int, str]] = {}  # for a position, the last row and the value
    for number, cells in rows:
        for position, last in ranges.get(number, ()):
            running[position] = last, padded(cells, position + 1)[position]
        for position, (last, value) in running.items():
            if number <= last and value:
                cells = padded(cells, position + 1)
                cells[position] = value
        yield number, cells


def merged_ranges(tab: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, each one's position and last row. Streaming, openpyxl does not read them."""
    found, tail = set(), b""
    with tab._get_source() as source:
        for block in iter(partial(source.read, BLOCK), b""):
            found.update(MERGED_RANGE.findall(tail + block))
            tail = block[-100:]
    ranges: dict[int, list[tuple[int, int]]] = {}
    for column, first, _, last in (range_boundaries(each.decode()) for each in found):
        ranges.setdefault(first, []).append((column - 1, last))
    return ranges


def cell_text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return LINE_END.sub("\n", as_text(value))
