"""Precision, recall and F, as the paper counts them (section 5).

The paper scores one prediction against several gold labels. Every gold label counts on its own: it
is a true positive if it was predicted, and otherwise a false negative for itself and a false
positive for the prediction. So micro P = R = F, and no single prediction gets full marks on a
sentence with two frames.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from issue_framing.data.inputs import Task
from issue_framing.settings import Settings

COLLECTIONS = list | tuple | set | frozenset | np.ndarray


def each_label(given: Any) -> list[Any]:
    """Return one label, or a collection of them, as a list of plain values without None and NaN."""
    if isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    values = given if isinstance(given, COLLECTIONS) else [given]
    # NaN is the only value that differs from itself, and pandas's NA cannot be compared at all.
    present = [x for x in values if x is not None and str(x) not in ("", "<NA>") and x == x]
    return [x.item() if isinstance(x, np.generic) else x for x in present]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _precision_recall_f(hits: int, predicted: int, gold: int) -> dict[str, float]:
    precision, recall = _ratio(hits, predicted), _ratio(hits, gold)
    return {"p": precision, "r": recall, "f": _ratio(2 * precision * recall, precision + recall)}


def score(
    gold: Iterable[Any], predicted: Iterable[Any], labels: Iterable[Hashable]
) -> dict[str, Any]:
    """Score one prediction for each sentence by the paper's metric.

    `gold` gives each sentence a label or a list of labels. `predicted` gives each sentence one
    label, or None for no prediction, which counts as wrong. `labels` are the labels that the macro
    scores average over.

    The result has `macro_p`, `macro_r`, `macro_f`, `micro_p`, `micro_r` and `micro_f`, and under
    `per_class` the `p`, `r` and `f` of each label.
    """
    for name, argument in (("gold", gold), ("predicted", predicted), ("labels", labels)):
        if isinstance(argument, str) or hasattr(argument, "columns"):
            raise ValueError(f"{name} must be a sequence, not a string or a table")
    gold, labels = list(map(each_label, gold)), list(dict.fromkeys(labels))
    predicted = list(map(_one_prediction, predicted))
    if len(gold) != len(predicted):
        raise ValueError(f"gold has {len(gold):,} sentences, but predicted has {len(predicted):,}")
    if not labels:
        raise ValueError("labels is empty")
    pairs = [(label, guess) for each, guess in zip(gold, predicted, strict=True) for label in each]
    _check_types(pairs, labels)
    hits = Counter(label for label, guess in pairs if label == guess)
    golds, guesses = Counter(label for label, _ in pairs), Counter(guess for _, guess in pairs)
    per_class = {x: _precision_recall_f(hits[x], guesses[x], golds[x]) for x in labels}
    micro = _precision_recall_f(hits.total(), len(pairs), len(pairs))
    return {
        **{f"macro_{key}": sum(x[key] for x in per_class.values()) / len(labels) for key in "prf"},
        **{f"micro_{key}": micro[key] for key in "prf"},
        "per_class": per_class,
    }


def _one_prediction(given: Any) -> Hashable:
    if len(labels := each_label(given)) > 1:
        raise ValueError(f"the paper's metric takes one prediction for a sentence, not {labels}")
    return labels[0] if labels else None


def _check_types(pairs: Sequence[tuple[Hashable, Hashable]], labels: Sequence[Hashable]) -> None:
    """The code 5 never equals the string "5", so mixing them would silently give a score of 0."""
    by_spelling: dict[str, Hashable] = {}
    for label in {*labels, *(label for pair in set(pairs) for label in pair)} - {None}:
        if (other := by_spelling.setdefault(str(label), label)) != label:
            raise ValueError(f"the labels include both {other!r} and {label!r}; use one type")


def target_splits(settings: Settings) -> tuple[str, ...]:
    return ("dev",) if settings.dev_only else ("dev", "test")


def scored_by_probability(task: Task, probabilities: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Score each split's likeliest labels, and keep both the predictions and the probabilities."""
    labels, scores, predictions, rounded = task.labels, {}, {}, {}
    for split, each in probabilities.items():
        predictions[split], rounded[split] = each.argmax(axis=1).tolist(), each.round(5).tolist()
        gold = [[labels[x] for x in example.classes] for example in getattr(task, split)]
        scores[split] = score(gold, [labels[x] for x in predictions[split]], labels)
    return {**scores, "labels": labels, "predictions": predictions, "probabilities": rounded}
