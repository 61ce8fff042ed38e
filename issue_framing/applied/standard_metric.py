"""Precision, recall and F as scikit-learn counts them, with 95% intervals for F."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import CountVectorizer

from issue_framing.applied.labels import Labels

DRAWS = 4000
TAIL = 0.025  # A 95% interval leaves out this much on each side.

Guesses = tuple[str | None, ...]


def standard_scores(
    gold: Sequence[Labels],
    guesses: Sequence[Guesses],
    labels: Sequence[str],
    weights: Iterable[float] = repeat(1),
) -> dict[str, Any]:
    """The scores have the keys of `metric.score`. A guess of None is always wrong."""
    # The order is fixed, so that sorting the file does not change the random draws.
    kinds = Counter(sorted(zip(gold, guesses, weights, strict=False), key=str))
    given, guessed, scales = zip(*kinds, strict=True)
    right = [set(x) & set(y) for x, y, _ in kinds]
    # For each of the three, a row for each label and a last one for no prediction.
    counter = CountVectorizer(analyzer=list, vocabulary=[*labels, None])
    counts = csr_array(vstack([counter.transform(x).T for x in (right, guessed, given)]))
    counts = counts * np.divide(scales, max(scales))
    sizes = np.array(list(kinds.values()))
    hits, *totals = (counts @ sizes).reshape(3, -1)
    scores: dict[str, Any] = {"per_class": {label: {} for label in labels}}
    for key, total in zip("prf", [*totals, np.mean(totals, axis=0)], strict=True):
        by_label = (hits / total.clip(min=1e-9))[:-1]
        scores[f"macro_{key}"] = by_label.mean()
        scores[f"micro_{key}"] = hits.sum() / (total.sum() or 1)
        for label, value in zip(labels, by_label, strict=True):
            scores["per_class"][label][key] = value
    return scores | {"intervals": _f_intervals(counts, sizes, labels)}


def _f_intervals(counts: csr_array, sizes: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """Compute 95% intervals for F by a Bayesian bootstrap of the texts.

    The lower limit imagines one more text that is wrong, and the upper limit one that is right, so
    that ten right out of ten is not taken for certainty. For accuracy, this gives Clopper and
    Pearson's interval. The imagined text weighs as much as the heaviest real one.
    """
    random = np.random.default_rng(0)
    drawn = np.array([counts @ random.gamma(sizes) for _ in range(DRAWS)])
    hit, guessed, given = drawn.T.reshape(3, -1, DRAWS)
    total = guessed + given
    extra = random.exponential(size=DRAWS)
    halves = random.gamma(0.5, size=(DRAWS, len(labels))).T  # Macro-F adds half a text a label.

    def limit(is_right: bool, quantile: float) -> np.ndarray:
        def f(hit: np.ndarray, total: np.ndarray, extra: np.ndarray) -> np.ndarray:
            return 2 * (hit + is_right * extra) / (total + 2 * extra)

        micro = f(hit.sum(axis=0), total.sum(axis=0), extra)
        macro, each = (f(hit[:-1], total[:-1], imagined) for imagined in (halves, extra))
        return np.quantile([micro, macro.mean(axis=0), *each], quantile, axis=1)

    micro, macro, *each = np.array([limit(False, TAIL), limit(True, 1 - TAIL)]).T.tolist()
    return {"micro_f": micro, "macro_f": macro, "per_class": dict(zip(labels, each, strict=True))}
