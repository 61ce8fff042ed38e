"""The loss by which scores are judged."""

import numpy as np

from issue_framing.applied.classifier.members import Gold
from issue_framing.applied.labels import indicators


def target_probabilities(gold: Gold, classes: int, multi_label: bool) -> np.ndarray:
    """What a perfect model would predict. If it gives one label, a text's labels share equally."""
    holds = indicators(gold, range(classes)).astype(float)
    return holds if multi_label else holds / holds.sum(axis=1, keepdims=True).clip(min=1)


def cross_entropy(scores: np.ndarray, targets: np.ndarray, multi_label: bool) -> float:
    """The sum over all texts. With one label for each, a row of `targets` may carry a weight."""
    if multi_label:
        return np.sum(np.logaddexp(0, scores) - scores * targets)
    return np.sum((np.logaddexp.reduce(scores, axis=1, keepdims=True) - scores) * targets)
