"""Finding out which rows of two or more files are about the same item.

Rows are paired by whichever of `sample_key`, id and text pairs the most of them. If that is
ambiguous, the files are refused. Only a bare list of answers is paired by position unasked.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Row, Sheet
from experiment_kit.user_files.cells import as_text, is_missing, quoted, unescape_formula
from experiment_kit.user_files.columns import simplified

ID_NAMES = ("sample_key", "id", "post_id", "sentence_id", "tweet_id")
WHOLE_NUMBER = re.compile(r"([+-]?\d{1,99})(\.0*)?")
KEY_CHARACTERS = 10_000  # This is far less than is left of a cell that was cut to fit Excel.
# Editors change quotes, and a workbook cannot hold control characters.
PLAIN = str.maketrans("‘’“”", "''\"\"") | dict.fromkeys(range(1, 32), " ") | {0: None}
WAY_OUT = "name the column that identifies a row with --id-column, or give --by-position"

# For each file, the number of its row about one item, or None if it has no such row.
Unit = tuple[int | None, ...]
# For each part of an item's text, such as its claim, the names that its column may have.
TextNames = Iterable[Sequence[str]]


def plain_text(cell: str) -> str:
    """What is left of a text after any editor, spreadsheet or output of ours."""
    text = unicodedata.normalize("NFKC", unescape_formula(cell)).translate(PLAIN)
    return " ".join(text.casefold().split())[:KEY_CHARACTERS]


def by_value(code: str) -> str:
    """One spelling for a whole number, as spreadsheets write 007 as 7 and data frames as 7.0."""
    number = WHOLE_NUMBER.fullmatch(code)
    return str(int(number[1])) if number else code


@dataclass(frozen=True)
class KeyedRows:
    """One file's answers, and its other columns by name. An empty answer is a missing one."""

    name: str
    answers: Sequence[Any]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    places: Sequence[str] = ()

    @classmethod
    def of(
        cls, sheet: Sheet, rows: Sequence[Row], answers: Sequence[Any], hidden: Collection[str]
    ) -> "KeyedRows":
        """The `hidden` columns, which hold the answers, identify no row."""
        columns = {
            name: [as_text(row.cells[position]).strip() for row in rows]
            for position, name in enumerate(sheet.header)
            if name not in hidden and not name.startswith("p_")
        }
        return cls(sheet.name, answers, columns, [row.place for row in rows])

    def place(self, row: int) -> str:
        return self.places[row] if self.places else f"{self.name}, row {row + 1}"

    def find(self, *names: str) -> Sequence[str]:
        """The cells of the first of these columns that the file has, or else none."""
        own = {simplified(name): cells for name, cells in self.columns.items()}
        return next(filter(None, map(own.get, map(simplified, names))), ())

    def column(self, name: str) -> Sequence[str]:
        if not (cells := self.find(name)):
            others = ", ".join(map(quoted, list(self.columns)[:20])) or "none"
            raise InputError(f"{self.name}: no column {quoted(name)}; its others are {others}")
        return cells


class _Pairing(NamedTuple):
    name: str
    matches: int  # how many values of the key are in several files
    units: list[Unit]
    fault: str


def pair_rows(
    files: Sequence[KeyedRows],
    id_column: str | None = None,
    by_position: bool = False,
    texts: TextNames = (("text",),),
) -> list[Unit]:
    """Group the files' rows into units. Every row is in exactly one unit."""
    if id_column and by_position:
        raise InputError("give --id-column or --by-position, not both")
    if id_column:
        trials = [_paired(files, id_column, [_ids(x, x.column(id_column)) for x in files])]
    elif by_position or sum(bool(file.columns) for file in files) < 2:
        return _by_position(files)
    else:
        trials = _by_each_key(files, texts)
    best = max(trials, key=lambda trial: (trial.matches, not trial.fault))
    if not best.matches:
        names = " and ".join(file.name for file in files)
        raise InputError(f"{names}: their rows do not match by sample_key, id or text; {WAY_OUT}")
    if best.fault:
        raise InputError(f"{best.fault}; {WAY_OUT}")
    for other in trials:
        if not other.fault and other.matches == best.matches and {*other.units} != {*best.units}:
            raise InputError(f"{best.name} and {other.name} pair different rows; {WAY_OUT}")
    log.info(f"The rows are paired by {best.name}.")
    return best.units


def pair_every_row(
    first: KeyedRows,
    second: KeyedRows,
    id_column: str | None = None,
    by_position: bool = False,
    texts: TextNames = (("text",),),
) -> list[tuple[int, int]]:
    """Like `pair_rows`, for two files in which every row that has an answer must find its pair."""
    units = pair_rows([first, second], id_column, by_position, texts)
    pairs = sorted((one, other) for one, other in units if one is not None and other is not None)
    for side, (file, other_file) in enumerate([(first, second), (second, first)]):
        paired = {pair[side] for pair in pairs}
        if alone := [x for x, answer in enumerate(file.answers) if answer and x not in paired]:
            raise InputError(
                f"{file.place(alone[0])}: this item is not in {other_file.name}, which lacks "
                f"{len(alone):,} in all; both files must hold the same items"
            )
    return pairs


def answers_to_score(
    gold: KeyedRows, guesses: KeyedRows, id_column: str | None, by_position: bool, texts: TextNames
) -> list[tuple[Any, Any]]:
    """Each gold answer with the guess for its item. The two may be columns of one file."""
    if (is_one_file := gold.name == guesses.name) and gold.columns == guesses.columns:
        raise InputError(f"{gold.name}: one column would be scored against itself; name the two")
    rows = pair_every_row(gold, guesses, id_column, by_position or is_one_file, texts)
    pairs = [(gold.answers[x], guesses.answers[y]) for x, y in rows if gold.answers[x]]
    unanswered = sum(not guess for _, guess in pairs)
    log.info(f"Scoring {len(pairs):,} labelled items, of which {unanswered:,} have no answer.")
    return pairs


def _by_position(files: Sequence[KeyedRows]) -> list[Unit]:
    count = len(files[0].answers)
    for file in files:
        if len(file.answers) != count:
            raise InputError(
                f"{file.name}: {len(file.answers):,} rows, but {files[0].name} has {count:,}"
            )
    log.info("The rows are paired by position.")
    return [(row,) * len(files) for row in range(count)]


def _ids(file: KeyedRows, cells: Sequence[str]) -> list[str]:
    """A row that has no id belongs with no other, so its place stands in for one."""
    return [
        file.place(row) if is_missing(cell) else by_value(unescape_formula(cell))
        for row, cell in enumerate(cells)
    ]


def _joined(*columns: Iterable[str]) -> list[str]:
    return list(map(" | ".join, zip(*columns, strict=True)))


def _by_each_key(files: Sequence[KeyedRows], names: TextNames) -> list[_Pairing]:
    parts = [each for each in names if all(file.find(*each) for file in files)]
    texts = [_joined(*(map(plain_text, file.find(*each)) for each in parts)) for file in files]
    shared = (name for name in ID_NAMES if all(file.find(name) for file in files))
    ids = {name: [_ids(file, file.find(name)) for file in files] for name in shared}
    trials = [_paired(files, name, ids[name], texts if parts else ()) for name in ids]
    trials.append(_paired(files, "text", texts))
    for name in ids if parts else ():  # An article's id, say, and a sentence that others have too.
        trials.append(_paired(files, f"{name} and text", list(map(_joined, ids[name], texts))))
    return trials


def _paired(
    files: Sequence[KeyedRows],
    name: str,
    keys: Sequence[Sequence[str]],
    texts: Sequence[Sequence[str]] = (),
) -> _Pairing:
    """Pair the rows that have equal `keys`. They must also have equal `texts`, if any are given."""
    copies: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in files])
    for side, values in enumerate(keys):
        for row, value in enumerate(values):
            copies[value][side].append(row)
    units, matches, fault = list[Unit](), 0, ""
    for value, rows in sorted(copies.items()):
        units += zip_longest(*rows)
        held = {side: own for side, own in enumerate(rows) if own}
        matches += len(held) - 1
        # The order of a value's copies matters if they have different answers in two files, or
        # in one file while another has fewer copies.
        varied = sum(len({files[side].answers[x] for x in own}) > 1 for side, own in held.items())
        if varied > (len(set(map(len, held.values()))) == 1):
            cause = "is repeated"
        elif texts and len({texts[side][x] for side, own in held.items() for x in own}) > 1:
            cause = "stands beside different texts"
        else:
            continue
        places = " and ".join(files[side].place(own[-1]) for side, own in held.items())
        fault = fault or f"{places}: the {name} {quoted(value)} {cause}"
    return _Pairing(name, matches, units, fault)
