"""Scoring a model on labelled texts, with 95% intervals for F."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import Any

from experiment_kit.errors import InputError
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.sampling import drawn_groups
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.labels import indicators
from issue_framing.applied.reading import TextRow
from issue_framing.applied.standard_metric import Guesses, standard_scores


def evaluate(
    model: AnyFrameModel, rows: Sequence[TextRow], threshold: float | None, frame_map: FrameMap
) -> dict[str, Any]:
    """Score by the paper's metric and, under the key `standard`, by scikit-learn's.

    Texts that the model trained on are left out. A sample that was drawn by groups is weighted.
    """
    rows = [row for row in rows if row.labels]
    known = chain(model.labels, *(row.labels for row in rows))
    renamed = frame_map.among(known, model.multi_label, model.codebook)
    groups = drawn_groups([(row.place, row.key) for row in rows])
    counts = Counter(groups)
    is_new = ~model.trained_on(row.text for row in rows)
    if not is_new.any():
        raise InputError("the model trained on all the labelled texts; evaluate it on others")
    weights = [group.size / counts[group] for group in compress(groups, is_new)]
    rows = list(compress(rows, is_new))
    gold = [renamed(row.labels) for row in rows]
    if not any(gold):
        raise InputError("no text has a frame, so there is nothing to score")

    probabilities = model.probabilities([row.text for row in rows])
    predicted = [  # the likeliest first
        renamed(model.labels[x] for x in (-row).argsort(kind="stable") if chosen[x])
        for row, chosen in zip(probabilities, model.choose(probabilities, threshold), strict=True)
    ]
    frames, occurring = renamed(model.labels), {*chain(*gold, *predicted)}
    lacking = sorted(occurring.difference(frames))
    labels = [label for label in frames if label in occurring] + lacking
    is_gold = indicators(gold, labels).astype(int)
    commonest = labels[(weights @ is_gold).argmax()]

    def as_in_paper(guesses: Sequence[Guesses]) -> list[Guesses]:
        """The likeliest frame, or the lack of one, counts once for each gold label of its text."""
        return [(x[:1] or (None,)) * len(each) for x, each in zip(guesses, gold, strict=True)]

    def scored(counted: Callable[[Sequence[Guesses]], list[Guesses]]) -> dict[str, Any]:
        majority = standard_scores(gold, counted([(commonest,)] * len(gold)), labels, weights)
        means = {key: majority[key] for key in ("macro_f", "micro_f")} | {"label": commonest}
        scores = standard_scores(gold, counted(predicted), labels, weights)
        return scores | {"majority_baseline": means}

    scores = scored(as_in_paper)
    for label, support in zip(labels, is_gold.sum(axis=0).tolist(), strict=True):
        scores["per_class"][label]["support"] = support
    return scores | {
        "metric": "Hartmann et al. 2019",
        "standard": scored(list),
        "rows": len(rows),
        "trained_on": len(is_new) - len(rows),
        "weighted": len(counts) > 1,
        "without_prediction": predicted.count(()),
        "labels": labels,
        "lacking": lacking,
        "confusion": (is_gold.T @ indicators([x[:1] for x in predicted], labels)).tolist(),
    }
