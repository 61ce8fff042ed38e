"""Prediction-powered shares (Angelopoulos et al. 2023), with intervals that hold for rare frames.

For one frame, let y be a person's 0 or 1 and p the model's probability. The labelled texts are
counted, and each other text is estimated as λp plus the sample's mean error, y − λp.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import pearson3

TAIL = 0.025
# A small sample may hold none of the model's mistakes, so each limit imagines this much of one
# more text, on which the model is as wrong as can be. With 1, and no model, the interval is in
# effect Clopper and Pearson's; 0.85 is narrower, and still covers any share 94% of the time.
IMAGINED_TEXT = 0.85


class Interval(NamedTuple):
    """An estimate and its 95% limits, each with an entry for every frame."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Moments(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray
    third: np.ndarray  # the third central moment

    def quantile(self, probability: float) -> np.ndarray:
        """The quantile of a shifted gamma distribution (Pearson's type III) with these moments."""
        deviation = np.sqrt(self.variance)
        skew = self.third / (deviation**3 + 1e-30)
        return self.mean + deviation * pearson3.ppf(probability, skew)


def model_weight(gold: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """λ = cov(y, p) / var(p), from 0 (the labels alone) to 1 (the model, less its mean error)."""
    centred = sampled - sampled.mean(axis=0)
    return np.clip((gold * centred).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-9), 0, 1)


@dataclass(frozen=True)
class Correction:
    """One group of texts. Its matrices have a row for each text and a column for each frame."""

    gold: np.ndarray  # y for the random sample
    sampled: np.ndarray  # p for the random sample
    unsampled: np.ndarray  # p for the other texts
    model_weight: np.ndarray  # λ for each frame
    # How many unlabelled texts each labelled one stands for. None if all had the same chance.
    stands_for: np.ndarray | None = None
    # The cluster, such as the article, of each labelled text and then of each other text.
    clusters: np.ndarray | None = None

    def share_in_file(self, by_clusters: bool = False) -> Interval:
        """The share of these very texts that have each frame.

        Clusters matter to it only if the sample may have been drawn `by_clusters`.
        """
        known, rest = self.gold.sum(axis=0), len(self.unsampled)
        texts = len(self.gold) + rest
        if not rest:
            return Interval(known / texts, known / texts, known / texts)
        expected = rest * (self._modelled_in_rest() + self._mean_error()).clip(0, 1)
        ways = [self._share_in_rest]
        if by_clusters and self.clusters is not None:
            ways.append(self._clustered_share_in_rest)
        fewest, most = rest * _widest(ways).clip(0, 1)
        # The truth is a whole number of texts, which matters when few are left.
        fewest, most = np.minimum(fewest.round(), expected), np.maximum(most.round(), expected)
        return Interval(*((known + count) / texts for count in (expected, fewest, most)))

    def share_in_population(self) -> Interval:
        """The same estimate, with limits that also allow for the texts being a sample."""
        estimate = self.share_in_file().estimate
        ways = [self._share_in_population]
        if self.clusters is not None:
            ways.append(self._clustered_share_in_population)
        low, high = _widest(ways)
        return Interval(estimate, low.clip(0, estimate), high.clip(estimate, 1))

    def _weights(self) -> np.ndarray:
        if self.stands_for is None or not self.stands_for.any():
            return np.ones(len(self.gold))
        return self.stands_for

    def _errors(self) -> np.ndarray:
        return self.gold - self.model_weight * self.sampled

    def _mean_error(self) -> np.ndarray:
        return np.average(self._errors(), axis=0, weights=self._weights())

    def _worst_error(self, label: int) -> np.ndarray:
        modelled = self.model_weight * self.unsampled
        return 1 - modelled.min(axis=0) if label else -modelled.max(axis=0)

    def _modelled_in_rest(self) -> np.ndarray:
        return self.model_weight * self.unsampled.mean(axis=0)

    def _share_in_rest(self, imagined: int) -> _Moments:
        """The share among the unlabelled texts, if their errors are drawn from a Pólya urn.

        The urn holds the errors seen, and that of a text whose label is `imagined`. With equal
        weights these moments are exact. With unequal ones the urn has Kish's effective size.
        """
        urn, rest = np.vstack([self._errors(), self._worst_error(imagined)]), len(self.unsampled)
        copies = np.append(np.ones(len(self.gold)), IMAGINED_TEXT)
        weights = np.append(self._weights(), self._weights().max())
        weights = weights * (copies @ weights) / (copies @ weights**2)
        size = copies @ weights

        mean = (copies * weights) @ urn / size
        deviations = weights[:, None] * (urn - mean)
        spread = (size + rest) / (rest * (size + 1))
        variance = spread * (copies @ deviations**2) / size
        third = spread * (size + 2 * rest) / (rest * (size + 2)) * (copies @ deviations**3) / size
        return _Moments(self._modelled_in_rest() + mean, variance, third)

    def _share_in_population(self, imagined: int) -> _Moments:
        """The uncertainty of the share in the file, plus that of a beta distribution around it."""
        count, rest = self.gold.sum(axis=0) + IMAGINED_TEXT * imagined, len(self.unsampled)
        texts = len(self.gold) + rest + IMAGINED_TEXT
        in_rest = self._share_in_rest(imagined) if rest else _Moments(*np.zeros(3))
        share = (count + rest * in_rest.mean.clip(0, 1)) / texts
        file_variance = (rest / texts) ** 2 * in_rest.variance
        file_third = (rest / texts) ** 3 * in_rest.third
        # The laws of total variance and total cumulance, without their terms of higher order.
        variance = share * (1 - share) / (texts + 1)
        third = (1 - 2 * share) * (2 * variance / (texts + 2) + 3 * file_variance / (texts + 1))
        return _Moments(share, file_variance + variance, file_third + third)

    def _clustered_share_in_rest(self, imagined: int) -> _Moments:
        """Like `_share_in_rest`, if the labelled texts of a cluster err together."""
        worst, spread = self._worst_error(imagined), 1 + len(self.gold) / len(self.unsampled)
        mean, variance, third = self._by_clusters(self._errors(), self._weights(), worst)
        return _Moments(self._modelled_in_rest() + mean, spread * variance, spread**2 * third)

    def _clustered_share_in_population(self, imagined: int) -> _Moments:
        """The estimate is a mean of one term for each text, so clusters' sums give its error."""
        mean_error, weights = self._mean_error(), self._weights()[:, None]
        stands_for = weights * len(self.unsampled) / weights.sum()
        labelled = self.gold + stands_for * (self._errors() - mean_error)
        terms = np.vstack([labelled, self.model_weight * self.unsampled + mean_error])
        return self._by_clusters(terms, np.ones(len(terms)), imagined)

    def _by_clusters(self, values: np.ndarray, weights: np.ndarray, imagined: Any) -> _Moments:
        """A weighted mean for the first texts, bootstrapped by whole clusters.

        One more cluster has only `imagined` values, and weighs what a labelled one stands for.
        """
        _, numbers = np.unique(np.asarray(self.clusters)[: len(values)], return_inverse=True)
        size = weights.sum() / len(set(numbers[: len(self.gold)]))
        sizes = np.append(np.bincount(numbers, weights), size)
        sums = np.zeros((len(sizes), values.shape[1]))
        np.add.at(sums, numbers, weights[:, None] * values)
        sums[-1], copies = size * imagined, np.append(np.ones(len(sizes) - 1), IMAGINED_TEXT)
        mean = copies @ sums / (copies @ sizes)
        deviations = (sums - np.outer(sizes, mean)) / (copies @ sizes)
        return _Moments(mean, copies @ deviations**2, 2 * copies @ deviations**3)


def _widest(ways: Sequence[Callable[[int], _Moments]]) -> np.ndarray:
    """The lowest lower limit, with an imagined label of 0, and the highest upper one, with 1."""
    low = np.min([way(0).quantile(TAIL) for way in ways], axis=0)
    return np.array([low, np.max([way(1).quantile(1 - TAIL) for way in ways], axis=0)])


def difference(first: Interval | np.ndarray, second: Interval | np.ndarray) -> Interval:
    """The first of two independent shares less the second.

    The distances from each estimate to its limits are squared and added, as standard errors would
    be. That keeps the lopsidedness of a rare frame's interval.
    """
    (one, low, high), (other, other_low, other_high) = first, second
    below, above = np.hypot(one - low, other_high - other), np.hypot(high - one, other - other_low)
    return Interval(one - other, one - other - below, one - other + above)
