"""What a table is made of, and the verdict on one of our figures beside the published one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from experiment_kit.runs.departures import Departure, sentences
from experiment_kit.runs.statistics import SIGNIFICANCE

AGREES, DIFFERS, NOT_COMPARABLE, NOT_RUN = "agrees", "differs", "not comparable", "not run"
NO_TEST, UNCLEAR = "no test", "no clear difference"
TOO_FEW_RUNS = "An interval or a test needs at least two runs, and a test needs scores that vary."


@dataclass(frozen=True)
class Cell:
    text: str  # Our figure as it is printed, or a row's label.
    value: float | None = None
    margin: float | None = None
    seeds: Sequence[int] = ()  # The number of runs of each experiment behind it.
    published: str | None = None  # The paper's figure, as the paper prints it.
    verdict: str | None = None
    reason: str | None = None  # Why it cannot be compared.

    def beside(
        self, published: str | None, agrees: bool | None, departures: Sequence[Departure]
    ) -> "Cell":
        """Add the paper's figure and the verdict. `agrees` is None if there are too few runs."""
        if not published:
            return self
        if departures or agrees is None:
            reason = " ".join(sentences(departures)) or TOO_FEW_RUNS
            return replace(self, published=published, verdict=NOT_COMPARABLE, reason=reason)
        return replace(self, published=published, verdict=AGREES if agrees else DIFFERS)


Row = list[Cell | str]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Cell | str]] = ()
    note: str = ""
    quotes_data: bool = False  # It shows sentences of a corpus, which are not ours to publish.
    draw: Callable[[Any], None] | None = None  # A figure has this in place of rows.

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(x) if isinstance(x, str) else x for x in row] for row in self.rows]


def not_run(published: str | None = None) -> Cell:
    return Cell(NOT_RUN, published=published, verdict=NOT_RUN)


def number(value: float, margin: float | None = None, style: str = ".3f") -> Cell:
    interval = "" if margin is None else f" ± {margin:{style.lstrip('+')}}"
    return Cell(format(value, style) + interval, value, margin)


def p_cell(p: float | None) -> Cell:
    if p is None:
        return Cell(NO_TEST)
    # A p that would print as 0.050 gets another digit, to show on which side it lies.
    return number(p, style=".2e" if p < 0.001 else ".4f" if round(p, 3) == SIGNIFICANCE else ".3f")


def read_published(text: str) -> tuple[float, float]:
    """Return the value of a figure as a paper prints it, and half a unit of its last digit."""
    digits = text.removeprefix("about ").replace(",", "").replace("−", "-")
    figure, scale = Decimal(digits.removesuffix("%")), 0.01 if digits.endswith("%") else 1
    if text.startswith("about "):
        figure = figure.normalize()  # "about 70" has one significant digit
    return float(figure) * scale, 0.5 * 10 ** int(figure.as_tuple().exponent) * scale


def covers(value: float, margin: float | None, published: str | None) -> bool | None:
    """Tell whether some value within the margin, rounded or cut off, is the published figure."""
    if margin is None or not published:
        return None
    target, rounding = read_published(published)
    beyond = (value - target) * math.copysign(1, target)  # Positive if ours is further from zero.
    cut_off = rounding if published.startswith("about ") else 2 * rounding * (1 - 1e-9)
    return -(margin + rounding + 1e-12) <= beyond <= margin + cut_off
