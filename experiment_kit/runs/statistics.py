"""The intervals and tests behind the tables, `contrast` and `diff`. Every interval is a 95% one."""

import math
import warnings
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np

SIGNIFICANCE = 0.05
RESAMPLES = 2000


class MeanWithMargin(NamedTuple):
    mean: float
    margin: float | None  # Half the interval, or None if there are too few values for one.


class Difference(NamedTuple):
    mean: float
    margin: float | None
    p: float | None

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < SIGNIFICANCE


class PairedScores(NamedTuple):
    first: float
    second: float
    interval: tuple[float, float]  # Of the first score less the second.


def estimate(values: Sequence[float]) -> MeanWithMargin:
    """Return the mean of the values, with its interval by Student's t."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return MeanWithMargin(fmean(values), None)
    standard_error = math.sqrt(variance(values) / len(values))
    quantile = float(stdtrit(len(values) - 1, 1 - SIGNIFICANCE / 2))
    return MeanWithMargin(fmean(values), quantile * standard_error)


def welch(first: Sequence[float], second: Sequence[float]) -> Difference:
    """Return the first mean less the second, with the interval and p of Welch's two-sided test."""
    from scipy.stats import ttest_ind

    mean = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2 or not variance(first) + variance(second):
        return Difference(mean, None, None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns if one side is constant.
        test = ttest_ind(first, second, equal_var=False)
    high = float(test.confidence_interval(1 - SIGNIFICANCE).high)
    return Difference(mean, high - mean, float(test.pvalue))


def paired_bootstrap(
    first_hits: np.ndarray, second_hits: np.ndarray, gold_counts: np.ndarray
) -> PairedScores:
    """Score two systems on the same items, and give an interval for their difference.

    Each array of hits has a row for each seed and a column for each item, and is true where the
    prediction is one of the item's gold labels. `gold_counts` is each item's number of gold labels.
    A score is hits over gold labels, which is the framing paper's micro-F, or accuracy if every
    item has one label. A resample gives both systems the same items, and each its own seeds.
    """
    random = np.random.default_rng(0)

    def times_drawn(count: int) -> np.ndarray:
        return random.multinomial(count, np.full(count, 1 / count), RESAMPLES)

    item_weights = times_drawn(len(gold_counts))
    scores, resampled = [], []
    for hits in (first_hits, second_hits):
        scores.append(float(hits.mean(axis=0).sum() / gold_counts.sum()))
        mean_hits = times_drawn(len(hits)) / len(hits) @ hits
        resampled.append((mean_hits * item_weights).sum(axis=1) / (item_weights @ gold_counts))
    tail = 100 * SIGNIFICANCE / 2
    low, high = np.percentile(resampled[0] - resampled[1], [tail, 100 - tail]).tolist()
    return PairedScores(scores[0], scores[1], (low, high))
