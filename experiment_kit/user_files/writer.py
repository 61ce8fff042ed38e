"""Writing rows as they come, to standard output or to a file that appears only when whole."""

import csv
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import atomic_path, is_stream
from experiment_kit.storage.plain_csv import escape_formula
from experiment_kit.user_files.cells import as_text
from experiment_kit.user_files.columns import distinct

Rows = Iterable[list[Any]]


def write_rows(out: Path | None, header: list[str], rows: Rows, *, as_json: bool = False) -> None:
    """Write a file in the format of its suffix, or else CSV or JSON to standard output."""
    if out is None:
        text = (json_list if as_json else delimited)(header, started(rows))
        sys.stdout.buffer.writelines(map(encoded, text))  # Bytes bypass the locale.
        sys.stdout.flush()
    elif out.suffix.lower() == ".xlsx":
        from experiment_kit.user_files.excel import write_workbook

        with atomic_path(out) as temporary:
            write_workbook(str(out), temporary, chain([header], rows))
    elif text_format := TEXT_FORMATS.get(out.suffix.lower(), delimited if is_stream(out) else None):
        with atomic_path(out) as temporary, temporary.open("wb") as stream:
            stream.writelines(map(encoded, text_format(header, rows)))
    else:
        raise InputError(f"{out}: the name must end in {', '.join(TEXT_FORMATS)} or .xlsx")


def started(rows: Rows) -> Rows:
    """Compute the first row now, so that a failure there prints no stray header."""
    rest = iter(rows)
    return chain(list(islice(rest, 1)), rest)


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # Half an emoji stays a JSON escape.


def delimited(header: list[str], rows: Rows, separator: str = ",") -> Iterator[str]:
    # `writerow` returns what `write` does. Only with its default line end, CRLF, does it quote
    # a cell that holds either character, so the line end is swapped afterwards.
    writer = csv.writer(SimpleNamespace(write=lambda line: line[:-2] + "\n"), delimiter=separator)
    for row in chain([header], rows):
        yield writer.writerow([escape_formula(as_text(cell).replace("\0", "")) for cell in row])


def json_objects(header: list[str], rows: Rows) -> Iterator[str]:
    keys = distinct(header)
    encoder = json.JSONEncoder(ensure_ascii=False, default=str)
    for row in rows:
        yield encoder.encode(dict(zip(keys, map(json_value, row), strict=True)))


def json_value(cell: Any) -> Any:
    if hasattr(cell, "tolist"):  # NumPy
        cell = cell.tolist()
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def json_lines(header: list[str], rows: Rows) -> Iterator[str]:
    return (item + "\n" for item in json_objects(header, rows))


def json_list(header: list[str], rows: Rows) -> Iterator[str]:
    yield "["
    for index, item in enumerate(json_objects(header, rows)):
        yield (",\n" if index else "\n") + item
    yield "\n]\n"


TEXT_FORMATS: dict[str, Callable[[list[str], Rows], Iterator[str]]] = {
    ".csv": delimited,
    ".tsv": partial(delimited, separator="\t"),
    ".jsonl": json_lines,
    ".json": json_list,
}
