"""Exports that cut a text off, or leave it out, and hold the whole of it in another column."""

import re
from typing import Any

from experiment_kit.errors import log
from experiment_kit.spreadsheets.cells import as_text, is_placeholder, quoted
from experiment_kit.spreadsheets.columns import Column, simplified

CUT_OFF = re.compile(r"(…|\.\.\.)( ?https?://\S+| ?\[\+\d+ chars\]| ?(see|read) more)?$", re.I)


class FullerTexts:
    """A column that is known to be `fuller` is used. One that merely may be is pointed out."""

    def __init__(self, column: Column, header: list[str], taken: list[int]) -> None:
        free = {simplified(name): at for at, name in enumerate(header) if at not in taken}
        names = dict.fromkeys(map(simplified, (*column.fuller, *column.names)))
        self.rivals = [(free[name], header[free[name]]) for name in names if name in free]
        self.usable = set() if column.chosen else set(map(simplified, column.fuller))
        self.option = column.option
        self.mentioned: set[str] = set()

    def best(self, cell: str, cells: list[Any], place: str) -> str:
        if not self.rivals:
            return cell
        is_missing = not (text := cell.strip()) or is_placeholder(text)
        if not is_missing and not CUT_OFF.search(text[-100:]):
            return cell
        for position, name in self.rivals:
            other = as_text(cells[position]).strip()
            if len(other) > len(text) and not is_placeholder(other):
                is_used = simplified(name) in self.usable
                self._mention(place, name, "is missing" if is_missing else "is cut off", is_used)
                return other if is_used else cell
        return cell

    def _mention(self, place: str, name: str, fault: str, is_used: bool) -> None:
        if name in self.mentioned:
            return
        self.mentioned.add(name)
        if is_used:
            log.info(f"{place}: where the text {fault}, as here, {quoted(name)} is read instead.")
        else:
            advice = f"; {self.option} chooses" if self.option else ""
            log.warning(f"{place}: the text {fault}, but {quoted(name)} holds more{advice}.")
