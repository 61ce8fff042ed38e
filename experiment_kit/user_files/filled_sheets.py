"""Checks that an output file will not replace labels that a person has filled in."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from experiment_kit.errors import InputError
from experiment_kit.user_files import Column, Sheet, open_sheet
from experiment_kit.user_files.cells import as_text, quoted
from experiment_kit.user_files.columns import simplified

COLUMNS = (
    Column("key", ("sample_key",), required=False),
    Column("gold", ("gold",), required=False),
)
SAMPLE_KEY = re.compile(r"(random|uncertain)-\d+-of-\d+-\d+-[\w-]+")
PREDICTION = re.compile(r"prediction(_\d)?")
HEADER_BYTES = 10_000
ADVICE = "choose another output file, or delete this one yourself"

# Whether the cell that a row has in a column came from the input, rather than from a person.
IsCopied = Callable[[str, Mapping[str, str]], bool]


def refuse_to_replace_a_sheet(path: Path | None, input_columns: Collection[str] = ()) -> None:
    """Stop if `path` is a sheet from `sample`, or if a person has filled its column `gold`.

    Earlier predictions may be replaced, even if they copied such columns from their input. But a
    column `gold` that neither a sheet nor the `input_columns` explain was inserted by a person.
    """
    if path is None or not path.is_file():
        return
    is_sheet = False
    try:
        with open_sheet(path, COLUMNS) as sheet:
            copied = _copied_columns(sheet.header)
            own = {role for role, name in sheet.found.items() if name not in copied}
            if "key" not in sheet.found and "gold" not in map(simplified, input_columns):
                own |= sheet.found.keys()
            # This stands if a row below cannot be read.
            is_sheet = bool(own)
            is_sheet = "key" in own or _holds_keys_or_labels(sheet, len(copied), "gold" in own)
    except InputError:
        with path.open("rb") as file:  # a damaged sheet may still be repaired
            first_line = file.readline(HEADER_BYTES)
        is_sheet = is_sheet or (b"sample_key" in first_line and b"prediction" not in first_line)
    if is_sheet:
        raise InputError(f"{path}: is a sheet for a person's labels, which would be lost; {ADVICE}")


def _copied_columns(header: list[str]) -> list[str]:
    """The columns that `predict` took over from its input, which precede the prediction."""
    predictions = [position for position, name in enumerate(header) if PREDICTION.fullmatch(name)]
    return header[: max(predictions, default=0)]


def _holds_keys_or_labels(sheet: Sheet, first_column: int, has_gold: bool) -> bool:
    """The keys give a sheet away even if all its columns were renamed."""
    rows = sheet.rows_of_any_length()
    for row in rows if has_gold else islice(rows, 1):
        if has_gold and row.values["gold"]:
            return True
        if any(SAMPLE_KEY.fullmatch(as_text(cell)) for cell in row.cells[first_column:]):
            return True
    return False


def refuse_to_replace_entries(path: Path, is_copied: IsCopied) -> None:
    """Stop if the table at `path` holds anything that was not copied from the input.

    A person may write labels under any heading, or under none, so all else is taken for labels.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    if _count_tabs(path) > 1:
        raise InputError(f"{path}: has several tabs, which may hold labels; {ADVICE}")
    try:
        with open_sheet(path, COLUMNS) as sheet:
            filled: set[str] = set()
            for row in sheet.rows_of_any_length():
                cells = dict(zip(sheet.header, map(as_text, row.cells), strict=True))
                filled |= {x for x in cells if cells[x].strip() and not is_copied(x, cells)}
    except InputError as error:
        raise InputError(f"{path}: has been edited, and may hold labels; {ADVICE}") from error
    if others := [name for name in sheet.header if name in filled]:
        raise InputError(
            f"{path}: already holds labels or notes in column {quoted(others[-1])}; {ADVICE}"
        )


def _count_tabs(path: Path) -> int:
    if not is_zipfile(path):
        return 1
    with ZipFile(path) as workbook:
        return sum(bool(re.fullmatch(r"xl/worksheets/[^/]+", name)) for name in workbook.namelist())
