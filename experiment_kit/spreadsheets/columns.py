"""Finding the header row, and the wanted columns in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets.cells import is_blank, quoted

# The header is looked for among this many rows at the top.
TOP_ROWS = 50
MAX_NAMES_SHOWN = 20

# A line or row number, and the cells found there.
NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    """A column that the caller wants, by its usual `names` unless the user has `chosen` one."""

    role: str
    names: tuple[str, ...]
    chosen: str | None = None
    option: str = ""
    required: bool = True


class Header(NamedTuple):
    """A row that may be the header. Of two, the likelier one compares as greater."""

    complete: bool
    matches: int
    heads_a_table: bool
    earliness: int
    width: int
    cells: list[str]

    @property
    def number(self) -> int:
        return -self.earliness


def simplified(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).lstrip("#").casefold()


def unique_names(header: list[str], added: list[str]) -> list[str]:
    """Names for added columns, numbered where they would collide: `label`, `label_2`."""
    taken = set(map(simplified, header))
    names = []
    for wanted in added:
        name, copy = wanted, 1
        while simplified(name) in taken:
            copy += 1
            name = f"{wanted}_{copy}"
        taken.add(simplified(name))
        names.append(name)
    return names


def distinct(header: list[str]) -> list[str]:
    """The header with its blank and repeated names replaced, so that each can be a key."""
    names: list[str] = []
    for number, name in enumerate(header, 1):
        if not name or name in names:
            [name] = unique_names(header + names, [name or f"column_{number}"])
        names.append(name)
    return names


def match(header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """The position of each role that the header has."""
    keys = list(map(simplified, header))
    positions: dict[str, int] = {}
    for column in columns:
        if column.chosen in header:
            positions[column.role] = header.index(column.chosen)
        elif column.chosen and simplified(column.chosen) in keys:
            positions[column.role] = keys.index(simplified(column.chosen))
    for column in columns:
        usual = [keys.index(key) for key in map(simplified, column.names) if key in keys]
        free = [position for position in usual if position not in positions.values()]
        if free and not column.chosen:
            positions[column.role] = free[0]
    return positions


def missing(positions: dict[str, int], columns: Sequence[Column]) -> list[Column]:
    needed = (column for column in columns if column.required or column.chosen)
    return [column for column in needed if column.role not in positions]


def locate(name: str, header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """Like `match`, but insists on the needed columns and reports rivals for a role."""
    names = distinct(header)
    positions = match(names, columns)
    for column in missing(positions, columns):
        sought = " or ".join(map(quoted, [column.chosen] if column.chosen else usual_names(column)))
        present = ", ".join(map(quoted, names[:MAX_NAMES_SHOWN]))
        more = ", …" if len(names) > MAX_NAMES_SHOWN else ""
        advice = f"; name one with {column.option}" if column.option else ""
        raise InputError(f"{name}: no column {sought}; the columns are {present}{more}{advice}")
    keys = list(map(simplified, header))
    for position in positions.values():
        if keys.count(keys[position]) > 1:
            message = "%s: several columns are named %s; reading column %d"
            log.warning(message, name, quoted(header[position]), position + 1)
    return positions


def usual_names(column: Column) -> list[str]:
    """For a message: a few of them, without numbered copies."""
    return [name for name in column.names if not re.search(r"_\d$", name)][:5]


def find_header(top: list[NumberedCells], columns: Sequence[Column]) -> Header | None:
    """The likeliest header among the top rows; None if all are blank."""
    candidates = []
    fullest_above = 0
    for index, (number, cells) in enumerate(top):
        filled = sum(bool(cell.strip()) for cell in cells)
        positions = match(distinct([cell.strip() for cell in cells]), columns)
        # Under a row that is just as full, one lone "comment" is a value and not a name.
        fullness = filled + (filled > 1 and not cells[0].strip())  # an index has no name
        is_data = len(positions) == 1 and 1 < fullness <= fullest_above
        fullest_above = max(fullest_above, fullness) if filled else 0
        if filled and not is_data:
            fits = [len(row) == len(cells) for _, row in top[index + 1 :] if not is_blank(row)]
            heads_a_table = filled > 1 and 2 * sum(fits) > len(fits)
            complete = not missing(positions, columns)
            likelihood = (complete, len(positions), heads_a_table, -number)
            candidates.append(Header(*likelihood, len(cells), cells))
    return max(candidates, default=None)
