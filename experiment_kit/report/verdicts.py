"""Setting one of our figures beside the published one. `VERDICT_RULE` states the rule."""

import math
from collections.abc import Sequence
from decimal import Decimal

from experiment_kit.report.content import AGREES, DIFFERS, NO_VALUE, NOT_COMPARABLE, NOT_RUN, Cell
from experiment_kit.report.stand_ins import sentences

TOO_FEW_RUNS = "An interval or a test needs at least two runs, and a test needs scores that vary."


def read_published(text: str) -> tuple[float, float]:
    """Return the value of a figure as a paper prints it, and half a unit of its last digit."""
    digits = text.removeprefix("about ").replace(",", "").replace("−", "-")
    number, scale = Decimal(digits.removesuffix("%")), 0.01 if digits.endswith("%") else 1
    if text.startswith("about "):
        number = number.normalize()  # "about 70" has one significant digit
    return float(number) * scale, 0.5 * 10 ** int(number.as_tuple().exponent) * scale


def judge(agrees: bool | None, stand_ins: Sequence[str]) -> tuple[str, str | None]:
    """Return the verdict and its reason. `agrees` is None if there are too few runs to tell."""
    if stand_ins:
        return NOT_COMPARABLE, "\n".join(sentences(stand_ins))
    if agrees is None:
        return NOT_COMPARABLE, TOO_FEW_RUNS
    return AGREES if agrees else DIFFERS, None


def covers(value: float, margin: float | None, published: str) -> bool | None:
    """Tell whether some value within the margin, rounded or cut off, is the published figure."""
    if margin is None:
        return None
    target, rounding = read_published(published)
    beyond = (value - target) * math.copysign(1, target)  # Positive if ours is further from zero.
    cut_off = rounding if published.startswith("about ") else 2 * rounding * (1 - 1e-9)
    return -(margin + rounding + 1e-12) <= beyond <= margin + cut_off


def exact(
    value: float, published: str | None = None, stand_ins: Sequence[str] = (), style: str = ","
) -> Cell:
    """Make a cell for a figure that no seed affects, such as a count."""
    verdict, reason = judge(covers(value, 0, published), stand_ins) if published else (None, None)
    return Cell(format(value, style), value, published=published, verdict=verdict, reason=reason)


def not_run(reason: str, published: str | None = None) -> Cell:
    return Cell(NO_VALUE, published=published, verdict=NOT_RUN, reason=reason)
