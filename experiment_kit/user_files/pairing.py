"""Finding out which rows of two or more files are about the same thing.

Rows are paired by a sheet's `sample_key`, else by id, else by text. An id is checked against the
texts, because spreadsheets round ids and scripts renumber them. Rows are paired by position only
if the files have nothing else in common, and the user is always told.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations

from experiment_kit.errors import InputError, log
from experiment_kit.user_files.cells import (
    as_text,
    holds_prose,
    is_missing,
    quoted,
    unescape_formula,
)
from experiment_kit.user_files.columns import MAX_NAMES_SHOWN, simplified
from experiment_kit.user_files.sheet import Row, Sheet

# The roles that name a row, the most reliable first, and what messages call them.
IDENTIFIERS = {"key": "sample_key", "id": "id"}
KEY_CHARACTERS = 10_000  # This is far less than is left of a cell that was cut to fit Excel.
CONTROLS = re.compile(r"[\x01-\x1f]")
ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0)?")
# Two texts with the same id count as versions of one text if they are at least this similar.
LEAST_SIMILARITY, COMPARED_CHARACTERS = 0.8, 200
# With fewer rows than this, a column of scores could pass for a key by chance.
FEWEST_ROWS_TO_FIND_A_KEY = 5
WAY_OUT = "name the column that identifies a row with --id-column, or give --by-position"

# For each file, the number of its row about one thing, or None if it has no such row.
Unit = tuple[int | None, ...]


def row_key(cell: str) -> str:
    """The part of an id or a text that survives being written to any of our outputs."""
    text = CONTROLS.sub(" ", unescape_formula(cell).replace("\0", ""))
    return " ".join(text.split())[:KEY_CHARACTERS]


@dataclass(frozen=True)
class KeyedRows:
    """What one file offers for recognising its rows. Each sequence has an item for each row.

    `keys` is by role: `key` and `id` are identifiers, and any other role is a text. `columns` has
    the file's other columns by name, in case the files share a key under a name that we don't
    know. `answers` are the labels, which show whether it matters how copies of a text are paired.
    """

    name: str
    keys: Mapping[str, Sequence[str]]
    answers: Sequence[Hashable] = ()
    places: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    gaps: Sequence[int] = ()  # The rows that come after an empty one.

    @classmethod
    def of(
        cls,
        sheet: Sheet,
        rows: Sequence[Row],
        roles: Sequence[str] = ("key", "id", "text"),
        answer_columns: Sequence[str] = (),
    ) -> "KeyedRows":
        """Take for keys those of the `roles` that the sheet has found."""
        columns = {
            name: [as_text(row.cells[position]) for row in rows]
            for position, name in enumerate(sheet.header)
            if not name.startswith("p_")  # A model's probabilities identify nothing.
        }
        answers = [columns.pop(name) for name in dict.fromkeys(answer_columns) if name in columns]
        return cls(
            sheet.name,
            {role: [row.values[role] for row in rows] for role in roles if role in sheet.found},
            ["".join(cells) for cells in zip(*answers, strict=True)],
            [row.place for row in rows],
            columns,
            [number for number, row in enumerate(rows) if row.follows_a_gap],
        )

    def __len__(self) -> int:
        return max(map(len, [self.answers, self.places, *self.keys.values()]))

    def place(self, row: int) -> str:
        return self.places[row] if self.places else f"{self.name}, row {row + 1}"

    def has_answer(self, row: int) -> bool:
        return not self.answers or bool(self.answers[row])

    def column(self, name: str) -> Sequence[str]:
        by_name = {simplified(column): cells for column, cells in self.columns.items()}
        if simplified(name) not in by_name:
            others = ", ".join(map(quoted, list(self.columns)[:MAX_NAMES_SHOWN])) or "none"
            raise InputError(
                f"{self.name}: no column {quoted(name)}; apart from the labels it has {others}"
            )
        return by_name[simplified(name)]

    def select(self, name: str, rows: Sequence[int]) -> "KeyedRows":
        """Some of the rows, as if they were a file of their own."""
        return KeyedRows(
            name,
            {role: [cells[row] for row in rows] for role, cells in self.keys.items()},
            [self.answers[row] for row in rows],
            [self.place(row) for row in rows],
            {column: [cells[row] for row in rows] for column, cells in self.columns.items()},
        )


@dataclass(frozen=True)
class _Key:
    """One way to recognise rows. It has a value for each row of each file, or "" for none."""

    name: str
    values: Sequence[Sequence[str]]
    is_guessed: bool = False


def pair_rows(
    files: Sequence[KeyedRows], id_column: str | None = None, by_position: bool = False
) -> list[Unit]:
    """Group the files' rows into units. Every row is in exactly one unit.

    Unless rows are paired by position, the units do not depend on the order of the files or of
    their rows. `id_column` and `by_position` are the user's choices, which are followed.
    """
    if id_column and by_position:
        raise InputError("give --id-column or --by-position, not both")
    if by_position:
        log.info("The rows are paired by position.")
        return _units_by_position(files)
    if id_column:
        chosen = _identifier_key(id_column, [file.column(id_column) for file in files])
        units = _pair_by_best_key(files, [chosen], None)
        if texts := _text_key(files):
            _point_out_other_texts(files, chosen, units, texts)
        return units
    texts, identifiers = _text_key(files), _identifier_keys(files)
    keys = [*identifiers, texts] if texts else identifiers
    if identifiers and texts:  # An article's id, say, and a sentence that other articles have too.
        both = _combined(f"{identifiers[-1].name} and {texts.name}", identifiers[-1], texts)
        # After renumbering, the two would still agree in a few rows by chance.
        if 2 * _paired(_units_by(both, False)) >= _paired(_units_by(texts, True)):
            keys.append(both)
    if keys:
        units = _pair_by_best_key(files, keys, texts)
        if not texts and keys[0].name != IDENTIFIERS["key"]:
            _check_against_other_identifiers(files, units)
        return units
    _check_unknown_identifiers(files)
    units = _units_by_position(files)
    _check_order(files)
    _check_for_sorted_columns(files)
    log.warning(
        "The files share no ids or texts, so their rows are paired by position. "
        "The result is right only if they list the same items in the same order."
    )
    return units


def pair_every_row(
    first: KeyedRows, second: KeyedRows, id_column: str | None = None, by_position: bool = False
) -> list[tuple[int, int]]:
    """Like `pair_rows`, for two files in which every row that has an answer must find its pair."""
    units = pair_rows([first, second], id_column, by_position)
    for side, (file, other) in enumerate([(first, second), (second, first)]):
        rows = [unit[side] for unit in units if None in unit]
        if alone := [row for row in rows if row is not None and file.has_answer(row)]:
            raise InputError(
                f"{file.place(min(alone))}: this item is not in {other.name}, which lacks "
                f"{len(alone):,} in all; both files must hold the same items"
            )
    return sorted((one, other) for one, other in units if one is not None and other is not None)


def check_same_length(first: int, first_path: object, second: int, second_path: object) -> None:
    if first != second:
        raise InputError(f"{second_path}: {second:,} rows, but {first_path} has {first:,}")


# The keys that the files have in common.


def _identifier(cell: str) -> str:
    """Spreadsheets drop the zeros of 007, and data frames write 7 as 7.0."""
    if is_missing(cell):
        return ""
    key = row_key(cell)
    return number[1] if (number := WHOLE_NUMBER.fullmatch(key)) else key


def _text(cell: str) -> str:
    """Editors and spreadsheets change how quotes, accents and "…" are written."""
    return unicodedata.normalize("NFKC", row_key(cell)).translate(PLAIN_QUOTES)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _identifier_key(name: str, columns: Sequence[Sequence[str]]) -> _Key:
    values = [list(map(_identifier, cells)) for cells in columns]
    exact = [list(map(row_key, cells)) for cells in columns]
    for short, whole in zip(values, exact, strict=True):
        if len(set(short)) < len({x for x in whole if not is_missing(x)}):  # 01 and 1 both occur.
            return _Key(name, exact)
    return _Key(name, values)


def _identifier_keys(files: Sequence[KeyedRows]) -> list[_Key]:
    keys = []
    for role, name in IDENTIFIERS.items():
        if not all(any(file.keys.get(role, ())) for file in files):
            continue
        columns = [file.keys[role] for file in files]
        # One file may have both `id` and `post_id`, where the others have only `post_id`.
        for _, shared in _shared_columns(files):
            is_found = [cells == found for cells, found in zip(shared, columns, strict=True)]
            if any(is_found) and not all(is_found) and _looks_like_a_key(shared):
                columns = shared
                break
        keys.append(_identifier_key(name, columns))
    return keys


def _text_key(files: Sequence[KeyedRows]) -> _Key | None:
    roles = sorted(files[0].keys.keys() - IDENTIFIERS.keys())
    keys = [
        _Key("text", [list(map(_text, file.keys[role])) for file in files])
        for role in roles
        if all(any(file.keys.get(role, ())) for file in files)
    ]
    if keys:
        return _combined("text", *keys)
    longest = [max(file.columns.values(), key=_length, default=()) for file in files]
    candidates = [*_shared_columns(files), ("text", longest)]
    candidates.sort(key=lambda candidate: -sum(map(_length, candidate[1])))
    for name, columns in candidates:
        if all(map(holds_prose, columns)) and _looks_like_a_key(columns):
            return _Key(name, [list(map(_text, cells)) for cells in columns], is_guessed=True)
    return None


def _combined(name: str, *keys: _Key) -> _Key:
    values = [
        [" | ".join(parts) if any(parts) else "" for parts in zip(*columns, strict=True)]
        for columns in zip(*(key.values for key in keys), strict=True)
    ]
    return _Key(name, values, any(key.is_guessed for key in keys))


def _shared_columns(files: Sequence[KeyedRows]) -> Iterator[tuple[str, list[Sequence[str]]]]:
    """Each column that all files have, in alphabetical order."""
    names = [{simplified(name): name for name in file.columns} for file in files]
    for key in sorted(set(names[0]).intersection(*names)):
        columns = [file.columns[own[key]] for file, own in zip(files, names, strict=True)]
        yield min(own[key] for own in names), columns


def _length(cells: Sequence[str]) -> int:
    return sum(map(len, cells))


def _looks_like_a_key(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the values tell a file's rows apart, and most of them are in the other files too."""
    values = [set(map(row_key, cells)) - {""} for cells in columns]
    holders = Counter(value for each in values for value in each)
    for cells, distinct in zip(columns, values, strict=True):
        needed: float = max(len(cells), FEWEST_ROWS_TO_FIND_A_KEY)
        if holds_prose(cells):  # Texts may be repeated, and are never shared by chance.
            needed = max(0.7 * len(cells), 2)
        if len(distinct) < needed:
            return False
    shared = sum(count > 1 for count in holders.values())
    return 2 * shared >= min(map(len, values))


# Pairing by those keys.


def _pair_by_best_key(
    files: Sequence[KeyedRows], keys: Sequence[_Key], texts: _Key | None
) -> list[Unit]:
    """Use the first key that is sound and pairs at least half as many rows as any other."""
    trials = [(key, _units_by(key, is_text=key is texts)) for key in keys]
    faults = [_fault(files, key, units, texts) for key, units in trials]
    sound = [trial for trial, fault in zip(trials, faults, strict=True) if not fault]
    most = max((_paired(units) for _, units in sound), default=0)
    for (key, units), fault in zip(trials, faults, strict=True):
        if fault or 2 * _paired(units) < most:
            continue
        message = f"The rows are paired by {key.name}."
        if key is not keys[0] and faults[0]:
            log.warning(f"{faults[0]}. {message}")
        elif key.is_guessed:
            log.warning(f"{message} If another column identifies them, name it with --id-column.")
        else:
            log.info(message)
        if texts and key is not texts:
            _point_out_edited_texts(files, units, texts)
        return units
    # Files that list the same keys in the same order give no sign of having been sorted apart,
    # unless the keys are so alike that they would look the same in any order.
    first, *others = (texts or keys[0]).values
    can_tell = len(set(first)) > 1 and not any(map(ROUNDED_NUMBER.fullmatch, first))
    if can_tell and all(values == first for values in others):
        log.warning(f"{faults[0]}, so the rows are paired by position.")
        return _units_by_position(files)
    raise InputError(f"{faults[0]}; {WAY_OUT}")


def _rows_by_value(values: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[value].append(row)
    return rows


def _units_by(key: _Key, is_text: bool) -> list[Unit]:
    """Copies of a value are paired in the order in which they come."""
    files = list(map(_rows_by_value, key.values))
    units: list[Unit] = []
    for value in sorted(set().union(*files)):
        copies = [rows.get(value, []) for rows in files]
        if not value and not is_text:  # A row that has no id belongs with no other.
            for side, rows in enumerate(copies):
                units += [tuple(x if n == side else None for n in range(len(files))) for x in rows]
            continue
        for copy in range(max(map(len, copies))):
            units.append(tuple(rows[copy] if copy < len(rows) else None for rows in copies))
    return units


def _units_by_position(files: Sequence[KeyedRows]) -> list[Unit]:
    for file in files:
        check_same_length(len(files[0]), files[0].name, len(file), file.name)
    # An empty row may be a spacer or a missing label, which would shift the rows below it.
    with_gaps = [file for file in files if file.gaps]
    if any(file.gaps != with_gaps[0].gaps for file in with_gaps):
        raise InputError(
            f"{with_gaps[0].place(with_gaps[0].gaps[0])}: the files have empty rows in different "
            "places, so their rows cannot be paired by position; add a column of ids"
        )
    return [(row,) * len(files) for row in range(len(files[0]))]


def _paired(units: Sequence[Unit]) -> int:
    return sum(len(unit) - unit.count(None) for unit in units if len(unit) - unit.count(None) > 1)


def _fault(
    files: Sequence[KeyedRows], key: _Key, units: Sequence[Unit], texts: _Key | None
) -> str | None:
    """Say why this key cannot be trusted to pair the rows, if it cannot."""
    for file, values in zip(files, key.values, strict=True):
        for row, value in enumerate(values):
            if key is not texts and ROUNDED_NUMBER.fullmatch(value):
                return f"{file.place(row)}: a spreadsheet has rounded the {key.name} to {value}"
            if not value and file.has_answer(row) and key is not texts:
                return f"{file.place(row)}: the {key.name} is missing"
    if fault := _ambiguous_copies(files, key, is_text=key is texts):
        return fault
    if not _paired(units):
        others = " or ".join(file.name for file in files[1:])
        return f"{files[0].name}: its {key.name} values do not match those of {others}"
    if texts and key is not texts:
        for place, other_place, is_other_text in _differing_texts(files, units, texts):
            if is_other_text:
                return f"{place} and {other_place} have the same {key.name} but different texts"
    return None


def _ambiguous_copies(files: Sequence[KeyedRows], key: _Key, is_text: bool) -> str | None:
    """An id must be unique. A text may be repeated if its copies can be paired in any order."""
    by_value = list(map(_rows_by_value, key.values))
    for value in sorted(set().union(*by_value)):
        if not value and not is_text:
            continue
        copies = [
            (file, rows[value]) for file, rows in zip(files, by_value, strict=True) if value in rows
        ]
        file, rows = max(copies, key=lambda pair: len(pair[1]))
        if len(rows) == 1:
            continue
        is_balanced = all(len(others) == len(rows) for _, others in copies)
        varied = sum(
            not each.answers or len({each.answers[row] for row in others}) > 1
            for each, others in copies
        )
        if not is_text or varied > (1 if is_balanced else 0):
            return f"{file.place(rows[1])}: the {key.name} {quoted(value)} is repeated"
    return None


def _differing_texts(
    files: Sequence[KeyedRows], units: Sequence[Unit], texts: _Key
) -> Iterator[tuple[str, str, bool]]:
    """The places of paired rows whose texts differ, and whether that is more than an edit."""
    present = [set(map(_letters, values)) for values in texts.values]
    for unit in units:
        rows = [(side, row) for side, row in enumerate(unit) if row is not None]
        for (side, row), (other_side, other_row) in combinations(rows, 2):
            text, other = texts.values[side][row], texts.values[other_side][other_row]
            if text and other and text != other:
                text, other = _letters(text), _letters(other)
                is_elsewhere = text in present[other_side] or other in present[side]
                is_other_text = text != other and (is_elsewhere or not _are_similar(text, other))
                yield files[side].place(row), files[other_side].place(other_row), is_other_text


def _are_similar(text: str, other: str) -> bool:
    """Whether one could be the other after a correction, a cut, or a change of encoding."""
    first, second = sorted([text[:COMPARED_CHARACTERS], other[:COMPARED_CHARACTERS]])
    if second.startswith(first):
        return True
    return SequenceMatcher(None, first, second, autojunk=False).ratio() >= LEAST_SIMILARITY


def _point_out_edited_texts(files: Sequence[KeyedRows], units: Sequence[Unit], texts: _Key) -> None:
    if edited := list(_differing_texts(files, units, texts)):
        place, other_place, _ = edited[0]
        log.warning(
            f"In {len(edited):,} pair(s) of rows the texts differ slightly, for example in {place} "
            f"and {other_place}. They are taken to be versions of the same text."
        )


def _point_out_other_texts(
    files: Sequence[KeyedRows], key: _Key, units: Sequence[Unit], texts: _Key
) -> None:
    if others := [
        x for *x, is_other_text in _differing_texts(files, units, texts) if is_other_text
    ]:
        log.warning(
            f"In {len(others):,} pair(s) of rows the {key.name} is the same but the texts differ, "
            f"for example in {' and '.join(others[0])}. If the rows were renumbered, the result "
            "is wrong."
        )


def _check_against_other_identifiers(files: Sequence[KeyedRows], units: Sequence[Unit]) -> None:
    """Without texts, a column such as `url` can still show that the ids were renumbered."""
    for name, columns in _shared_columns(files):
        values = _identifier_key(name, columns).values
        if not _looks_like_a_key(columns) or any(map(_may_be_row_numbers, values)):
            continue
        present = list(map(set, values))
        for unit in units:
            rows = [(side, row) for side, row in enumerate(unit) if row is not None]
            for (side, row), (other_side, other_row) in combinations(rows, 2):
                one, other = values[side][row], values[other_side][other_row]
                if one != other and (one in present[other_side] or other in present[side]):
                    raise InputError(
                        f"{files[side].place(row)} and {files[other_side].place(other_row)} have "
                        f"the same id, but column {quoted(name)} pairs them with other rows; "
                        f"{WAY_OUT}"
                    )


def _may_be_row_numbers(values: Sequence[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,9}", value) for value in values):
        return False
    numbers = list(map(int, values))
    return max(numbers) - min(numbers) < 2 * len(numbers)


def _check_unknown_identifiers(files: Sequence[KeyedRows]) -> None:
    """A column that looks like ids, but is in another order, may show that a file was sorted."""
    for name, columns in _shared_columns(files):
        first, *others = _identifier_key(name, columns).values
        if any(values != first for values in others) and _looks_like_a_key(columns):
            raise InputError(
                f"{files[0].name}: column {quoted(name)} may identify the rows, which would then "
                f"not be in the same order everywhere; {WAY_OUT}"
            )


def _check_for_sorted_columns(files: Sequence[KeyedRows]) -> None:
    """The same values in another order show that a file was sorted, even if they are no key."""
    orders: list[dict[Hashable, tuple[str, list[str]]]] = [{} for _ in files]
    for file, found in zip(files, orders, strict=True):
        for name, cells in file.columns.items():
            values = list(map(_identifier, cells))
            if len(values) >= FEWEST_ROWS_TO_FIND_A_KEY and all(values):
                # Columns with different names may hold the same few values by chance.
                kind = "" if len(set(values)) == len(values) else simplified(name)
                found.setdefault((kind, *sorted(values)), (name, values))
    for (one, own), (other, theirs) in combinations(zip(files, orders, strict=True), 2):
        for content, (name, values) in own.items():
            if content in theirs and theirs[content][1] != values:
                raise InputError(
                    f"{one.name}: column {quoted(name)} has the same values in {other.name}, but "
                    f"in another order, so one file seems to have been sorted; {WAY_OUT}"
                )


def _check_order(files: Sequence[KeyedRows]) -> None:
    """Before pairing by position, use any key that only some of the files have to check it."""
    for one, other in combinations(files, 2):
        for role in sorted(one.keys.keys() & other.keys.keys()):
            plain = _identifier if role in IDENTIFIERS else _text
            for row, (x, y) in enumerate(zip(one.keys[role], other.keys[role], strict=True)):
                if x and y and plain(x) != plain(y):
                    raise InputError(
                        f"{one.place(row)} and {other.place(row)} have different {role}s, but "
                        "another file can be paired only by position; give it that column too"
                    )
