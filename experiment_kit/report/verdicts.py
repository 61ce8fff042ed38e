"""Setting one of our figures beside the published one. `VERDICT_RULE` states the rule."""

import math
from collections.abc import Sequence
from decimal import Decimal

from experiment_kit.report.content import AGREES, DIFFERS, NOT_COMPARABLE, NOT_RUN, Cell


def read_published(text: str) -> tuple[float, float]:
    """A figure as a paper prints it, and half a unit of its last digit."""
    digits = text.removeprefix("about ").replace(",", "").replace("−", "-")
    number, scale = Decimal(digits.removesuffix("%")), 0.01 if digits.endswith("%") else 1
    if text.startswith("about "):
        number = number.normalize()  # "about 70" has one significant digit
    return float(number) * scale, 0.5 * 10 ** int(number.as_tuple().exponent) * scale


def judge(agrees: bool | None, stand_ins: Sequence[str]) -> tuple[str, str | None]:
    """The verdict and its reason. `agrees` is None where too few seeds allow no test."""
    if stand_ins:
        return NOT_COMPARABLE, "Stand-in: " + "; ".join(stand_ins) + "."
    if agrees is None:
        return NOT_COMPARABLE, "Too few seeds, or no variance among them, for an interval or test."
    return AGREES if agrees else DIFFERS, None


def covers(value: float, margin: float | None, published: str) -> bool | None:
    """Whether a value within the margin, rounded or cut off, prints as the published figure."""
    if margin is None:
        return None
    target, rounding = read_published(published)
    beyond = (value - target) * math.copysign(1, target)  # away from zero
    cut_off = rounding if published.startswith("about ") else 2 * rounding * (1 - 1e-9)
    return -(margin + rounding + 1e-12) <= beyond <= margin + cut_off


def exact(
    value: float, published: str | None = None, stand_ins: Sequence[str] = (), style: str = ","
) -> Cell:
    """A figure that no seed affects, such as a count."""
    verdict, reason = judge(covers(value, 0, published), stand_ins) if published else (None, None)
    return Cell(format(value, style), value, published=published, verdict=verdict, reason=reason)


def not_run(reason: str, published: str | None = None) -> Cell:
    return Cell("–", published=published, verdict=NOT_RUN, reason=reason)
