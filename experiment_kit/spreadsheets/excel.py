"""Excel workbooks. This module is imported only when one is met, as openpyxl is slow to load."""

import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import WriteOnlyCell

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets.cells import as_text, is_blank, quoted
from experiment_kit.spreadsheets.columns import TOP_ROWS, Column, NumberedCells, find_header
from experiment_kit.spreadsheets.sheet import Sheet, grid_sheet

EXCEL_MAX_ROWS = 1_048_576
EXCEL_MAX_CHARACTERS = 32_767
# Excel stores the carriage return of a pasted line end as an escape.
LINE_END = re.compile(r"(_x000D_|\r)\n?")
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
    name: str, path: Path, columns: Sequence[Column], title: str | None, cleanup: ExitStack
) -> Sheet:
    with parsing(name):
        stream = cleanup.enter_context(path.open("rb"))
        workbook = load_workbook(stream, read_only=True, data_only=True)
    tabs = {tab.title: tab for tab in candidate_tabs(name, workbook.worksheets, title)}
    widths = {title: tab.max_column or 0 for title, tab in tabs.items()}

    def records(title: str, start: int) -> Iterator[NumberedCells]:
        return tab_records(name, tabs[title], start, widths[title])

    tops = {title: list(islice(records(title, 1), TOP_ROWS)) for title in tabs}
    headers = {title: header for title in tabs if (header := find_header(tops[title], columns))}
    if not headers:
        raise InputError(f"{name}: the sheet is empty")
    title = max(headers, key=lambda title: (headers[title].complete, headers[title].matches))
    if sum(header.complete for header in headers.values()) > 1:
        log.warning("%s: reading only the sheet %s; --sheet picks another", name, quoted(title))
    start = headers[title].number + 1
    body, preview = records(title, start), records(title, start)
    return grid_sheet(name, headers[title], body, preview, columns, "row")


def candidate_tabs(name: str, tabs: list[Any], title: str | None) -> list[Any]:
    if title is None:
        return [tab for tab in tabs if tab.sheet_state == "visible"]
    if named := [tab for tab in tabs if tab.title.strip().casefold() == title.strip().casefold()]:
        return named
    present = ", ".join(quoted(tab.title) for tab in tabs)
    raise InputError(f"{name}: no sheet {quoted(title)}; the sheets are {present}")


def tab_records(name: str, tab: Any, start: int, width: int) -> Iterator[NumberedCells]:
    tab.reset_dimensions()  # Some programs understate the size, which would cut rows off.
    rows = enumerate(tab.iter_rows(min_row=start, values_only=True), start)
    while True:
        with parsing(name):  # In batches, so that the caller's own warnings are left alone.
            batch = list(islice(rows, TOP_ROWS))
        if not batch:
            return
        for number, values in batch:
            cells = [*map(cell_text, values), *[""] * (width - len(values))]
            yield number, [] if is_blank(cells) else cells


def cell_text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return LINE_END.sub("\n", as_text(value))


def write_workbook(name: str, path: Path, rows: Iterable[list[Any]]) -> None:
    workbook = Workbook(write_only=True)
    with closing(workbook.create_sheet()) as tab:
        for number, row in enumerate(rows, 1):
            if number > EXCEL_MAX_ROWS:
                raise InputError(f"{name}: Excel holds {EXCEL_MAX_ROWS:,} rows; write a .csv")
            tab.append([excel_cell(tab, value, f"{name}, row {number}") for value in row])
    workbook.save(path)


def excel_cell(tab: Any, value: Any, place: str) -> Any:
    # Excel keeps 15 digits, so a longer number, such as a post's id, is stored as text.
    if isinstance(value, Real) and abs(float(value)) < 1e15:
        return value
    text = NOT_IN_XML.sub(" ", as_text(value))
    if len(text) > EXCEL_MAX_CHARACTERS:
        raise InputError(f"{place}: an Excel cell holds 32,767 characters; write a .csv")
    if not text:
        return None
    cell = WriteOnlyCell(tab, text)
    cell.data_type = "s"  # Otherwise text that starts with = is stored as a formula.
    return cell
