"""The groups of a summary: a column's values, or the months of its dates."""

import re
from collections.abc import Sequence

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Sheet, month_of, undefuse
from experiment_kit.spreadsheets.cells import quoted
from experiment_kit.spreadsheets.dates import both_readings

ALL, BLANK = "(all)", "(blank)"
NO_DATE = ("", "NA", "N/A", "NaT", "NaN", "nan", "null", "None")
PLOTTED_GROUPS = 120
DATE_WORDS = {"date", "time", "datetime", "timestamp", "created", "posted", "published"}
# 24-03-25 and 25-Mär-24; or 25 de marzo de 2024 and März 25, 2024.
LIKE_A_DATE = re.compile(r"\b\d{1,4}([-/.])\w{1,9}\1\d\d|\b\d\d?\b\D{1,20}\b(19|20)\d\d\b")


def group_rows(
    sheet: Sheet, cells: Sequence[str], by_month: bool | None, day_first: bool | None
) -> dict[str, list[int]]:
    """Each group's row numbers, in order. Dates become months unless told not to."""
    if "group" not in sheet.found:
        return {ALL: list(range(len(cells)))}
    values = sorted(set(map(undefuse, cells)))
    if by_month is None:
        by_month = _holds_dates(sheet.found["group"], values)
    names = _months(sheet, values, day_first) if by_month else {value: value for value in values}
    log.info(f"Counting column {sheet.found['frame']!r} by {'month' if by_month else 'group'}.")
    group_of = {cell: names.get(undefuse(cell)) or BLANK for cell in set(cells)}
    found = set(group_of.values())
    gaps = _months_between(found - {BLANK}) if by_month else ()
    groups: dict[str, list[int]] = {name: [] for name in sorted({*found, *gaps}, key=_natural)}
    for number, cell in enumerate(cells):
        groups[group_of[cell]].append(number)
    return groups


def _holds_dates(column: str, values: list[str]) -> bool:
    """A bare number is as likely an id as a count of days, so the column's name decides."""
    filled = [value for value in values if value not in NO_DATE][:1000]
    dates = [value for value in filled if any(both_readings(value))]
    is_named = DATE_WORDS & set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", column)))
    if not is_named:
        dates = [x for x in dates if not re.fullmatch(r"[\d.]+", x) or x.count(".") > 1]
    if len(dates) > len(filled) / 2:
        return True
    # Under a name like `date` any digit will do, but years and waves make good groups.
    pattern = re.compile(r"\d\D|\D\d\d|\d{5}") if is_named else LIKE_A_DATE
    unread = [value for value in filled if value not in dates and pattern.search(value)]
    if len(dates) + len(unread) > len(filled) / 2:
        log.warning(
            f"Column {column!r} looks like dates, but {quoted(unread[0])} cannot be read, so each "
            "value is a group. Write dates as 2024-03-25, or give --no-month."
        )
    return False


def _months(sheet: Sheet, values: list[str], day_first: bool | None) -> dict[str, str]:
    try:
        return month_of([value for value in values if value not in NO_DATE], day_first=day_first)
    except InputError as error:
        place = f"{sheet.name}, column {sheet.found['group']!r}"
        raise InputError(f"{place}: {error} (--no-month takes the values as groups)") from error


def _months_between(months: set[str]) -> list[str]:
    """So that a month without posts shows as a gap, unless a stray date would add hundreds."""
    if not months:
        return []
    span = np.arange(min(months), max(months), dtype="datetime64[M]")
    return list(map(str, span)) if len(span) < PLOTTED_GROUPS else []


def _natural(name: str) -> tuple[bool, list[int | str], str]:
    """So that wave 2 comes before wave 10."""
    parts = enumerate(re.split(r"([0-9]{1,18})", name))
    return name == BLANK, [int(x) if place % 2 else x.lower() for place, x in parts], name
