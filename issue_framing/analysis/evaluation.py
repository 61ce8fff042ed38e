"""Scoring a classifier on labelled texts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from issue_framing.classifier.model import FrameModel
from issue_framing.data.labels import Labels
from issue_framing.metric import score


def evaluate(model: FrameModel, posts: Sequence[tuple[str, Labels]]) -> dict[str, Any]:
    """The paper's metric. A text with no prediction counts as wrong."""
    texts, gold = zip(*posts, strict=True)
    predicted = model.predict(texts)
    pairs = Counter((x, guess) for each, guess in zip(gold, predicted, strict=True) for x in each)
    support = Counter(label for each in gold for label in each)
    labels = [label for label in model.labels if label in support or label in predicted]
    labels += [label for label in support if label not in labels]
    scores = score(gold, predicted, labels)
    for label in labels:
        scores["per_class"][label]["support"] = support[label]
    return scores | {
        "rows": len(posts),
        "without_prediction": predicted.count(None),
        "labels": labels,
        "confusion": [[pairs[row, column] for column in labels] for row in labels],
    }
