"""Labels that an annotation tool or a data frame has saved as a list or an object."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets.cells import as_text, quoted

# Where Label Studio, doccano, Prodigy and spaCy keep the names.
KEYS = ("choices", "labels", "label", "taxonomy", "cats", "value", "result")
LIKE_JSON = re.compile(r"""\[*\s*\{\s*["']|\[\s*\[""")
# NumPy prints a list without commas, and R with a c before it.
SPACE_FOR_COMMA = re.compile(r"""(?<=['"\d.])\s+(?=['"\d])(?=(?:[^']*'[^']*')*[^']*$)""")


class UnreadableLabelError(InputError):
    def __init__(self, message: str, cell: str = "") -> None:
        super().__init__(f"the label {quoted(cell)} {message}" if cell else message)
        self.cell = cell


def listed(cell: str) -> list[str]:
    """The labels of `['a', 'b']`, `{"choices": […]}` or a list of spans; none for plain text."""
    if cell.startswith(("[", "{", "(", "c(")):
        for parse in (json.loads, _python_literal):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(value := parse(cell), list | tuple | set | dict) or cell[0] == "c":
                    break
        else:
            if LIKE_JSON.match(cell):
                raise UnreadableLabelError("is cut off or not JSON", cell)
            return []
        return _names(value, cell) or [""]
    return []


def _python_literal(cell: str) -> Any:
    if "," not in cell and len(cell) < 1000:
        cell = SPACE_FOR_COMMA.sub(",", cell)
    return ast.literal_eval(cell.removeprefix("c")[:10_000])


def _names(value: Any, cell: str) -> list[str]:
    match value:
        case [int(), int(), str(label)]:  # a span: its start, end and label
            return [label]
        case list() | tuple() if len(value) > 2 and all(x in (0, 1) for x in value):
            raise UnreadableLabelError("marks labels by position; write their names", cell)
        case list() | tuple():
            return [name for each in value for name in _names(each, cell)]
        case set():
            return sorted(map(as_text, value))
        case dict() if key := next((key for key in KEYS if key in value), None):
            return _names(value[key], cell)
        case dict() if all(x in (0, 1) for x in value.values()):
            return [as_text(name) for name in value if value[name]]
        case dict():
            raise UnreadableLabelError("is an object with no `labels` or `choices`", cell)
    return [as_text(value)]
