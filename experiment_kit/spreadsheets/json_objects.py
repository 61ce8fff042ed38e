"""JSON Lines and JSON lists of objects, one object in memory at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets.cells import MAX_CELL_CHARACTERS
from experiment_kit.spreadsheets.columns import Column, distinct
from experiment_kit.spreadsheets.sheet import Sheet
from experiment_kit.spreadsheets.source import TextFile

BLOCK = 1 << 16
# Joining files leaves byte-order marks between objects.
NEXT_TOKEN = re.compile(r"[^\s,\ufeff]")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) == len(pairs):
        return unique
    keys, values = zip(*pairs, strict=True)
    return dict(zip(distinct(list(keys)), values, strict=True))


DECODER = json.JSONDecoder(
    object_pairs_hook=without_repeats, parse_constant=lambda _: None, strict=False
)


def numbered_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """`json.load` would hold a whole list in memory, so the decoder gets a sliding window."""
    window, start, line, in_list, cause = "", 0, 1, False, ""
    with file.open() as stream:
        while True:
            if token := NEXT_TOKEN.search(window, start):
                line, start = line + window.count("\n", start, token.start()), token.start()
                if token[0] == ("]" if in_list else "["):
                    in_list, start = not in_list, start + 1
                    continue
                if token[0] != "{":
                    cause = 'expected a JSON object such as {"text": "..."}'
                    break
                try:
                    value, end = DECODER.raw_decode(window, start)
                except (ValueError, RecursionError) as error:
                    cause = f"the object is cut off or not JSON ({getattr(error, 'msg', error)})"
                else:
                    yield line, value
                    line, start, cause = line + window.count("\n", start, end), end, ""
                    continue
            window, start = window[start:], 0
            if len(window) > MAX_CELL_CHARACTERS or not (more := stream.read(BLOCK + len(window))):
                break
            window += more
    if cause or in_list:
        raise InputError(f"{file.name}, line {line}: {cause or 'the list is cut off before its ]'}")


def read_json_objects(file: TextFile, columns: Sequence[Column], is_list: bool) -> Sheet:
    # A key may first appear in the last object, so the header takes a pass of its own.
    keys = list(dict.fromkeys(key for _, item in numbered_objects(file) for key in item))
    if not keys:
        raise InputError(f"{file.name}: the file is empty")
    records = (
        (count if is_list else line, [item.get(key) for key in keys] if item else [])
        for count, (line, item) in enumerate(numbered_objects(file), 1)
    )
    return Sheet(file.name, keys, records, columns, "item" if is_list else "line")
