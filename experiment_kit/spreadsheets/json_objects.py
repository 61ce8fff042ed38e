"""JSON Lines and JSON lists of objects, one object in memory at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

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


class Scanner:
    """A window that slides over JSON text and knows its line."""

    def __init__(self, name: str, stream: TextIO) -> None:
        self.name, self.stream = name, stream
        self.window, self.position, self.line = "", 0, 1

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.line}: {cause}")

    def move_to(self, position: int) -> None:
        self.line += self.window.count("\n", self.position, position)
        self.position = position

    def read_more(self) -> bool:
        rest = self.window[self.position :]
        block = self.stream.read(max(BLOCK, len(rest))) if len(rest) < MAX_CELL_CHARACTERS else ""
        self.window, self.position = rest + block, 0
        return bool(block)

    def peek(self) -> str:
        """Move to the next token and return its first character, or "" at the end."""
        while not (token := NEXT_TOKEN.search(self.window, self.position)):
            if not self.read_more():
                return ""
        self.move_to(token.start())
        return token[0]

    def take_object(self) -> dict[str, Any]:
        while True:
            try:
                value, end = DECODER.raw_decode(self.window, self.position)
            except json.JSONDecodeError as error:
                if not self.read_more():
                    raise self.error(f"the object is cut off or not JSON ({error.msg})") from error
            except (RecursionError, ValueError) as error:
                raise self.error("the object is too deep, or a number too long") from error
            else:
                self.move_to(end)
                return value


def numbered_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open() as stream:
        scanner = Scanner(file.name, stream)
        in_list = False
        while token := scanner.peek():
            if token == "{":
                yield scanner.line, scanner.take_object()
            elif token == ("]" if in_list else "["):
                in_list = not in_list
                scanner.move_to(scanner.position + 1)
            else:
                raise scanner.error('expected a JSON object such as {"text": "..."}')
        if in_list:
            raise scanner.error("the list is cut off before its closing ]")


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
