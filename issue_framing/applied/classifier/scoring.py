"""From the members' scores to probabilities, and the loss by which these are judged."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, log_softmax

from issue_framing.applied.classifier.members import Gold
from issue_framing.applied.labels import indicators

# With several labels, those at least this likely are predicted. A label raises the expected F if
# its probability is above half that F, so a threshold of one half would leave out too many.
THRESHOLD = 1 / 3


def weighted_sum(scores: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weight * scores[name] for name, weight in weights.items()))


def to_probabilities(scores: np.ndarray, multi_label: bool) -> np.ndarray:
    return expit(scores) if multi_label else np.exp(log_softmax(scores, axis=1))


def target_probabilities(gold: Gold, classes: int, multi_label: bool) -> np.ndarray:
    """What a perfect model would predict. If it gives one label, a text's labels share equally."""
    holds = indicators(gold, range(classes)).astype(float)
    return holds if multi_label else holds / holds.sum(axis=1, keepdims=True)


def cross_entropy(scores: np.ndarray, targets: np.ndarray, multi_label: bool) -> float:
    """The sum over all texts. With one label for each, a row of `targets` may carry a weight."""
    if multi_label:
        return float(np.sum(np.logaddexp(0, scores) - scores * targets))
    return float(-np.sum(log_softmax(scores, axis=1) * targets))
