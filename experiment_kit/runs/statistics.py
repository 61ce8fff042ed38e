"""Intervals and tests over seeds."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

SIGNIFICANCE = 0.05


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half the 95% interval; None with too few values


class Difference(NamedTuple):
    mean: float
    margin: float | None
    p: float | None

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < SIGNIFICANCE


def estimate(values: Sequence[float]) -> Estimate:
    """The mean and its interval by Student's t."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return Estimate(fmean(values), None)
    error = math.sqrt(variance(values) / len(values))
    return Estimate(fmean(values), float(stdtrit(len(values) - 1, 1 - SIGNIFICANCE / 2)) * error)


def welch(first: Sequence[float], second: Sequence[float]) -> Difference:
    """The first mean less the second, by Welch's two-sided test."""
    import warnings

    from scipy.stats import ttest_ind

    mean = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2 or not variance(first) + variance(second):
        return Difference(mean, None, None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # one side may be constant
        test = ttest_ind(first, second, equal_var=False)
    return Difference(mean, float(test.confidence_interval().high) - mean, float(test.pvalue))
