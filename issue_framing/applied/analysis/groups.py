"""Dividing rows into groups, by the values of some columns or by the periods of their dates."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from experiment_kit.errors import InputError, require_one_of
from experiment_kit.user_files import Column, Sheet, is_missing, period_of, unescape_formula
from experiment_kit.user_files.dates import PERIODS, YEAR, is_date
from issue_framing.applied.labels import label_key, spellings
from issue_framing.applied.model_output import PredictedRows

ALL, BLANK = "(all)", "(blank)"
DATE_WORDS = {"date", "time", "datetime", "timestamp", "created", "posted", "published"}
NUMBER = re.compile(r"\d*\.?\d*")

Group = tuple[str, ...]  # what a group has in each of the columns


@dataclass(frozen=True)
class Groups:
    """The groups in order. With no column, all rows are in one."""

    columns: list[str]
    names: list[Group]
    numbers: np.ndarray  # for each row, the position of its group
    date_column: int | None = None  # the position among `columns` of one that holds periods
    period: str = "month"

    def references(self, versus: str) -> dict[Group, Group]:
        """The group that each other group is compared with.

        With crossed columns, `versus` may be a value of just one of them. Each group is then
        compared with the one that has this value there and is otherwise the same.
        """
        key, groups = label_key(versus), self.names
        if named := [group for group in groups if label_key(name_of(group)) == key]:
            return {group: named[0] for group in groups if group != named[0]}
        found = {(at, x) for group in groups for at, x in enumerate(group) if label_key(x) == key}
        if len(found) != 1:
            raise InputError(f"--versus needs --by, and one of its groups: {listed(groups)}")
        [(at, value)] = found
        return {x: (*x[:at], value, *x[at + 1 :]) for x in groups if x[at] != value}


@dataclass(frozen=True)
class Grouping:
    """How the user wants rows grouped."""

    by: tuple[str, ...] = ()
    as_dates: bool | None = None  # None decides by what a column holds
    period: str | None = None  # None groups dates by month
    day_first: bool | None = None

    def __post_init__(self) -> None:
        require_one_of("period", self.period or "month", PERIODS)
        if self.period and self.as_dates is not None:
            raise InputError("give either --period, or --month or --no-month")
        if not self.by and {self.period, self.as_dates, self.day_first} != {None}:
            raise InputError("an option for dates, such as --period, needs --by")

    def columns(self) -> list[Column]:
        """The columns to open a sheet with."""
        return [Column(f"group {number}", (), name, "--by") for number, name in enumerate(self.by)]

    def apply(self, sheet: Sheet, predicted: PredictedRows) -> Groups:
        """Group the rows. Values that would be one label, such as `North` and `north`, are one."""
        columns, values, dated, period = [], [], [], self.period or "month"
        for position, wanted in enumerate(self.columns()):
            column = sheet.found[wanted.role]
            cells = list(map(unescape_formula, predicted.values[wanted.role]))
            names, distinct = spellings(cells), sorted(set(cells))
            if self.as_dates is not False and self._holds_dates(column, distinct):
                try:
                    names = period_of(distinct, period, day_first=self.day_first)
                except InputError as error:
                    raise InputError(
                        f"{sheet.name}, column {column!r}: {error} (--no-month, without --period, "
                        "takes the values as groups)"
                    ) from error
                dated.append(position)
            columns.append(column)
            values.append([names[cell] or BLANK for cell in cells])
        if (self.as_dates or self.period or self.day_first is not None) and not dated:
            raise InputError(f"{sheet.name}: none of the columns {', '.join(columns)} holds dates")
        of_rows = list(zip(*values, strict=True)) or [()] * len(predicted.labels)
        order = sorted(set(of_rows), key=lambda group: list(map(_natural_order, group)))
        positions = {group: position for position, group in enumerate(order)}
        numbers = np.array([positions[group] for group in of_rows])
        return Groups(columns, order, numbers, min(dated, default=None), period)

    def _holds_dates(self, column: str, values: list[str]) -> bool:
        """Whether most values are dates. A number counts only in a column named like a date."""
        if (self.as_dates or self.period) and len(self.by) == 1:
            return True
        filled = [value for value in values if not is_missing(value)][:1000]
        is_named = DATE_WORDS & set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", column)))
        dates = [x for x in filled if is_date(x) and (is_named or not NUMBER.fullmatch(x))]
        years = list(filter(YEAR.fullmatch, filled)) if self.period == "year" else []
        return len(dates + years) > len(filled) / 2


def name_of(group: Sequence[str]) -> str:
    return ALL if set(group) == {ALL} else " / ".join(group)


def listed(groups: Iterable[Group]) -> str:
    """The first few names, for a message."""
    return shorten(", ".join(map(name_of, groups)), 200)


def _natural_order(name: str) -> tuple[bool, str, str]:
    """Wave 2 comes before wave 10, and the blank group last."""
    return name == BLANK, re.sub(r"\d+", lambda number: number[0].zfill(20), name.lower()), name
