"""Functions of release 1.0.0 as programs then called them. `compatibility.py` points here."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from experiment_kit.spreadsheets import dates
from experiment_kit.storage import downloads


def log_softmax(scores: np.ndarray) -> np.ndarray:
    return special.log_softmax(scores, axis=1)


def checked(year: str, month: str | int, day: str = "1") -> str | None:
    date = dates._date_of_parts(year, str(month), day)
    return date and date[:7]


def month_of_count(digits: str) -> str | None:
    date = dates._date_of_count(digits)
    return date and date[:7]


def unreachable_host(names: Iterable[str]) -> str | None:
    failure = downloads.probe(names)
    return failure.host if failure else None
