"""Reading JSON Lines and JSON lists of objects, with one object in memory at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import check_nesting
from experiment_kit.user_files.cells import MAX_CELL_CHARACTERS, as_text
from experiment_kit.user_files.columns import Column
from experiment_kit.user_files.sheet import Sheet
from experiment_kit.user_files.source import TextFile

BLOCK = 1 << 16
# Joining files leaves byte-order marks between objects.
NEXT_TOKEN = re.compile(r"[^\s,\ufeff]")
DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def objects(file: TextFile) -> Iterator[dict[str, Any]]:
    """`json.load` would hold a whole list in memory, so the decoder gets a sliding window."""
    window, start, number, in_list, cause = "", 0, 1, False, ""
    stream = file.start()
    while True:
        if token := NEXT_TOKEN.search(window, start):
            start = token.start()
            if token[0] == ("]" if in_list else "["):
                in_list, start = not in_list, start + 1
                continue
            if token[0] != "{":
                cause = 'expected a JSON object such as {"text": "..."}'
                break
            try:
                value, end = DECODER.raw_decode(window, start)
            except (ValueError, RecursionError):
                cause = "the object is cut off or not JSON"
            else:
                check_nesting(f"{file.name}, item {number}", window[start:end])
                yield value
                start, number, cause = end, number + 1, ""
                continue
        window, start = window[start:], 0
        if len(window) > MAX_CELL_CHARACTERS or not (more := stream.read(BLOCK + len(window))):
            break
        window += more
    place = f"{file.name}, item {number}"
    check_nesting(place, window[start:])
    if cause or in_list:
        raise InputError(f"{place}: {cause or 'the list is cut off before its ]'}")


def nested(item: Any, path: str) -> Any:
    """Return the value under a name such as `extended_tweet.full_text` or `messages.0.content`."""
    for key in path.split("."):
        if isinstance(item, list):
            item = {str(position): each for position, each in enumerate(item)}
        if not isinstance(item, dict):
            return None
        item = item.get(key)
    return item


def read_json_objects(file: TextFile, columns: Sequence[Column]) -> Sheet:
    names = (y for x in columns for y in (x.chosen, x.chosen_elsewhere, *x.names, *x.fuller))
    wanted = {name for name in names if name and "." in name}
    keys: dict[str, Any] = {}
    present: set[str] = set()
    # A key may first appear in the last object, so the header takes a pass of its own.
    for item in objects(file):
        keys |= dict.fromkeys(item)
        present.update(path for path in wanted - present if nested(item, path) is not None)
    if not keys:
        raise InputError(f"{file.name}: the file is empty")
    paths = sorted(present - keys.keys())

    def cells(item: dict[str, Any]) -> list[Any]:
        return [*map(item.get, keys), *(nested(item, path) for path in paths)]

    header = list(map(as_text, [*keys, *paths]))
    records = enumerate(map(cells, objects(file)), 1)
    return Sheet(file.name, header, records, columns, "item", len(paths))
