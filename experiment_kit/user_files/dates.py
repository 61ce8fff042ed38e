"""Reading dates as people write them, and naming the day, month, quarter or year of each.

Within this module a date is a string such as "2024-03-25", or "2024-03" if it has no day.
"""

import re
from collections.abc import Collection
from datetime import date, datetime, timedelta

from dateutil.parser import parse, parserinfo

from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.user_files.cells import is_missing, quoted

PERIODS = ("day", "month", "quarter", "year")
YEAR_FIRST = re.compile(r"(\d{4})[-/._ 年년] ?(\d\d?)(?!\d)(?:[-/._ 月월] ?(\d\d?)(?![\d:]))?")
YEAR_LAST = re.compile(r"(?<![\w:./-])(\d\d?)([-/. ] ?)(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/. ](\d{4})")
CLOCK = re.compile(r"(?<!\d)\d\d?(:\d\d)+(\.\d+)?( ?[AP]M)?( ?(GMT|UTC)?[+-]\d[\d:]*)?", re.I)
COUNT = re.compile(r"(\d{5,})([.,]\d+)?")
MONTH_NAMES = parserinfo()
EXCEL_EPOCH, UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)

# What a value means if its day is written first, and if its month is. Mostly they are the same.
Readings = tuple[str | None, str | None]


def period_of(values: Collection[str], period: str, *, day_first: bool | None) -> dict[str, str]:
    """Map each date to "2024-03-25", "2024-03", "2024-Q1" or "2024", and a missing one to "".

    Unless `day_first` is given, a date such as 25/03/2024 settles how 03/04/2024 is read.
    """
    require_one_of("period", period, PERIODS)
    readings = {value: both_readings(value, period) for value in values if not is_missing(value)}
    for value, periods in readings.items():
        if not any(periods):
            cause = "names no day" if is_date(value) else "is not a date that can be read"
            raise InputError(f"{quoted(value)} {cause}; write dates as 2024-03-25")
    if day_first is None:
        day_first = infer_day_first(readings)
    _name_the_origin_of_counts(readings)
    chosen = dict.fromkeys(values, "")
    for value, (if_day_first, if_month_first) in readings.items():
        if not (name := if_day_first if day_first else if_month_first):
            option = "--day-first" if day_first else "--month-first"
            raise InputError(f"{quoted(value)} is not a date when read with {option}")
        chosen[value] = name
    return chosen


def month_of(values: Collection[str], *, day_first: bool | None) -> dict[str, str]:
    return period_of(values, "month", day_first=day_first)


def is_date(value: str) -> bool:
    return any(_dates_of(value.strip()))


def both_readings(value: str, period: str = "month") -> Readings:
    if_day_first, if_month_first = _dates_of(value.strip())
    return _period_name(if_day_first, period), _period_name(if_month_first, period)


def infer_day_first(readings: dict[str, Readings]) -> bool:
    day_first = next((value for value, periods in readings.items() if not periods[1]), None)
    month_first = next((value for value, periods in readings.items() if not periods[0]), None)
    if day_first and month_first:
        raise InputError(
            f"{quoted(day_first)} has the day first and {quoted(month_first)} the month, so "
            "neither --day-first nor --month-first fits; write all dates in one order"
        )
    if not day_first and not month_first:
        for value, (one, other) in readings.items():
            if one != other:
                raise InputError(
                    f"{quoted(value)} could be in {one} or {other}; "
                    "give --day-first or --month-first"
                )
    return bool(day_first)


def _name_the_origin_of_counts(values: Collection[str]) -> None:
    """A count of days or seconds does not say where it starts, and programs differ in that."""
    counts = sorted(found[1] for value in values if (found := COUNT.fullmatch(value.strip())))
    if days := next((count for count in counts if len(count) == 5), None):
        log.warning(
            f"Dates are read as Excel's counts of days since {EXCEL_EPOCH}, so {days} is "
            f"{_date_of_count(days)}. Stata and SAS count from 1960, and R from 1970; if the file "
            "is from one of those, save its dates as 2024-03-25."
        )
    if seconds := next((count for count in counts if len(count) in (10, 13)), None):
        log.warning(
            f"Dates are read as Unix time since {UNIX_EPOCH}, so {seconds} is "
            f"{_date_of_count(seconds)} in UTC. Stata and SAS count from 1960; if the file is "
            "from one of those, save its dates as 2024-03-25."
        )


def _period_name(day: str | None, period: str) -> str | None:
    if day is None:
        return None
    year, month = day[:4], day[5:7]
    if period == "year":
        return year
    if period == "quarter":
        return f"{year}-Q{(int(month) + 2) // 3}"
    if period == "month":
        return f"{year}-{month}"
    return day if day.count("-") == 2 else None


def _dates_of(text: str) -> Readings:
    if count := COUNT.fullmatch(text):
        day = _date_of_count(count[1])
    elif numbers := YEAR_FIRST.match(text):
        day = _date_of_parts(*numbers.groups())
    elif numbers := YEAR_LAST.search(text):
        first, separator, second, year = numbers.groups()
        if separator == "-" and len(year) == 2:  # In 24-03-25 the year is as often first as last.
            return None, None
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


def _date_in_words(text: str) -> str | None:
    """dateutil fills in the parts that a date lacks. Two different defaults show which they are."""
    try:
        one, other = (parse(text, default=datetime(x, x, x), ignoretz=True) for x in (1, 3))
    except (ValueError, ArithmeticError):
        return None
    if (one.year, one.month) != (other.year, other.month) or one.year < 1000:
        return None
    return f"{one:%Y-%m-%d}" if one.day == other.day else f"{one:%Y-%m}"


def _date_of_count(digits: str) -> str | None:
    """Read 20240325, Excel's count of days, or Unix seconds or milliseconds."""
    match len(digits):
        case 5:
            return str(EXCEL_EPOCH + timedelta(days=int(digits)))
        case 8 | 14:
            return _date_of_parts(digits[:4], digits[4:6], digits[6:8])
        case 10 | 13:
            return str(UNIX_EPOCH + timedelta(seconds=int(digits[:10])))
    return None


def _date_of_parts(year: str, month: str, day: str | None = None) -> str | None:
    """None if there is no such date. Two-digit years run from 1969 to 2068, as in POSIX."""
    century = 0
    if len(year) != 4:
        century = 1900 if int(year) >= 69 else 2000
    try:
        written = date(century + int(year), int(month), int(day or 1)).isoformat()
    except ValueError:
        return None
    return written if day else written[:7]
