"""Opening a table in whichever format its content shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from experiment_kit.errors import InputError
from experiment_kit.files import reading
from experiment_kit.spreadsheets.cells import MAX_TEXT_CHARACTERS
from experiment_kit.spreadsheets.columns import Column
from experiment_kit.spreadsheets.decoding import choose_encoding
from experiment_kit.spreadsheets.delimited import read_delimited
from experiment_kit.spreadsheets.json_objects import read_json_objects
from experiment_kit.spreadsheets.sheet import Sheet
from experiment_kit.spreadsheets.source import TextFile, first_bytes, plain_file

ZIP_START = b"PK\x03\x04"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Office file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich-text document",
    b"PAR1": "a Parquet file",
}
JSON_START = re.compile(r'(\[\s*)?\{\s*"')
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PLAIN_SUFFIXES = (".txt", ".text", "")


@contextmanager
def open_sheet(
    path: Path | str,
    columns: Sequence[Column],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Iterator[Sheet]:
    """Open a table, or standard input for "-", and find `columns` in it."""
    name = "standard input" if str(path) == "-" else str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    with ExitStack() as cleanup:
        with reading(name):
            plain = plain_file(path, cleanup)
            if is_workbook(name, plain):
                from experiment_kit.spreadsheets.excel import read_workbook

                opened = read_workbook(name, plain, columns, sheet, cleanup)
            else:
                file = TextFile(name, plain, choose_encoding(name, plain, encoding))
                opened = read_text(file, suffix, columns, separator)
        yield opened


def plain_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """Every line of a text file or of standard input, blank ones too, without its line end."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as cleanup, reading(name):
        plain = plain_file(path, cleanup)
        file = TextFile(name, plain, choose_encoding(name, plain, encoding))
        for number, line in enumerate(file.lines(), 1):
            if len(text := line.removesuffix("\n")) > MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: {len(text):,} characters; "
                    f"the limit is {MAX_TEXT_CHARACTERS:,}"
                )
            yield text


def is_workbook(name: str, path: Path) -> bool:
    start = first_bytes(path)
    for signature, kind in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{name}: {kind} cannot be read; save it as CSV or .xlsx")
    return start.startswith(ZIP_START)


def read_text(
    file: TextFile, suffix: str, columns: Sequence[Column], separator: str | None
) -> Sheet:
    with file.open() as stream:
        start = stream.read(4096).lstrip()
    if suffix in JSON_SUFFIXES or JSON_START.match(start):
        return read_json_objects(file, columns, is_list=start.startswith("["))
    return read_delimited(file, columns, separator, may_be_plain=suffix in PLAIN_SUFFIXES)
