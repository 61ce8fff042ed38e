"""Dividing rows into groups, by the values of some columns or by the periods of their dates."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.user_files import Column, Sheet, is_missing, period_of, unescape_formula
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.dates import PERIODS, is_date

ALL, BLANK = "(all)", "(blank)"
LISTED_GROUPS = 8
# Periods without a row are listed too, unless a stray date would add more than this many, and
# more than there are periods with rows.
MOST_EMPTY_PERIODS = 240
DATE_WORDS = {"date", "time", "datetime", "timestamp", "created", "posted", "published"}
# 24-03-25 and 25-Mär-24; or 25 de marzo de 2024 and März 25, 2024.
LIKE_A_DATE = re.compile(r"\b\d{1,4}([-/.])\w{1,9}\1\d\d|\b\d\d?\b\D{1,20}\b(19|20)\d\d\b")


@dataclass(frozen=True)
class Groups:
    """The groups in order, by name. With no column there is one group, which holds every row."""

    columns: list[str]
    rows: dict[str, list[int]]
    values: dict[str, tuple[str, ...]]  # what the group has in each of the columns
    date_column: int | None = None  # the position among `columns` of one that holds periods
    period: str = "month"

    def references(self, versus: str) -> dict[str, str]:
        """The group that each other group is compared with.

        With crossed columns, `versus` may be a value of just one of them. Each group is then
        compared with the one that has this value there and is otherwise the same.
        """
        if reference := _find(versus, self.rows):
            if not self.rows[reference]:
                raise InputError(f"--versus {quoted(versus)}: that period has no rows")
            return {group: reference for group in self.rows if group != reference}
        found = [
            (position, value)
            for position in range(len(self.columns))
            if (value := _find(versus, {each[position] for each in self.values.values()}))
        ]
        if len(found) != 1:
            cause = "is a value of several columns" if found else "is no group"
            raise InputError(
                f"--versus {quoted(versus)} {cause}; the groups are {listed(self.rows)}"
            )
        [(position, value)] = found
        return {
            group: _name((*values[:position], value, *values[position + 1 :]))
            for group, values in self.values.items()
            if values[position] != value
        }


@dataclass(frozen=True)
class Grouping:
    """How the user wants rows grouped."""

    by: tuple[str, ...] = ()
    as_dates: bool | None = None  # None decides by what a column holds
    period: str | None = None  # None groups dates by month
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.period:
            require_one_of("period", self.period, PERIODS)
        if self.period and self.as_dates is False:
            raise InputError("give either --period or --no-month")
        if self.as_dates and self.period not in (None, "month"):
            raise InputError("give either --period or --month")
        if (self.period or self.as_dates) and not self.by:
            option = "--period" if self.period else "--month"
            raise InputError(f"{option} needs --by, with a column of dates")

    def columns(self) -> list[Column]:
        """The columns to open a sheet with."""
        return [Column(_role(position), (), name, "--by") for position, name in enumerate(self.by)]

    def apply(self, sheet: Sheet, cells: Mapping[str, Sequence[str]], row_count: int) -> Groups:
        """Group the rows of a sheet, whose `cells` are given by role."""
        if not self.by:
            return Groups([], {ALL: list(range(row_count))}, {ALL: ()})
        roles = [_role(position) for position in range(len(self.by))]
        columns = [sheet.found[role] for role in roles]
        if len(set(columns)) < len(columns):
            raise InputError("--by names the same column twice")
        values = [list(map(unescape_formula, cells[role])) for role in roles]

        dated = self._date_columns(sheet.name, columns, values)
        for position in dated:
            values[position] = self._periods(sheet.name, columns[position], values[position])
        for column, each in zip(columns, values, strict=True):
            _point_out_near_duplicates(column, each)
        rows: dict[tuple[str, ...], list[int]] = {}
        for number, row in enumerate(zip(*values, strict=True)):
            rows.setdefault(tuple(value or BLANK for value in row), []).append(number)
        period = self.period or "month"
        if dated and len(columns) == 1:
            rows |= {(name,): [] for name in _empty_periods(set(values[0]) - {""}, period)}

        order = sorted(rows, key=lambda key: list(map(_natural_order, key)))
        named = {_name(key): key for key in order}
        if len(named) < len(rows):
            raise InputError(f"{sheet.name}: two groups would have one name, as values hold ' / '")
        by_name = {name: rows[key] for name, key in named.items()}
        return Groups(columns, by_name, named, dated[0] if dated else None, period)

    def _date_columns(self, source: str, columns: list[str], values: list[list[str]]) -> list[int]:
        if self.as_dates is False:
            return []
        are_dates_expected = self.as_dates or self.period
        if are_dates_expected and len(columns) == 1:
            return [0]
        dated = [
            position
            for position, column in enumerate(columns)
            if _holds_dates(column, sorted(set(values[position])))
        ]
        if are_dates_expected and not dated:
            raise InputError(f"{source}: none of the columns {listed(columns)} holds dates")
        return dated

    def _periods(self, source: str, column: str, values: list[str]) -> list[str]:
        period = self.period or "month"
        try:
            names = period_of(sorted(set(values)), period, day_first=self.day_first)
        except InputError as error:
            advice = "without --period, " if self.period else ""
            raise InputError(
                f"{source}, column {column!r}: {error} "
                f"({advice}--no-month takes the values as groups)"
            ) from error
        log.info(f"The dates in column {column!r} are grouped by {period}.")
        return [names[value] for value in values]


def listed(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    names = list(names)
    shown, more = ", ".join(names[:LISTED_GROUPS]), len(names) - LISTED_GROUPS
    return f"{shown} and {more:,} more" if more > 0 else shown


def _role(position: int) -> str:
    return f"group {position + 1}" if position else "group"


def _name(values: Iterable[str]) -> str:
    return " / ".join(values)


def _find(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is spelled so, or else the only one that differs just in case."""
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if wanted in alike:
        return wanted
    return alike[0] if len(alike) == 1 else None


def _point_out_near_duplicates(column: str, values: Iterable[str]) -> None:
    """`North`, `north` and `north.` may well be one group, but only the user can tell."""
    first_spelling: dict[str, str] = {}
    for value in sorted(set(values)):
        plain = " ".join(unicodedata.normalize("NFKC", value).casefold().rstrip(".").split())
        if plain and (other := first_spelling.setdefault(plain, value)) != value:
            log.warning(
                f"In column {column!r}, {quoted(other)} and {quoted(value)} are separate groups. "
                "If they are one, spell them alike."
            )
            return


def _natural_order(name: str) -> tuple[bool, list[int | str], str]:
    """Wave 2 comes before wave 10, and the blank group last."""
    parts = enumerate(re.split(r"([0-9]{1,18})", name))
    return name == BLANK, [int(part) if place % 2 else part.lower() for place, part in parts], name


def _holds_dates(column: str, values: list[str]) -> bool:
    """Whether most values are dates. A bare number counts only in a column named like a date."""
    filled = [value for value in values if not is_missing(value)][:1000]
    dates = list(filter(is_date, filled))
    is_named = DATE_WORDS & set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", column)))
    if not is_named:
        dates = [date for date in dates if not re.fullmatch(r"\d*\.?\d*", date)]
    if len(dates) > len(filled) / 2:
        return True
    # Under a name like `date` any digit suggests a date, but years and waves make good groups.
    pattern = re.compile(r"\d\D|\D\d\d|\d{5}") if is_named else LIKE_A_DATE
    unread = [value for value in filled if value not in dates and pattern.search(value)]
    if unread and len(dates) + len(unread) > len(filled) / 2:
        log.warning(
            f"Column {column!r} looks like dates, but {quoted(unread[0])} cannot be read, so each "
            "value is a group. Write dates as 2024-03-25, or give --no-month."
        )
    return False


def period_number(name: str, period: str) -> int:
    """Count periods from 1970, so that neighbouring ones have neighbouring numbers."""
    if period == "quarter":
        year, quarter = name.split("-Q")
        return 4 * (int(year) - 1970) + int(quarter) - 1
    return int(np.datetime64(name).astype(int))


def period_start(number: int, period: str) -> np.datetime64:
    """The period itself as a NumPy date, or for a quarter its first month."""
    if period == "quarter":
        return np.datetime64(3 * number, "M")
    if period == "day":
        return np.datetime64(number, "D")
    return np.datetime64(number, "M" if period == "month" else "Y")


def _empty_periods(names: set[str], period: str) -> list[str]:
    """The periods between these, so that one without posts shows as a gap."""
    if not names:
        return []
    numbers = {period_number(name, period) for name in names}
    empty = sorted(set(range(min(numbers), max(numbers))) - numbers)
    if len(empty) > max(MOST_EMPTY_PERIODS, len(names)):
        log.warning(
            f"The dates run from {min(names)} to {max(names)}, and {len(empty):,} {period}s "
            "between them have no row, so these are not listed. Look for a stray date, or give "
            "a longer --period."
        )
        return []
    if period == "quarter":
        return [f"{1970 + number // 4}-Q{number % 4 + 1}" for number in empty]
    return [str(period_start(number, period)) for number in empty]
