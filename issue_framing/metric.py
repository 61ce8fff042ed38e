"""The authors' precision, recall and F for one prediction against several gold labels (section 5).

Every gold label counts on its own: it is a true positive if it was predicted, and otherwise a
false negative for itself and a false positive for the prediction. So micro P = R = F, and no
single prediction gets full marks on a sentence with two frames.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from issue_framing.data.inputs import Task
from issue_framing.settings import Settings


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _precision_recall_f(hits: int, predicted: int, gold: int) -> dict[str, float]:
    precision, recall = _ratio(hits, predicted), _ratio(hits, gold)
    return {"p": precision, "r": recall, "f": _ratio(2 * precision * recall, precision + recall)}


def score(
    gold: Sequence[Sequence[Hashable]], predicted: Sequence[Hashable], labels: Sequence[Hashable]
) -> dict[str, Any]:
    """`macro_p` … `micro_f`, and `per_class` with p, r and f for each of `labels`."""
    pairs = [(label, guess) for each, guess in zip(gold, predicted, strict=True) for label in each]
    hits = Counter(label for label, guess in pairs if label == guess)
    golds, guesses = Counter(label for label, _ in pairs), Counter(guess for _, guess in pairs)
    per_class = {x: _precision_recall_f(hits[x], guesses[x], golds[x]) for x in labels}
    micro = _precision_recall_f(hits.total(), len(pairs), len(pairs))
    return {
        **{f"macro_{key}": sum(x[key] for x in per_class.values()) / len(labels) for key in "prf"},
        **{f"micro_{key}": micro[key] for key in "prf"},
        "per_class": per_class,
    }


def score_classes(
    gold: Sequence[Sequence[int]], predicted: Sequence[int], labels: Sequence[str]
) -> dict[str, Any]:
    """`score` for indices into `labels`."""
    named = [[labels[index] for index in each] for each in gold]
    return score(named, [labels[index] for index in predicted], labels)


def target_splits(settings: Settings) -> tuple[str, ...]:
    return ("dev",) if settings.dev_only else ("dev", "test")


def scored(task: Task, predictions: Mapping[str, list[int]]) -> dict[str, Any]:
    """The scores of each predicted split, and the predictions themselves."""
    scores = {
        split: score_classes([each.classes for each in getattr(task, split)], classes, task.labels)
        for split, classes in predictions.items()
    }
    return {**scores, "labels": task.labels, "predictions": predictions}


def scored_by_probability(task: Task, probabilities: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`scored` for the likeliest labels, with the probabilities too."""
    predictions = {split: each.argmax(axis=1).tolist() for split, each in probabilities.items()}
    rounded = {split: each.round(5).tolist() for split, each in probabilities.items()}
    return scored(task, predictions) | {"probabilities": rounded}
