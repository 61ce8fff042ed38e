"""Functions of release 1.0.0 as programs then called them. `compatibility.py` points here."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import special

from experiment_kit.report.builder import KeyPath, TableBuilder
from experiment_kit.report.content import Cell
from experiment_kit.runs.statistics import MeanWithMargin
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


class Builder(TableBuilder):
    """Its methods' argument `departures` was called `unlike`."""

    def cell(
        self,
        names: Sequence[str],
        measure: Callable[[], MeanWithMargin],
        published: str | None = None,
        unlike: Sequence[str] = (),
        style: str = ".3f",
    ) -> Cell:
        return super().cell(names, measure, published, unlike, style)

    def mean(
        self, name: str, path: KeyPath, published: str | None = None, unlike: Sequence[str] = ()
    ) -> Cell:
        return super().mean(name, path, published, unlike)

    def difference(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        unlike: Sequence[str] = (),
        relative_to: Callable[[float], float] | None = None,
    ) -> Cell:
        return super().difference(first, second, path, published, unlike, relative_to)

    def p_value(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        unlike: Sequence[str] = (),
    ) -> Cell:
        return super().p_value(first, second, path, published, unlike)

    def claim(
        self,
        first: str,
        second: str,
        path: KeyPath,
        published: str | None = None,
        unlike: Sequence[str] = (),
    ) -> list[Cell]:
        return super().claim(first, second, path, published, unlike)
