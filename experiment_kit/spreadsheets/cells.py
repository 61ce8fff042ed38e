"""Single cells as text."""

import json
import math
import re
from typing import Any

MAX_TEXT_CHARACTERS = 100_000
# Bounds the memory that an unclosed quote or brace can take, in any column.
MAX_CELL_CHARACTERS = 20_000_000
EXCEL_MAX_CHARACTERS = 32_767
KEY_CHARACTERS = 10_000  # far fewer than are left of a cell that was cut to fit Excel

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
NUMBER = re.compile(r" *[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%? *")
CONTROLS = re.compile(r"[\x01-\x1f]")
# JSON can hold half an emoji, which no encoding can write.
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# What sites, spreadsheets and data frames put where there is no text.
PLACEHOLDER = re.compile(
    r"n/?a|nan|nat|null|none|undefined|<na>|\\n|#(n/a|name\?|div/0!|(value|ref|num|null|spill)!)"
    r"|(\[ ?(removed|deleted|unavailable|redacted)( by \w+)? ?\] ?){1,2}"
    r"|<media omitted>|this message was deleted\.?",
    re.IGNORECASE,
)


class TypedCell(str):
    """A workbook's number, date or truth value as text, which goes back into one as it was."""

    value: Any
    number_format: str

    @classmethod
    def of(cls, text: str, value: Any, number_format: str) -> "TypedCell":
        cell = cls(text)
        cell.value, cell.number_format = value, number_format
        return cell


def is_placeholder(text: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(text))


def defuse(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def undefuse(cell: str) -> str:
    """The text that `defuse` was given, for labels that come back in our own output."""
    return cell[1:] if defuse(cell[1:]) == cell else cell


def row_key(cell: str) -> str:
    """What an id or a text has in common with its copy in any of our outputs."""
    return " ".join(CONTROLS.sub(" ", undefuse(cell).replace("\0", "")).split())[:KEY_CHARACTERS]


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else LONE_SURROGATE.sub("\ufffd", cell)
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, list | tuple) and not any(isinstance(x, list | dict) for x in cell):
        return "; ".join(map(as_text, cell))
    if isinstance(cell, bool | list | tuple | dict):
        return as_text(json.dumps(cell, ensure_ascii=False, default=str))
    return str(cell)


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def quoted(text: str) -> str:
    """A user's text, short and on one line, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
