"""The month of a date, as people write it."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from experiment_kit.errors import InputError
from experiment_kit.spreadsheets.cells import quoted

# Not from `calendar`, whose names follow the locale.
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
TIME = re.compile(
    r"t?(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt)?([+-]\d\d(:?\d\d)?)?"
    r"|(?<=\d)t\d{4,6}z?|\b\d\d?\s*[ap]m\b"
)
ZONES = {"utc", "gmt", "z", "cet", "cest", "bst", *(f"{x}{y}t" for x in "ecmp" for y in "sd")}
COUNT = re.compile(r"(\d{5,})(\.\d+)?")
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
    text = TIME.sub(" ", value.lower()).strip()
    numbers = re.findall(r"\d+", text)
    if count := COUNT.fullmatch(text):
        return (month := month_of_count(count[1])), month
    if named := named_month(text):
        return (month := month_with_name(named, numbers)), month
    if set(re.findall(r"[a-z]+", text)) - ZONES:  # "wave 1 2020" is no date
        return None, None
    match [len(number) for number in numbers]:
        case [4, 1 | 2] | [4, 1 | 2, 1 | 2]:
            return (month := checked(*numbers)), month
        case [1 | 2, 4]:
            return (month := checked(numbers[1], numbers[0])), month
        # 24-03-25 is left unread, because with hyphens the year is as often first as last.
        case [1 | 2, 1 | 2, 2 | 4 as digits] if digits == 4 or "-" not in text:
            first, second, year = numbers
            return checked(year, second, first), checked(year, first, second)
    return None, None


def named_month(text: str) -> int | None:
    for word in re.findall(r"[a-z]{3,}", text):
        for number, name in enumerate(MONTH_NAMES, 1):
            if name.startswith(word):
                return number
    return None


def month_with_name(month: int, numbers: list[str]) -> str | None:
    match [len(number) for number in numbers]:
        case [4] | [4, 1 | 2]:
            return checked(numbers[0], month, *numbers[1:])
        case [1 | 2, 2 | 4]:
            return checked(numbers[1], month, numbers[0])
    return None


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
