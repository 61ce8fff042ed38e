"""Single cells: turning them into text, and recognising those that hold no value."""

import json
import math
import re
from typing import Any

from experiment_kit.storage.plain_csv import escape_formula

MAX_TEXT_CHARACTERS = 100_000
# This bounds the memory that an unclosed quote or brace can take, in any column.
MAX_CELL_CHARACTERS = 20_000_000
MAX_COLUMNS = 16_384  # as in Excel

# JSON can hold half an emoji, which no encoding can write.
LONE_SURROGATE = re.compile("[\ud800-\udfff]")

# The one list of missing values, in lower case. Programs write the words, and people the marks.
MISSING_WORDS = {
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "undefined", "<na>", "\\n"),
    *("#n/a", "#name?", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#spill!"),
}
MISSING_MARKS = {"", "#", "?", "??", "???", ".", "..", "...", "*", "-", "--", "---", "–", "—"}
# Sites put these notices in place of a post that is gone.
REMOVAL_NOTICE = re.compile(
    r"(\[ ?(removed|deleted|unavailable|redacted)( by \w+)? ?\] ?){1,2}"
    r"|<media omitted>|this message was deleted\.?",
    re.IGNORECASE,
)


class TypedCell(str):
    """A workbook's number, date or truth value as text. It is written back with its own type."""

    value: Any
    number_format: str


def is_missing(cell: str) -> bool:
    """Whether a cell that should hold a label, an id or a date says that it has none."""
    value = unescape_formula(cell.strip()).lower()
    return value in MISSING_WORDS or value in MISSING_MARKS


def is_placeholder(text: str) -> bool:
    """Whether a cell only stands in for a text. A mark such as `?` can be a post, so it is not."""
    return text.lower() in MISSING_WORDS or bool(REMOVAL_NOTICE.fullmatch(text))


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe of `escape_formula`, for cells that come back in our own output."""
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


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
    """A user's text, shortened and on one line, for use in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
