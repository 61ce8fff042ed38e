"""Precision, recall and F as scikit-learn counts them, for models that predict several labels."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from issue_framing.applied.labels import indicators


def standard_scores(
    gold: Sequence[Iterable[Hashable]],
    predicted: Sequence[Iterable[Hashable]],
    labels: Sequence[Hashable],
) -> dict[str, Any]:
    """scikit-learn's scores, with the keys of `score`. Each label of a text is one yes or no."""
    return _standard_scores(indicators(gold, labels), indicators(predicted, labels), labels)


def standard_f(gold: np.ndarray, chosen: np.ndarray, sample_weight: Any = None) -> dict[str, float]:
    """scikit-learn's F for two indicator matrices, over the labels that occur in either."""
    occurs = np.any(gold, axis=0) | np.any(chosen, axis=0)
    if not occurs.any():
        return {"macro_f": 0.0, "micro_f": 0.0}
    labels = np.flatnonzero(occurs).tolist()
    scores = _standard_scores(gold[:, labels], chosen[:, labels], labels, sample_weight)
    return {"macro_f": scores["macro_f"], "micro_f": scores["micro_f"]}


def _standard_scores(
    gold: np.ndarray, chosen: np.ndarray, labels: Sequence[Hashable], sample_weight: Any = None
) -> dict[str, Any]:
    from sklearn.metrics import precision_recall_fscore_support

    # An empty last column keeps a lone label from being taken for a two-class problem.
    matrices = [np.pad(matrix, [(0, 0), (0, 1)]) for matrix in (gold, chosen)]
    options = {"labels": range(len(labels)), "sample_weight": sample_weight, "zero_division": 0}
    by_label = np.array(precision_recall_fscore_support(*matrices, average=None, **options)[:3])
    micro = precision_recall_fscore_support(*matrices, average="micro", **options)[:3]
    return {
        **{f"macro_{key}": float(x.mean()) for key, x in zip("prf", by_label, strict=True)},
        **{f"micro_{key}": float(x) for key, x in zip("prf", micro, strict=True)},
        "per_class": {
            label: dict(zip("prf", values, strict=True))
            for label, values in zip(labels, by_label.T.tolist(), strict=True)
        },
    }
