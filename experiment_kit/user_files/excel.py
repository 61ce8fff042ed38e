"""Reading and writing Excel workbooks. openpyxl is slow to load, so import this only for one."""

import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.writer.excel import ExcelWriter

from experiment_kit.errors import InputError
from experiment_kit.user_files.cells import MAX_COLUMNS, TypedCell, as_text, quoted
from experiment_kit.user_files.columns import TOP_ROWS, Column, NumberedCells, find_header
from experiment_kit.user_files.sheet import Sheet, grid_sheet

# Excel stores the carriage return of a pasted line end as an escape.
LINE_END = re.compile(r"(_x000D_|\r)\n?")
MERGED_RANGE = re.compile(r"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
# A formula's cell, if its value is absent or 0. An empty text as the value has the type `str`.
BARE_FORMULA = re.compile(
    r'<c r="(\w+)"(?![^>]*"str")[^>]*><f(?:[^<]*</f>|[^<]*/>)(?:<v ?/>|<v>(0?)</v>)?</c>'
)
BLOCK, LONGEST_CELL = 1 << 20, 50_000
LARGE_PART, MAX_PACKING = 50_000_000, 100
MAX_ROWS, MAX_CHARACTERS = 1_048_576, 32_767
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
NO_TIME = (1980, 1, 1, 0, 0, 0)  # the earliest that an archive can state

# By its first row and its column, the last row of each merged range.
Merged = dict[int, dict[int, int]]

warnings.filterwarnings("ignore", module="openpyxl")  # They concern styles, not values.


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(f"{name}: damaged, or not an .xlsx workbook; save it again") from error


def read_workbook(
    name: str,
    stream: IO[bytes],
    columns: Sequence[Column],
    title: str | None,
    has_header: bool | None,
) -> Sheet:
    with parsing(name):
        archive = ZipFile(stream)
    for part in archive.infolist():
        if part.file_size > max(LARGE_PART, MAX_PACKING * part.compress_size):
            raise InputError(
                f"{name}: a part unpacks to {part.file_size:,} bytes; above 50 MB, the limit "
                f"is {MAX_PACKING} times its packed size; save the table as CSV"
            )
    with parsing(name):
        tabs = load_workbook(stream, read_only=True, data_only=True).worksheets
        # A program that cannot compute formulas may store 0 for each, and ask Excel to do it.
        is_uncomputed = b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
    stated_widths = {tab: tab.max_column or 0 for tab in tabs}
    headers = {
        tab: header
        for tab in candidate_tabs(name, tabs, title)
        if (header := find_header(records(name, tab, 1, {}), columns, has_header))
    }
    if not headers:
        raise InputError(f"{name}: the sheet is empty")
    if len(fitting := [quoted(tab.title) for tab in headers if headers[tab].complete]) > 1:
        raise InputError(
            f"{name}: the sheets {' and '.join(fitting)} have the wanted columns; "
            "name one with --sheet, or hide the others"
        )
    tab = max(headers, key=lambda tab: (headers[tab].complete, headers[tab].matches))
    with parsing(name):
        merged, formulas = scan(tab)
    if unsaved := [cell for cell, value in formulas.items() if is_uncomputed or not value]:
        raise InputError(
            f"{name}, cell {unsaved[0]}: a formula with no saved value; "
            "open the file in Excel and save it"
        )
    # Beside the named columns there may be notes, or just formatted cells.
    read = partial(records, name, tab, headers[tab].number, merged)
    width = max(len(cells) for _, cells in islice(read(), TOP_ROWS))
    if has_header is not False:
        width = max(width, stated_widths[tab])
    cells = headers[tab].cells
    header = headers[tab]._replace(cells=cells + [""] * (width - len(cells)))
    return grid_sheet(name, header, read, columns, "row", has_header)


def candidate_tabs(name: str, tabs: list[Any], title: str | None) -> list[Any]:
    if title is None:
        return [tab for tab in tabs if tab.sheet_state == "visible"]
    if named := [tab for tab in tabs if tab.title.strip().casefold() == title.strip().casefold()]:
        return named
    present = ", ".join(quoted(tab.title) for tab in tabs)
    raise InputError(f"{name}: no sheet {quoted(title)}; the sheets are {present}")


def scan(tab: Any) -> tuple[Merged, dict[str, str]]:
    """Take from the sheet's XML what openpyxl skips: merged ranges, and bare formulas' values."""
    merged: Merged = {}
    formulas: dict[str, str] = {}
    text = ""
    with tab._get_source() as source:
        while block := source.read(BLOCK):
            text = text[-LONGEST_CELL:] + block.decode("latin-1")
            formulas.update(BARE_FORMULA.findall(text))
            for column, first, _, last in map(range_boundaries, MERGED_RANGE.findall(text)):
                merged.setdefault(first, {})[column] = last
    return merged, formulas


def records(name: str, tab: Any, start: int, merged: Merged) -> Iterator[NumberedCells]:
    """Yield the rows from the header at `start` on, without their trailing empty cells.

    A cell that is merged down over several rows is stored in the first, but belongs to each.
    """
    tab.reset_dimensions()  # Some programs understate the size, which would cut rows off.
    merged_until: dict[int, int] = {}
    cells: dict[int, str] = {}
    with parsing(name):
        for number, row in enumerate(tab.iter_rows(min_row=start), start):
            own = {cell.column: cell_text(cell) for cell in row if cell.value is not None}
            from_above = {x: cells[x] for x in cells if number <= merged_until.get(x, 0)}
            cells = own | from_above
            if number > start:
                merged_until |= merged.get(number, {})
            yield number, [cells.get(x + 1, "") for x in range(max(cells))] if own else []


def cell_text(cell: Any) -> str:
    if cell.data_type == "e":  # An error, such as #N/A, is no value.
        return ""
    if cell.data_type == "s":
        return LINE_END.sub("\n", cell.value)
    text = TypedCell(as_text(cell.value).removesuffix(" 00:00:00"))
    text.value, text.number_format = cell.value, cell.number_format
    return text


class TimelessArchive(ZipFile):
    """Its parts do not say when they were written, so the same table gives the same bytes."""

    def open(self, *arguments: Any, **options: Any) -> IO[bytes]:
        arguments[0].date_time = NO_TIME
        return super().open(*arguments, **options)


def write_workbook(name: str, path: Path, rows: Iterable[list[Any]]) -> None:
    workbook = Workbook(write_only=True)
    workbook.properties.created = workbook.properties.modified = datetime.datetime(*NO_TIME)
    tab = workbook.create_sheet()
    try:
        for number, row in enumerate(rows, 1):
            if number > MAX_ROWS or len(row) > MAX_COLUMNS:
                size = f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns"
                raise InputError(f"{name}: Excel holds {size}; write a .csv")
            tab.append([excel_cell(tab, value, f"{name}, row {number}") for value in row])
        with TimelessArchive(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()
    finally:
        for unfinished in (tab._rows, tab._writer):
            with suppress(Exception):  # It would repeat, at exit, the error that is on its way.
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
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{place}: an Excel cell holds 32,767 characters; write a .csv")
    if not text:
        return None
    cell = WriteOnlyCell(tab, text)
    cell.data_type = "s"  # Otherwise text that starts with = is stored as a formula.
    return cell
