"""Reading dates as people write them, and naming the day, month, quarter or year of each.

Within this module a date is a string such as "2024-03-25", or "2024-03" or "2024" if it says
no more than that. What is no date becomes "".
"""

import re
import time
from collections.abc import Collection
from datetime import date, datetime, timedelta

from dateutil.parser import parse, parserinfo

from experiment_kit.errors import InputError
from experiment_kit.user_files.cells import is_missing, quoted

# Each period is named by this many characters of a date.
NAMED_BY = {"day": 10, "month": 7, "quarter": 7, "year": 4}
PERIODS = tuple(NAMED_BY)
YEAR_FIRST = re.compile(r"(\d{4})[-/._ 年년] ?(\d\d?)(?!\d)(?:[-/._ 月월] ?(\d\d?)(?![\d:]))?")
YEAR_LAST = re.compile(r"(?<![\w:./-])(\d\d?)([-/. ] ?)(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/. ](\d{4})")
CLOCK = re.compile(r"(?<!\d)\d\d?(:\d\d)+(\.\d+)?( ?[AP]M)?( ?(GMT|UTC)?[+-]\d[\d:]*)?", re.I)
YEAR = re.compile(r"([12]\d{3})([.,]0)?")
COUNT = re.compile(r"(\d{5,})([.,]\d+)?")
MONTH_NAMES = parserinfo()
EXCEL_EPOCH, UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
# Excel counts this many days to 1982. Stata and SAS, from 1960, and R, from 1970, count fewer.
FEWEST_EXCEL_DAYS = 30_000

# What a value means if its day is written first, and if its month is. Mostly they are the same.
Readings = tuple[str, str]
OPTIONS = ("--day-first", "--month-first")


def period_of(values: Collection[str], period: str, *, day_first: bool | None) -> dict[str, str]:
    """Map each date to "2024-03-25", "2024-03", "2024-Q1" or "2024", and a missing one to "".

    Unless `day_first` is given, a date such as 25/03/2024 settles how 03/04/2024 is read.
    """
    readings = {x: _periods_of(x.strip(), period) for x in values if not is_missing(x)}
    orders = (0, 1) if day_first is None else (int(not day_first),)
    misfits = {order: x for x, both in readings.items() for order in orders if not both[order]}
    if not (fitting := [order for order in orders if order not in misfits]):
        causes = (f"{quoted(misfits[x])} is not a date when read with {OPTIONS[x]}" for x in orders)
        raise InputError(f"{', and '.join(causes)}; write all dates in one order")
    for value, (one, other) in readings.items():
        if len(fitting) > 1 and one != other:
            raise InputError(
                f"{quoted(value)} could be in {one} or {other}; give --day-first or --month-first"
            )
    return {x: readings[x][fitting[0]] if x in readings else "" for x in values}


def is_date(value: str) -> bool:
    """Whether the value names at least a month. A year by itself may as well be a number."""
    return any(_dates_of(value.strip())) and not YEAR.fullmatch(value.strip())


def _periods_of(value: str, period: str) -> Readings:
    dates = _dates_of(value)
    periods = _period_name(dates[0], period), _period_name(dates[1], period)
    if not any(periods):
        cause = f"names no {period}" if any(dates) else "is not a date that can be read"
    elif _has_unknown_origin(value):
        cause = "is a count that could start in 1899 (Excel), 1960 (Stata, SAS) or 1970 (R, Unix)"
    else:
        return periods
    raise InputError(f"{quoted(value)} {cause}; write dates as 2024-03-25")


def _has_unknown_origin(value: str) -> bool:
    """Whether it counts too few days for Excel, or so many seconds that they reach the future."""
    count = COUNT.fullmatch(value)
    if not count or len(count[1]) == len("20240325100000"):
        return False
    return not FEWEST_EXCEL_DAYS <= int(count[1][:10]) <= time.time()


def _period_name(day: str, period: str) -> str:
    if len(day) < NAMED_BY[period]:
        return ""
    if period == "quarter":
        return f"{day[:4]}-Q{(int(day[5:7]) + 2) // 3}"
    return day[: NAMED_BY[period]]


def _dates_of(text: str) -> Readings:
    if only_year := YEAR.fullmatch(text):
        return only_year[1], only_year[1]
    if count := COUNT.fullmatch(text):
        day = _date_of_count(count[1])
    elif numbers := YEAR_FIRST.match(text):
        day = _date_of_parts(*numbers.groups())
    elif numbers := YEAR_LAST.search(text):
        first, separator, second, year = numbers.groups()
        if separator == "-" and len(year) == 2:  # In 24-03-25 the year is as often first as last.
            return "", ""
        return _date_of_parts(year, second, first), _date_of_parts(year, first, second)
    elif numbers := MONTH_AND_YEAR.fullmatch(text):
        day = _date_of_parts(numbers[2], numbers[1])
    else:
        day = _date_in_words(text) or _date_in_words(_without_other_words(text))
    return day, day


def _without_other_words(text: str) -> str:
    """Turn "Posted 10:00 AM · Mar 25, 2024" into "Mar 25 2024", or "" if it names no month."""
    pieces = re.findall(r"\d+|[^\W\d]+", CLOCK.sub(" ", text))
    kept = [piece for piece in pieces if piece.isdecimal() or MONTH_NAMES.month(piece)]
    return "" if all(map(str.isdecimal, kept)) else " ".join(kept)


def _date_in_words(text: str) -> str:
    """dateutil fills in the parts that a date lacks. Two different defaults show which they are."""
    try:
        one, other = (parse(text, default=datetime(x, x, x), ignoretz=True) for x in (1, 3))
    except (ValueError, ArithmeticError):
        return ""
    if (one.year, one.month) != (other.year, other.month) or one.year < 1000:
        return ""
    return f"{one:%Y-%m-%d}" if one.day == other.day else f"{one:%Y-%m}"


def _date_of_count(digits: str) -> str:
    """Read 20240325, Excel's count of days, or Unix seconds or milliseconds."""
    match len(digits):
        case 5:
            return str(EXCEL_EPOCH + timedelta(days=int(digits)))
        case 8 | 14:
            return _date_of_parts(digits[:4], digits[4:6], digits[6:8])
        case 10 | 13:
            return str(UNIX_EPOCH + timedelta(seconds=int(digits[:10])))
    return ""


def _date_of_parts(year: str, month: str, day: str | None = None) -> str:
    """Empty if there is no such date. Two-digit years run from 1969 to 2068, as in POSIX."""
    try:
        number = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        written = date(number, int(month), int(day or 1)).isoformat()
    except ValueError:
        return ""
    return written if day else written[:7]
