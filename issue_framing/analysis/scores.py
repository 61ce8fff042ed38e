"""scikit-learn's precision, recall and F, and intervals for F."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import precision_recall_fscore_support

from issue_framing.analysis.correction import TAIL
from issue_framing.classifier.label_kinds import indicators
from issue_framing.data.labels import Labels

DRAWS = 4000

Guesses = tuple[str | None, ...]


def standard_scores(
    gold: Sequence[Labels], predicted: Sequence[Labels], labels: Sequence[str]
) -> dict[str, Any]:
    """With the keys of `metric.score`. Each label of each text is one yes or no."""
    # An empty last column keeps a lone label from being taken for a two-class problem.
    matrices = [indicators(each, [*labels, ""]) for each in (gold, predicted)]

    def measured(average: str | None) -> np.ndarray:
        options = {"labels": range(len(labels)), "average": average, "zero_division": 0}
        return np.array(precision_recall_fscore_support(*matrices, **options)[:3])

    scores: dict[str, Any] = {
        f"{mean}_{key}": value
        for mean in ("macro", "micro")
        for key, value in zip("prf", measured(mean).tolist(), strict=True)
    }
    each = (dict(zip("prf", values, strict=True)) for values in measured(None).T.tolist())
    return scores | {"per_class": dict(zip(labels, each, strict=True))}


def f_intervals(
    gold: Sequence[Labels], guesses: Sequence[Guesses], labels: Sequence[str]
) -> dict[str, Any]:
    """95% intervals, by a Bayesian bootstrap of the texts.

    Each limit imagines one more text, wrong for the lower and right for the upper, so that ten
    right of ten is no certainty. For accuracy that gives Clopper and Pearson's interval.
    """
    kinds = Counter(zip(gold, guesses, strict=True))
    hits = _counts([tuple(set(x) & set(y)) for x, y in kinds], labels)
    totals = _counts([x + y for x, y in kinds], labels)
    random, sizes = np.random.default_rng(0), np.array(list(kinds.values()))
    weights = (random.gamma(sizes) for _ in range(DRAWS))
    hit, total = np.array([(hits @ each, totals @ each) for each in weights]).transpose(1, 0, 2)
    extra = random.exponential(size=(DRAWS, 1))
    halves = random.gamma(0.5, size=(DRAWS, len(labels)))  # for macro-F, half a text a label

    def limit(is_right: bool, quantile: float) -> np.ndarray:
        def f(hit: np.ndarray, total: np.ndarray, extra: np.ndarray) -> np.ndarray:
            return 2 * (hit + is_right * extra) / (total + 2 * extra)

        micro = f(hit.sum(axis=1, keepdims=True), total.sum(axis=1, keepdims=True), extra)
        macro = f(hit[:, :-1], total[:, :-1], halves).mean(axis=1, keepdims=True)
        draws = np.hstack([micro, macro, f(hit[:, :-1], total[:, :-1], extra)])
        return np.quantile(draws, quantile, axis=0)

    micro, macro, *each = np.array([limit(False, TAIL), limit(True, 1 - TAIL)]).T.tolist()
    return {"micro_f": micro, "macro_f": macro, "per_class": dict(zip(labels, each, strict=True))}


def _counts(texts: Sequence[Guesses], labels: Sequence[str]) -> csr_array:
    """A row for each label and a last one for None; a column for each text."""
    rows = {label: row for row, label in enumerate([*labels, None])}
    places = [(rows[label], column) for column, each in enumerate(texts) for label in each]
    return csr_array(
        (np.ones(len(places)), np.array(places, int).reshape(-1, 2).T), (len(rows), len(texts))
    )
