"""Writing our own tables as CSV, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from experiment_kit.storage.files import write_text

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
NUMBER = re.compile(r" *[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%? *")


def escape_formula(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def write_csv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape_formula(x) if isinstance(x, str) else x for x in row] for row in rows
    )
    write_text(path, text.getvalue())
