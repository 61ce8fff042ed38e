"""Scoring a model on labelled texts, with 95% intervals for F."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import unescape_formula
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.sampling import drawn_groups
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.labels import Labels
from issue_framing.applied.reading import TextRow

DRAWS = 4000
TAIL = 0.025  # A 95% interval leaves out this much on each side.

Guesses = tuple[str | None, ...]


def evaluate(
    model: AnyFrameModel, rows: Sequence[TextRow], threshold: float | None, frame_map: FrameMap
) -> dict[str, Any]:
    """Score by the paper's metric and, under the key `standard`, by scikit-learn's.

    Texts that the model trained on are left out. A sample that was drawn by groups is weighted.
    """
    rows = [row for row in rows if row.labels]
    codebook = model.labels if model.gives_evidence else ()
    renamed = frame_map.among(
        chain(model.labels, *(x.labels for x in rows)), model.multi_label, codebook
    )
    groups = drawn_groups([(row.place, row.key) for row in rows])
    counts = Counter(groups)
    is_new = ~model.trained_on([unescape_formula(row.text) for row in rows])
    if not is_new.any():
        raise InputError(
            f"the model trained on all {len(rows):,} labelled texts; evaluate it on others"
        )
    if trained_on := int((~is_new).sum()):
        log.info(f"Left out {trained_on:,} of {len(rows):,} texts, as the model trained on them.")
    weights = [group.size / counts[group] for group in compress(groups, is_new)]
    rows = list(compress(rows, is_new))
    if not any(gold := [renamed(row.labels) for row in rows]):
        raise InputError("no text has a frame, so there is nothing to score")

    probabilities = model.probabilities([row.text for row in rows])
    predicted = [  # the likeliest first
        renamed(model.labels[x] for x in (-row).argsort(kind="stable") if chosen[x])
        for row, chosen in zip(probabilities, model.choose(probabilities, threshold), strict=True)
    ]
    tops = [each[0] if each else None for each in predicted]
    pairs = Counter((x, guess) for each, guess in zip(gold, tops, strict=True) for x in each)
    frames, support = renamed(model.labels), Counter(chain(*gold))
    labels = list(filter({*support, *chain(*predicted)}.__contains__, frames))
    labels += (lacking := [label for label in support if label not in frames])
    commonest = labels[(_counts(gold, labels) @ np.array(weights)).argmax()]

    def scored(guesses: Sequence[Guesses], baseline: Sequence[Guesses]) -> dict[str, Any]:
        majority = weighted_scores(gold, baseline, labels, weights)
        means = {key: majority[key] for key in ("macro_f", "micro_f")} | {"label": commonest}
        return weighted_scores(gold, guesses, labels, weights) | {"majority_baseline": means}

    # The paper counts a prediction, or the lack of one, once for every gold label of its text.
    repeated = [(top,) * len(each) for each, top in zip(gold, tops, strict=True)]
    scores = scored(repeated, [(commonest,) * len(each) for each in gold])
    for label in labels:
        scores["per_class"][label]["support"] = support[label]
    return scores | {
        "metric": "Hartmann et al. 2019",
        "standard": scored(predicted, [(commonest,)] * len(gold)),
        "rows": len(rows),
        "trained_on": trained_on,
        "weighted": len(counts) > 1,
        "without_prediction": tops.count(None),
        "labels": labels,
        "lacking": lacking,
        "confusion": [[pairs[row, column] for column in labels] for row in labels],
    }


def weighted_scores(
    gold: Sequence[Labels],
    guesses: Sequence[Guesses],
    labels: Sequence[str],
    weights: Sequence[float],
) -> dict[str, Any]:
    """Precision, recall and F, with the keys of `score`. A guess of None is always wrong."""
    # The order is fixed, so that sorting the file does not change the random draws.
    kinds = Counter(sorted(zip(gold, guesses, weights, strict=True), key=str))
    right, given, guessed, scales = zip(
        *((set(x) & set(y), x, y, z) for x, y, z in kinds), strict=True
    )
    counts = vstack([_counts(x, labels) for x in (right, guessed, given)]) * np.divide(
        scales, max(scales)
    )
    sizes = np.array(list(kinds.values()))
    hits, *totals = (counts @ sizes).reshape(3, -1)
    scores: dict[str, Any] = {"per_class": {label: {} for label in labels}}
    for key, total in zip("prf", [*totals, np.mean(totals, axis=0)], strict=True):
        by_label = (hits / total.clip(min=1e-9))[:-1]
        scores[f"macro_{key}"] = by_label.mean()
        scores[f"micro_{key}"] = hits.sum() / (total.sum() or 1)
        for label, value in zip(labels, by_label, strict=True):
            scores["per_class"][label][key] = value
    return scores | {"intervals": _f_intervals(counts, sizes, labels)}


def _f_intervals(counts: csr_array, sizes: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """Compute 95% intervals for F by a Bayesian bootstrap of the texts.

    The lower limit imagines one more text that is wrong, and the upper limit one that is right, so
    that ten right out of ten is not taken for certainty. For accuracy, this gives Clopper and
    Pearson's interval. The imagined text weighs as much as the heaviest real one.
    """
    random = np.random.default_rng(0)
    drawn = np.array([counts @ random.gamma(sizes) for _ in range(DRAWS)])
    hit, guessed, given = drawn.T.reshape(3, -1, DRAWS)
    total = guessed + given
    extra = random.exponential(size=DRAWS)
    halves = random.gamma(0.5, size=(DRAWS, len(labels))).T  # Macro-F adds half a text a label.

    def limit(is_right: bool, quantile: float) -> np.ndarray:
        def f(hit: np.ndarray, total: np.ndarray, extra: np.ndarray) -> np.ndarray:
            return 2 * (hit + is_right * extra) / (total + 2 * extra)

        micro = f(hit.sum(axis=0), total.sum(axis=0), extra)
        macro, each = (f(hit[:-1], total[:-1], imagined) for imagined in (halves, extra))
        return np.quantile([micro, macro.mean(axis=0), *each], quantile, axis=1)

    micro, macro, *each = np.array([limit(False, TAIL), limit(True, 1 - TAIL)]).T.tolist()
    return {"micro_f": micro, "macro_f": macro, "per_class": dict(zip(labels, each, strict=True))}


def _counts(texts: Sequence[Iterable[str | None]], labels: Sequence[str]) -> csr_array:
    """Count labels in a matrix with a column for each text. The last row is for no prediction."""
    rows = {label: row for row, label in enumerate([*labels, None])}
    places = [(rows[label], column) for column, each in enumerate(texts) for label in each]
    return csr_array(
        (np.ones(len(places)), np.array(places, int).reshape(-1, 2).T), (len(rows), len(texts))
    )
