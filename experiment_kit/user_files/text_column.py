"""Checking the column of texts against the other columns, which may hold the real text."""

import re
from collections.abc import Sequence
from typing import Any

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import as_text, holds_prose, is_placeholder, quoted
from experiment_kit.user_files.columns import Column, simplified

CUT_OFF = re.compile(r"(…|\.\.\.)( ?https?://\S+| ?\[\+\d+ chars\]| ?(see|read) more)?$", re.I)
# On a forum this column holds the posts, but in a coding tool's export it holds the coder's notes.
NOTES = "comment"


class TextColumn:
    """The column from which texts are read, and the columns that nobody has asked for."""

    def __init__(
        self, column: Column, header: list[str], position: int, taken: Sequence[int]
    ) -> None:
        self.column, self.name, self.position = column, header[position], position
        self.free = {at: name for at, name in enumerate(header) if at not in taken}
        by_name = {simplified(name): at for at, name in self.free.items()}
        names = dict.fromkeys(map(simplified, (*column.fuller, *column.names)))
        self.rivals = [by_name[name] for name in names if name in by_name]
        self.usable = set() if column.chosen else set(map(simplified, column.fuller))
        self.mentioned: set[str] = set()

    @property
    def is_guessed(self) -> bool:
        return not self.column.chosen

    def check_guess(self, source: str, top: Sequence[Sequence[Any]]) -> None:
        """Object if, in the `top` rows, another column looks more like the texts than this one."""
        own = _filled([cells[self.position] for cells in top])
        others = {
            name: texts
            for position, name in self.free.items()
            if simplified(name) not in self.usable
            and holds_prose(texts := _filled([cells[position] for cells in top]))
            and 2 * len(set(texts)) > max(len(own), len(texts))
        }
        if not others:
            return
        name = max(others, key=lambda name: _length(others[name]))
        may_be_notes = simplified(self.name) == NOTES
        advice = f"; name the right one with {self.column.option}" if self.column.option else ""
        if may_be_notes and len(others[name]) > len(own):
            raise InputError(
                f"{source}: the texts could be in column {quoted(self.name)}, which is partly "
                f"empty, or in {quoted(name)}{advice}"
            )
        # Under the most usual name, only content that is unlike texts raises a doubt.
        is_usual = simplified(self.name) == simplified(self.column.names[0])
        is_shorter = not is_usual and _length(others[name]) > _length(own)
        is_unlike = not holds_prose(own) or 2 * len(set(own)) < len(set(others[name]))
        if may_be_notes or is_shorter or is_unlike:
            self.mentioned.add(name)
            log.warning(
                f"{source}: the texts are read from column {quoted(self.name)}, but they could be "
                f"in {quoted(name)}{advice}."
            )

    def whole_text(self, cell: str, cells: list[Any], place: str) -> str:
        """Replace a text that is cut off or missing by that of a column known to be `fuller`.

        A column that only might hold the whole text is pointed out, but not used.
        """
        if not self.rivals:
            return cell
        is_absent = not (text := cell.strip()) or is_placeholder(text)
        if not is_absent and not CUT_OFF.search(text[-100:]):
            return cell
        for position in self.rivals:
            other, name = as_text(cells[position]).strip(), self.free[position]
            if len(other) > len(text) and not is_placeholder(other):
                is_used = simplified(name) in self.usable
                self._mention(place, name, "is missing" if is_absent else "is cut off", is_used)
                return other if is_used else cell
        return cell

    def _mention(self, place: str, name: str, fault: str, is_used: bool) -> None:
        if name in self.mentioned:
            return
        self.mentioned.add(name)
        if is_used:
            log.info(f"{place}: where the text {fault}, as here, {quoted(name)} is read instead.")
        else:
            advice = f"; {self.column.option} can choose it" if self.column.option else ""
            log.warning(f"{place}: the text {fault}, but {quoted(name)} holds more{advice}.")


def _filled(cells: Sequence[Any]) -> list[str]:
    """The cells that hold a text, rather than nothing, a number or a nested object."""
    texts = (cell.strip() for cell in cells if isinstance(cell, str))
    return [text for text in texts if text and not text.startswith(("{", "[{"))]


def _length(texts: Sequence[str]) -> int:
    return sum(map(len, texts))
