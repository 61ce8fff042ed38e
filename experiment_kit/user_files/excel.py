"""Reading and writing Excel workbooks. openpyxl is slow to load, so import this only for one."""

import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import scratch_file
from experiment_kit.user_files.cells import EXCEL_MAX_CHARACTERS, TypedCell, as_text, quoted
from experiment_kit.user_files.columns import (
    TOP_ROWS,
    Column,
    NumberedCells,
    find_header,
    first_row,
)
from experiment_kit.user_files.sheet import Sheet, grid_sheet

# Excel stores the carriage return of a pasted line end as an escape.
LINE_END = re.compile(r"(_x000D_|\r)\n?")
MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
BLOCK = 1 << 20
EXCEL_MAX_ROWS, EXCEL_MAX_COLUMNS = 1_048_576, 16_384
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and extensions, not values.
            yield
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(f"{name}: damaged, or not an .xlsx workbook; save it again") from error


def read_workbook(
    name: str,
    path: Path,
    columns: Sequence[Column],
    title: str | None,
    cleanup: ExitStack,
    has_header: bool | None = None,
) -> Sheet:
    with parsing(name):
        stream = cleanup.enter_context(path.open("rb"))
        workbook = load_workbook(stream, read_only=True, data_only=True)
    tabs = {tab.title: tab for tab in candidate_tabs(name, workbook.worksheets, title)}
    stated_widths = {title: tab.max_column or 0 for title, tab in tabs.items()}
    tops = {title: top_rows(name, tab) for title, tab in tabs.items()}
    find = find_header if has_header is None else first_row
    headers = {title: header for title in tabs if (header := find(tops[title], columns))}
    if not headers:
        raise InputError(f"{name}: the sheet is empty")
    title = max(headers, key=lambda title: (headers[title].complete, headers[title].matches))
    if sum(header.complete for header in headers.values()) > 1:
        log.warning("%s: only the sheet %s is read; --sheet picks another", name, quoted(title))
    tab, header = tabs[title], headers[title]
    start, width = header.number + 1, header.width
    if stated_widths[title] > width:  # There may be a note far down, or just a formatted cell.
        width = max([width, *(len(cells) for _, cells in filled_rows(name, tab, start))])
        header = header._replace(cells=padded(header.cells, width), width=width)
    body, preview = tab_records(name, tab, start, width), tab_records(name, tab, start, width)
    return grid_sheet(name, header, body, preview, columns, "row", has_header)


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
    """Yield each row that holds a value, without its trailing empty cells."""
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
    running: dict[int, tuple[int, str]] = {}  # It maps a column to a range's last row and value.
    for number, cells in rows:
        for position, last in ranges.get(number, ()):
            running[position] = last, padded(cells, position + 1)[position]
        for position, (last, value) in running.items():
            if number <= last and value:
                cells = padded(cells, position + 1)
                cells[position] = value
        yield number, cells


def merged_ranges(tab: Any) -> dict[int, list[tuple[int, int]]]:
    """Map the first row of each merged range to the range's column and last row.

    They are taken from the sheet's XML, because openpyxl skips them when it streams a workbook.
    """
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


def write_workbook(name: str, path: Path, rows: Iterable[list[Any]]) -> None:
    workbook = Workbook(write_only=True)
    with _new_tab(workbook) as tab:
        for number, row in enumerate(rows, 1):
            if number > EXCEL_MAX_ROWS or len(row) > EXCEL_MAX_COLUMNS:
                size = f"{EXCEL_MAX_ROWS:,} rows and {EXCEL_MAX_COLUMNS:,} columns"
                raise InputError(f"{name}: Excel holds {size}; write a .csv")
            tab.append([excel_cell(tab, value, f"{name}, row {number}") for value in row])
        # `Workbook.save` would leave the archive open on a full disk, to fail again at exit.
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()


@contextmanager
def _new_tab(workbook: Workbook) -> Iterator[Any]:
    """Keep a new sheet's rows in our scratch file, as openpyxl's would outlive a killed process."""
    tab = workbook.create_sheet()
    with scratch_file() as path:
        writer = tab._writer = WorksheetWriter(tab, str(path))
        writer.cleanup = lambda: None
        try:
            writer.write_top()
            yield tab
        finally:
            for unfinished in filter(None, (tab._rows, writer)):
                with suppress(Exception):  # It only repeats the error that is on its way.
                    unfinished.close()


def excel_cell(tab: Any, value: Any, place: str) -> Any:
    if isinstance(value, TypedCell):
        cell = WriteOnlyCell(tab, value.value)
        cell.number_format = value.number_format
        return cell
    # Excel keeps 15 digits, so a longer number, such as a post's id, is stored as text.
    if isinstance(value, Real) and -1e15 < value < 1e15:  # type: ignore[operator]
        return value
    text = NOT_IN_XML.sub(" ", as_text(value))
    if len(text) > EXCEL_MAX_CHARACTERS:
        raise InputError(f"{place}: an Excel cell holds 32,767 characters; write a .csv")
    if not text:
        return None
    cell = WriteOnlyCell(tab, text)
    cell.data_type = "s"  # Otherwise text that starts with = is stored as a formula.
    return cell
