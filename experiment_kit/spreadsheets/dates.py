"""The month of a date, as people write it."""

import re
from collections.abc import Collection
from datetime import date, datetime, timedelta

from dateutil.parser import parse, parserinfo

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets.cells import quoted

YEAR_FIRST = re.compile(r"(\d{4})[-/._ 年년] ?(\d\d?)(?!\d)(?:[-/._ 月월] ?(\d\d?)(?![\d:]))?")
YEAR_LAST = re.compile(r"(?<![\w:./-])(\d\d?)([-/. ] ?)(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/. ](\d{4})")
CLOCK = re.compile(r"(?<!\d)\d\d?(:\d\d)+(\.\d+)?( ?[AP]M)?( ?(GMT|UTC)?[+-]\d[\d:]*)?", re.I)
COUNT = re.compile(r"(\d{5,})(\.\d+)?")
MONTH_NAMES = parserinfo()
EXCEL_EPOCH, UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


def month_of(values: Collection[str], *, day_first: bool | None) -> dict[str, str]:
    """Map each date to a month such as "2024-03", and a blank value to "".

    Unless `day_first` is given, dates like 25/03/2024 settle how 03/04/2024 is read.
    """
    readings = {value: both_readings(value) for value in values if value.strip()}
    for value, months in readings.items():
        if not any(months):
            raise InputError(f"{quoted(value)} is not a date that can be read; write 2024-03-25")
    if day_first is None:
        day_first = infer_day_first(readings)
    chosen = dict.fromkeys(values, "")
    for value, (if_day_first, if_month_first) in readings.items():
        if not (month := if_day_first if day_first else if_month_first):
            option = "--day-first" if day_first else "--month-first"
            raise InputError(f"{quoted(value)} is not a date when read with {option}")
        chosen[value] = month
    return chosen


def infer_day_first(readings: dict[str, tuple[str | None, str | None]]) -> bool:
    day_first = next((value for value, months in readings.items() if not months[1]), None)
    month_first = next((value for value, months in readings.items() if not months[0]), None)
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


def both_readings(value: str) -> tuple[str | None, str | None]:
    """The month if the day is written first, and if the month is. Mostly they are the same."""
    if count := COUNT.fullmatch(text := value.strip()):
        month = month_of_count(count[1])
    elif numbers := YEAR_FIRST.match(text):
        month = checked(*numbers.groups("1"))
    elif numbers := YEAR_LAST.search(text):
        first, separator, second, year = numbers.groups()
        if separator == "-" and len(year) == 2:  # in 24-03-25 the year is as often first as last
            return None, None
        return checked(year, second, first), checked(year, first, second)
    elif numbers := MONTH_AND_YEAR.fullmatch(text):
        month = checked(numbers[2], numbers[1])
    else:
        month = month_in_words(text) or month_in_words(bare_date(text))
    return month, month


def bare_date(text: str) -> str:
    """The month's name and the numbers of "Posted 10:00 AM · Mar 25, 2024"; else nothing."""
    pieces = re.findall(r"\d+|[^\W\d]+", CLOCK.sub(" ", text))
    kept = [piece for piece in pieces if piece.isdecimal() or MONTH_NAMES.month(piece)]
    return "" if all(map(str.isdecimal, kept)) else " ".join(kept)


def month_in_words(text: str) -> str | None:
    """dateutil fills in what a date lacks, which two different defaults bring to light."""
    try:
        one, other = (parse(text, default=datetime(x, x, 1), ignoretz=True) for x in (1, 3))
    except (ValueError, ArithmeticError):
        return None
    return f"{one:%Y-%m}" if one == other and one.year >= 1000 else None


def month_of_count(digits: str) -> str | None:
    """The month of 20240325, of Excel's count of days, or of Unix seconds or milliseconds."""
    match len(digits):
        case 5:
            day = EXCEL_EPOCH + timedelta(days=int(digits))
        case 8 | 14:
            return checked(digits[:4], digits[4:6], digits[6:8])
        case 10 | 13:
            day = UNIX_EPOCH + timedelta(seconds=int(digits[:10]))
        case _:
            return None
    return f"{day:%Y-%m}"


def checked(year: str, month: str | int, day: str = "1") -> str | None:
    """The month of a day that exists. Two-digit years run from 1969 to 2068, as in POSIX."""
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return date(century + int(year), int(month), int(day)).isoformat()[:7]
    except ValueError:
        return None
