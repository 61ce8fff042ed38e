"""Finding the header row of a table, and finding the wanted columns in it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import is_blank, quoted

# The header is looked for among this many rows at the top.
TOP_ROWS = 50
MAX_NAMES_SHOWN = 20
# A row that could be either a header or a value is a header only under this few title rows.
MAX_TITLE_ROWS = 5

# What other programs call a column of predictions, which often stands beside the gold `label`.
OTHERS_PREDICTIONS = (
    *("predicted", "predictions", "pred", "preds", "y pred"),
    *("predicted label", "pred label", "predicted class", "predicted frame"),
)

# A line or row number, and the cells found there.
NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    """A column that the caller wants, and will refer to by its `role`.

    It is found by its usual `names`, unless the user has `chosen` one with the command's `option`.
    Where its text is cut off or missing, that of a `fuller` column is read instead.
    """

    role: str
    names: tuple[str, ...]
    chosen: str | None = None
    option: str = ""
    required: bool = True
    fuller: tuple[str, ...] = ()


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
    """Name the added columns, with a number where a name is taken: `label`, `label_2`."""
    taken, copies = set(map(simplified, header)), Counter[str]()
    names = []
    for wanted in added:
        name = wanted
        while simplified(name) in taken:
            copies[wanted] += 1
            name = f"{wanted}_{copies[wanted] + 1}"
        taken.add(simplified(name))
        names.append(name)
    return names


def distinct(header: list[str]) -> list[str]:
    """Replace the header's blank and repeated names, so that each name can be a key."""
    first = {name: position for position, name in reversed(list(enumerate(header))) if name}
    clashes = [position for position, name in enumerate(header) if first.get(name) != position]
    wanted = [header[position] or f"column_{position + 1}" for position in clashes]
    renamed = dict(zip(clashes, unique_names(header, wanted) if clashes else (), strict=True))
    return [renamed.get(position, name) for position, name in enumerate(header)]


def match(header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """Return the position of each role for which the header has a column."""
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
    """Like `match`, but refuse a header that lacks a needed column, and warn of repeated names."""
    names = distinct(header)
    positions = match(names, columns)
    for column in missing(positions, columns):
        sought = " or ".join(map(quoted, [column.chosen] if column.chosen else usual_names(column)))
        present = ", ".join(map(quoted, names[:MAX_NAMES_SHOWN]))
        more = ", …" if len(names) > MAX_NAMES_SHOWN else ""
        advice = f"; name one with {column.option}" if column.option else ""
        if column.chosen and column.chosen.isdecimal():
            advice += ", or give --no-header if the file has none"
        raise InputError(f"{name}: no column {sought}; the columns are {present}{more}{advice}")
    keys = list(map(simplified, header))
    for position in positions.values():
        if keys.count(keys[position]) > 1:
            message = "%s: several columns are named %s; reading column %d"
            log.warning(message, name, quoted(header[position]), position + 1)
    return positions


def usual_names(column: Column) -> list[str]:
    """Return a few of the column's names for a message, leaving out mere variants."""
    names = (name for name in column.names if name not in OTHERS_PREDICTIONS)
    return [name for name in names if not re.search(r"_\d$", name)][:5]


def first_row(top: list[NumberedCells], columns: Sequence[Column]) -> Header | None:
    """Like `find_header`, for a user who has said that the table starts in the first row."""
    if not (filled := [(number, cells) for number, cells in top if not is_blank(cells)]):
        return None
    number, cells = filled[0]
    positions = match(distinct([cell.strip() for cell in cells]), columns)
    as_wide = sum(len(others) == len(cells) for _, others in filled)
    heads_a_table = len(cells) > 1 and 2 * as_wide > len(filled)
    is_complete = not missing(positions, columns)
    return Header(is_complete, len(positions), heads_a_table, -number, len(cells), cells)


def find_header(top: list[NumberedCells], columns: Sequence[Column]) -> Header | None:
    """Return the likeliest header among the top rows, or None if they are all blank."""
    candidates: list[Header] = []
    fullest_above = 0
    widths_below = Counter(len(cells) for _, cells in top if not is_blank(cells))
    for index, (number, cells) in enumerate(top):
        if not (filled := sum(bool(cell.strip()) for cell in cells)):
            fullest_above = 0
            continue
        widths_below[len(cells)] -= 1
        heads_a_table = filled > 1 and 2 * widths_below[len(cells)] > widths_below.total()
        positions = match(distinct([cell.strip() for cell in cells]), columns)
        fullness = filled + (filled > 1 and not cells[0].strip())  # An index has no name.
        # Under a row that is just as full, one lone "comment" is a value and not a name.
        is_data = len(positions) == 1 and 1 < fullness <= fullest_above
        fullest_above = max(fullest_above, fullness)
        if len(positions) == 1 and candidates and not is_data:
            [(role, position)] = positions.items()
            column = next(column for column in columns if column.role == role)
            is_data = not column.chosen and (
                _is_repeated_value(top, index, position)
                if heads_a_table
                else not _is_under_a_title(top, index, position, column)
            )
        if not is_data:
            complete = not missing(positions, columns)
            likelihood = (complete, len(positions), heads_a_table, -number)
            candidates.append(Header(*likelihood, len(cells), cells))
    return max(candidates, default=None)


def _is_repeated_value(top: list[NumberedCells], index: int, position: int) -> bool:
    """Whether other rows, which are no copies of this one, have the same word in this place."""
    row = top[index][1]
    return any(x != row and x[position : position + 1] == [row[position]] for _, x in top)


def _is_under_a_title(top: list[NumberedCells], index: int, position: int, column: Column) -> bool:
    """Whether the rows above a lone name are a title, and not a column's own name and values."""
    above = [" ".join(cells).strip() for _, cells in top[:index]]
    titles = list(filter(None, above))
    if all(title.startswith("#") for title in titles):
        return True
    is_usual = simplified(top[index][1][position]) == simplified(column.names[0])
    if " " not in titles[0] or titles[0].endswith("?"):  # It is a name, or a survey's question.
        return is_usual and len(titles) == 1
    return len(titles) <= MAX_TITLE_ROWS and (is_usual or not above[-1])


def is_further_header(cells: list[str], names: list[str]) -> bool:
    """Whether a row just under the header is one that Qualtrics or SurveyMonkey adds to it."""
    return any(
        cell.startswith('{"ImportId":')
        or cell == "Open-Ended Response"
        or simplified(name) == simplified(cell) in ("startdate", "responseid", "recordeddate")
        for name, cell in zip(names, cells, strict=False)
    )
