"""Scoring a classifier on labelled texts."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from experiment_kit.errors import InputError
from issue_framing.analysis.frame_map import FrameMap
from issue_framing.analysis.predicted import only_frames
from issue_framing.analysis.scores import f_intervals, standard_scores
from issue_framing.classifier.model import FrameModel
from issue_framing.data.labels import Labels
from issue_framing.metric import score


def evaluate(
    model: FrameModel,
    posts: Sequence[tuple[str, Labels]],
    threshold: float | None = None,
    frame_map: FrameMap | None = None,
) -> dict[str, Any]:
    """The paper's metric, in which no prediction is a wrong one, and as `standard` the usual."""
    given = chain.from_iterable(each for _, each in posts)
    renamed = (frame_map or FrameMap()).among([*given, *model.labels])
    gold = [renamed(each) for _, each in posts]
    if model.multi_label and not any(gold := list(map(only_frames, gold))):
        raise InputError("no text has a frame, so there is nothing to score")
    predicted = list(map(renamed, _likeliest_first(model, [x for x, _ in posts], threshold)))
    frames = renamed(model.labels)
    if model.multi_label:
        predicted, frames = list(map(only_frames, predicted)), only_frames(frames)
    tops = [each[0] if each else None for each in predicted]
    pairs = Counter((x, guess) for each, guess in zip(gold, tops, strict=True) for x in each)
    support, guessed = Counter(chain(*gold)), set(chain(*predicted))
    labels = [label for label in frames if label in support or label in guessed]
    labels += [label for label in support if label not in labels]
    scores = score(gold, tops, labels)
    for label in labels:
        scores["per_class"][label]["support"] = support[label]
    # The paper counts a prediction once for every gold label of its text.
    repeated = [(top,) * len(each) for each, top in zip(gold, tops, strict=True)]
    [(commonest, _)] = support.most_common(1)
    baseline = score(gold, [commonest] * len(gold), labels)
    standard_baseline = standard_scores(gold, [(commonest,)] * len(gold), labels)
    return scores | {
        "metric": "Hartmann et al. 2019",
        "intervals": f_intervals(gold, repeated, labels),
        "majority_baseline": _means(baseline) | {"label": commonest},
        "standard": standard_scores(gold, predicted, labels)
        | {
            "intervals": f_intervals(gold, predicted, labels),
            "majority_baseline": _means(standard_baseline) | {"label": commonest},
        },
        "rows": len(posts),
        "without_prediction": tops.count(None),
        "labels": labels,
        "lacking": [label for label in labels if label not in frames],
        "confusion": [[pairs[row, column] for column in labels] for row in labels],
    }


def _likeliest_first(model: FrameModel, texts: list[str], threshold: float | None) -> list[Labels]:
    rows = model.probabilities(texts)
    return [
        tuple(model.labels[column] for column in (-row).argsort(kind="stable") if chosen[column])
        for row, chosen in zip(rows, model.choose(rows, threshold), strict=True)
    ]


def _means(scores: dict[str, Any]) -> dict[str, Any]:
    return {key: scores[key] for key in ("macro_f", "micro_f")}
