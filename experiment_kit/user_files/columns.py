"""Finding the header row of a table, and finding the wanted columns in it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from textwrap import shorten
from typing import NamedTuple

from experiment_kit.errors import InputError
from experiment_kit.user_files.cells import MAX_COLUMNS, is_blank, quoted

# The header is looked for among this many rows, from the first that is filled.
TOP_ROWS = 50

# What `predict` calls its column, and what other programs call theirs.
OUR_PREDICTION = re.compile(r"prediction\d?")
OTHERS_PREDICTIONS = (
    *("predicted", "predictions", "pred", "preds", "y pred"),
    *("predicted label", "pred label", "predicted class", "predicted frame"),
)
# On a forum `comment` holds the texts, but coding tools put the coder's notes there, and the
# texts under one of these names.
CODED_TEXTS = ("segment", "quotation", "quotation content", "excerpt", "coded text")

# A line or row number, and the cells found there.
NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    """A column that the caller wants, and will refer to by its `role`.

    It is found by its usual `names`, unless the user has `chosen` one with the command's `option`.
    A table in which two of the names occur is refused, or if there is no such option, the earlier
    of the `names` counts. A name that is `chosen_elsewhere`, for another file of the same command,
    counts as chosen if this table has it too. Where a text is cut off or missing, that of a
    `fuller` column is read instead.
    """

    role: str
    names: tuple[str, ...]
    chosen: str | None = None
    option: str = ""
    required: bool = True
    fuller: tuple[str, ...] = ()
    chosen_elsewhere: str | None = None


class Header(NamedTuple):
    """A row that may be the header. Of two, the likelier one compares as greater."""

    complete: bool
    matches: int
    heads_a_table: bool  # It has several cells, and most rows below it have as many.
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
    names, seen, clashes = list(header), {""}, {}
    for position, name in enumerate(header):
        if name in seen:
            clashes[position] = name or f"column_{position + 1}"
        seen.add(name)
    for position, name in zip(clashes, unique_names(header, [*clashes.values()]), strict=True):
        names[position] = name
    return names


def named(header: list[str], names: Iterable[str]) -> list[int]:
    """Return the positions of the columns that have any of the names, in the names' order."""
    keys = list(map(simplified, header))
    present = (key for key in dict.fromkeys(map(simplified, names)) if key in keys)
    return [position for key in present for position, each in enumerate(keys) if each == key]


def _candidates(header: list[str], columns: Sequence[Column]) -> dict[str, list[int]]:
    """Return the positions at which each role could be. A chosen column is no other's."""
    found = {}
    for column in columns:
        if name := column.chosen or column.chosen_elsewhere:
            names = distinct(header)
            found[column.role] = [names.index(name)] if name in names else named(names, [name])[:1]
    for column in columns:
        if not column.chosen and not found.get(column.role):
            taken = [positions[0] for positions in found.values() if positions]
            found[column.role] = [at for at in named(header, column.names) if at not in taken]
    return found


def match(header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """Return the position of each role for which the header has a column."""
    return {role: found[0] for role, found in _candidates(header, columns).items() if found}


def needed(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.required or column.chosen]


def locate(source: str, header: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """Like `match`, but refuse a header that has no column for a role, or two."""
    names, candidates = distinct(header), _candidates(header, columns)
    for column in columns:
        found = candidates[column.role]
        advice = f"; name one with {column.option}" if column.option else ""
        if not found and needed([column]):
            usual = (x for x in column.names if not re.search(r"_\d$", x))
            sought = " or ".join(map(quoted, [column.chosen] if column.chosen else [*usual][:5]))
            present = shorten(", ".join(map(quoted, names)), 400, placeholder=" …")
            if column.chosen and column.chosen.isdecimal():
                advice += ", or give --no-header if the file has none"
            raise InputError(f"{source}: no column {sought}; the columns are {present}{advice}")
        if found and advice and len(rivals := _rivals(header, column, found)) > 1:
            one, other = (quoted(names[position]) for position in rivals[:2])
            raise InputError(f"{source}: either column {one} or {other} could be meant{advice}")
    return match(header, columns)


def _rivals(header: list[str], column: Column, found: list[int]) -> list[int]:
    """Of the columns `found` for a role, those between which only the user can choose.

    Where predictions are wanted, ours outrank those of other programs, and these outrank labels.
    The sentences that `predict --by-sentence` wrote outrank the texts beside them.
    """
    first = simplified(header[found[0]])
    if OUR_PREDICTION.fullmatch(first) or (first == "sentence" and "sentence_number" in header):
        return []
    if first == "comment" and not (column.chosen or column.chosen_elsewhere):
        return found + named(header, CODED_TEXTS)
    predictions, fuller = named(header, OTHERS_PREDICTIONS), named(header, column.fuller)
    return [at for at in found if at in predictions] or [at for at in found if at not in fuller]


def find_header(
    rows: Iterable[NumberedCells], columns: Sequence[Column], has_header: bool | None
) -> Header | None:
    """Return the first row that names the wanted columns, or else the one that comes nearest.

    If the user has said whether the table `has_header`, it starts in the first row that is filled.
    """
    top = list(islice(dropwhile(lambda row: is_blank(row[1]), rows), TOP_ROWS))
    wanted = {column.role for column in needed(columns) or columns}
    headers, fullest = [], 0
    for index, (number, cells) in enumerate(top if has_header is None else top[:1]):
        below = [row for _, row in top[index + 1 :] if row]
        positions = match(cells, columns)
        filled = sum(bool(cell.strip()) for cell in cells)
        # One usual name by itself may be a value, such as `comment` in a column of kinds of post.
        # As a name it stands under a shorter title, a `# ` or an empty row, and never recurs.
        if index and len(positions) == 1 and not any(column.chosen for column in columns):
            [at] = positions.values()
            is_under_a_title = filled > fullest or index == filled == 1
            recurs = any(row != cells and row[at : at + 1] == [cells[at]] for row in below)
            positions = positions if is_under_a_title and not recurs else {}
        fullest = max(fullest, filled) if filled and not cells[0].startswith("# ") else 0
        as_wide = sum(len(row) == len(cells) for row in below)
        heads_a_table = filled > 0 and len(cells) > 1 and 2 * as_wide > len(below)
        complete = wanted <= positions.keys()
        headers.append(Header(complete, len(positions), heads_a_table, -number, len(cells), cells))
        # A lone name may be the title of a wider table, so there the search goes on.
        if (complete and filled > 1) or len(cells) > MAX_COLUMNS:
            break
    return max(headers, default=None)
