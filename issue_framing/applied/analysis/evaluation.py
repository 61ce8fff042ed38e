"""Scoring a model on labelled texts, with 95% intervals for F."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from experiment_kit.errors import InputError
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.predicted import only_frames
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.labels import Labels
from issue_framing.applied.standard_metric import standard_scores
from issue_framing.metric import score

DRAWS = 4000
TAIL = 0.025  # A 95% interval leaves out this much on each side.

Guesses = tuple[str | None, ...]


def evaluate(
    model: AnyFrameModel,
    posts: Sequence[tuple[str, Labels]],
    threshold: float | None = None,
    frame_map: FrameMap | None = None,
) -> dict[str, Any]:
    """Score by the paper's metric and, under the key `standard`, by scikit-learn's.

    In the paper's metric, a text with no prediction counts as wrongly predicted.
    """
    given = chain.from_iterable(each for _, each in posts)
    renamed = (frame_map or FrameMap()).between(list(given), model.labels)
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


def _likeliest_first(
    model: AnyFrameModel, texts: list[str], threshold: float | None
) -> list[Labels]:
    rows = model.probabilities(texts)
    return [
        tuple(model.labels[column] for column in (-row).argsort(kind="stable") if chosen[column])
        for row, chosen in zip(rows, model.choose(rows, threshold), strict=True)
    ]


def _means(scores: dict[str, Any]) -> dict[str, Any]:
    return {key: scores[key] for key in ("macro_f", "micro_f")}


def f_intervals(
    gold: Sequence[Labels], guesses: Sequence[Guesses], labels: Sequence[str]
) -> dict[str, Any]:
    """Compute 95% intervals for F by a Bayesian bootstrap of the texts.

    The lower limit imagines one more text that is wrong, and the upper limit one that is right, so
    that ten right out of ten is not taken for certainty. For accuracy, this gives Clopper and
    Pearson's interval.
    """
    # The order is fixed, so that sorting the file does not change the random draws.
    kinds = Counter(sorted(zip(gold, guesses, strict=True), key=str))
    hits = _counts([tuple(set(x) & set(y)) for x, y in kinds], labels)
    totals = _counts([x + y for x, y in kinds], labels)
    random, sizes = np.random.default_rng(0), np.array(list(kinds.values()))
    weights = (random.gamma(sizes) for _ in range(DRAWS))
    hit, total = np.array([(hits @ each, totals @ each) for each in weights]).transpose(1, 0, 2)
    extra = random.exponential(size=(DRAWS, 1))
    halves = random.gamma(0.5, size=(DRAWS, len(labels)))  # Macro-F adds half a text a label.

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
    """Count labels in a matrix with a column for each text. The last row is for no prediction."""
    rows = {label: row for row, label in enumerate([*labels, None])}
    places = [(rows[label], column) for column, each in enumerate(texts) for label in each]
    return csr_array(
        (np.ones(len(places)), np.array(places, int).reshape(-1, 2).T), (len(rows), len(texts))
    )
