"""Prediction-powered shares (Angelopoulos et al. 2023), with intervals that hold for rare frames.

Arrays have a row for each text and a column for each frame: `gold` is a person's 0 or 1 for the
random sample, `sampled` the model's probabilities for it, and `unsampled` those for the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import pearson3

TAIL = 0.025
# A small sample may hold none of the model's mistakes, so each limit imagines this much of one
# more text, on which the model is as wrong as can be. With 1, and no model, the interval is in
# effect Clopper and Pearson's; 0.85 is narrower, and still covers any share 94% of the time.
IMAGINED_TEXT = 0.85


class Estimate(NamedTuple):
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


def reliance(gold: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """λ = cov(y, p) / var(p), from 0 (the labels alone) to 1 (the model, less its mean error)."""
    centred = sampled - sampled.mean(axis=0)
    return np.clip((gold * centred).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-9), 0, 1)


def corrected(
    gold: np.ndarray, sampled: np.ndarray, unsampled: np.ndarray, weight: np.ndarray
) -> Estimate:
    """The share of all these texts that have each frame. `weight` is λ.

    The sample is counted, and only the rest is estimated: as λp plus the sample's mean of y − λp.
    """
    known, rest = gold.sum(axis=0), len(unsampled)
    if not rest:
        return Estimate(*[known / len(gold)] * 3)
    modelled, errors = weight * unsampled.mean(axis=0), gold - weight * sampled
    expected, fewest, most = (
        rest * np.clip(modelled + error, 0, 1)
        for error in (
            errors.mean(axis=0),
            _mean_error(errors, -weight * unsampled.max(axis=0), rest, TAIL),
            _mean_error(errors, 1 - weight * unsampled.min(axis=0), rest, 1 - TAIL),
        )
    )
    # The truth is a whole number of texts, which matters when few are left.
    fewest, most = np.minimum(fewest.round(), expected), np.maximum(most.round(), expected)
    return Estimate(*((known + count) / (len(gold) + rest) for count in (expected, fewest, most)))


def _mean_error(errors: np.ndarray, worst: np.ndarray, rest: int, quantile: float) -> np.ndarray:
    """A quantile of the mean of `rest` more errors, drawn from a Pólya urn of those seen.

    The urn's first three moments are exact, and Pearson's type III curve is fitted to them.
    """
    urn, weights = np.vstack([errors, worst]), np.append(np.ones(len(errors)), IMAGINED_TEXT)
    size, mean = weights.sum(), np.average(urn, axis=0, weights=weights)
    second, third = (np.average((urn - mean) ** x, axis=0, weights=weights) for x in (2, 3))
    spread = (size + rest) / (rest * (size + 1))
    deviation = np.sqrt(second * spread)
    third *= spread * (size + 2 * rest) / (rest * (size + 2))
    return mean + deviation * pearson3.ppf(quantile, third / (deviation**3 + 1e-30))
