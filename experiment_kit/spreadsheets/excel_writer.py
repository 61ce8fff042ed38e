"""Writing an Excel workbook. Like its reader, this is imported only when it is needed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets.cells import EXCEL_MAX_CHARACTERS, TypedCell, as_text
from experiment_kit.storage.scratch import scratch_file

EXCEL_MAX_ROWS, EXCEL_MAX_COLUMNS = 1_048_576, 16_384
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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
    """Its rows wait in a scratch file of ours, since openpyxl's would outlive a killed process."""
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
