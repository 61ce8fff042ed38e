"""The intervals and tests over runs. Every interval is a 95% one."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

SIGNIFICANCE = 0.05


class Summary(NamedTuple):
    """All that a test needs to know of some runs' scores."""

    mean: float
    variance: float
    runs: int


class Estimate(NamedTuple):
    mean: float
    margin: float | None = None  # Half the interval, or None if there are too few runs for one.
    p: float | None = None  # Of the two-sided test against 0, or None if no score varies.

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < SIGNIFICANCE


def summary(values: Sequence[float]) -> Summary:
    return Summary(fmean(values), variance(values) if len(values) > 1 else 0.0, len(values))


def weighted_sum(*terms: tuple[float, Summary]) -> Estimate:
    """Estimate a weighted sum of independent means, by Welch and Satterthwaite's rule.

    With one term this is Student's t, and with the weights 1 and −1 it is Welch's test.
    """
    from scipy.special import stdtr, stdtrit

    mean = sum(weight * each.mean for weight, each in terms)
    if any(each.runs < 2 for _, each in terms):
        return Estimate(mean)
    parts = [(weight**2 * each.variance / each.runs, each.runs) for weight, each in terms]
    if not (error := math.sqrt(sum(part for part, _ in parts))):
        return Estimate(mean, 0.0)
    freedom = error**4 / sum(part**2 / (runs - 1) for part, runs in parts)
    margin = error * stdtrit(freedom, 1 - SIGNIFICANCE / 2)
    return Estimate(mean, float(margin), float(2 * stdtr(freedom, -abs(mean) / error)))


def estimate(values: Sequence[float]) -> Estimate:
    return weighted_sum((1, summary(values)))


def welch(first: Sequence[float], second: Sequence[float]) -> Estimate:
    return weighted_sum((1, summary(first)), (-1, summary(second)))
