"""How far the warrants alone solve a data set, with no claim, reason or word vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import binomtest
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GroupKFold

from arct_dynet.applied.fitting import warrant_pair
from arct_dynet.data.cues import cues, differing_words
from arct_dynet.data.items import Item
from experiment_kit.user_files.cleaning import spaced
from experiment_kit.user_files.regression import logistic_regression

FOLDS = 5


def audit(items: Sequence[Item], top: int) -> dict[str, Any]:
    """Score a classifier that sees only the warrants, and list the `top` cue words.

    The items must have at least `FOLDS` different pairs of warrants.
    """
    items = [Item("", "", spaced(x.warrant0), spaced(x.warrant1), x.label) for x in items]
    labels = np.array([item.label for item in items])
    margins = _cross_validated_margins(items, labels)
    # A tie counts as half right, as a coin toss would.
    credit = float(np.sum(np.where(margins == 0, 0.5, (margins > 0) == labels)))
    interval = binomtest(round(credit), len(items)).proportion_ci(method="wilson")
    return {
        "items": len(items),
        "warrant_only_accuracy": credit / len(items),
        "interval": [interval.low, interval.high],
        "share_of_label_1": float(labels.mean()),
        "cues": [cue._asdict() for cue in cues(items)[:top] if cue.gain],
    }


def _cross_validated_margins(items: Sequence[Item], labels: np.ndarray) -> np.ndarray:
    """A regression on the words in which the warrants differ. Copies of an item share a fold."""
    rows = [
        dict.fromkeys(first, -1) | dict.fromkeys(second, 1)
        for first, second in map(differing_words, items)
    ]
    features = DictVectorizer().fit_transform([row | {"": 0} for row in rows])
    groups, margins = ["\n".join(warrant_pair(item)) for item in items], np.zeros(len(items))
    for train, test in GroupKFold(FOLDS).split(features, labels, groups):
        # Each item is also given with its warrants swapped, so that position cannot help.
        both = sparse.vstack([features[train], -features[train]])
        regression = logistic_regression(0.3, fit_intercept=False, max_iter=500)
        regression.fit(both, np.concatenate([labels[train], 1 - labels[train]]))
        margins[test] = regression.decision_function(features[test])
    return margins
