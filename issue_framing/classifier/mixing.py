"""Combining the members' scores, and choosing on dev how much each one counts."""

from collections.abc import Collection, Mapping
from itertools import product

import numpy as np
from scipy.special import expit, log_softmax

from issue_framing.classifier.label_kinds import indicators
from issue_framing.classifier.members import Gold

SEED_MEMBERS = ("seeds", "prototypes")
SMALL_DEV = 30
# With several labels, those at least this likely are predicted. A label raises the expected F if
# its probability is above half that F, so a threshold of one half would leave out too many.
THRESHOLD = 1 / 3

Scores = Mapping[str, np.ndarray]
MemberWeights = dict[str, float]


def weighted_sum(scores: Scores, weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weight * scores[name] for name, weight in weights.items()))


def to_probabilities(scores: np.ndarray, multi_label: bool) -> np.ndarray:
    return expit(scores) if multi_label else np.exp(log_softmax(scores, axis=1))


def loss(scores: np.ndarray, gold: Gold, multi_label: bool) -> float:
    if multi_label:
        holds = indicators(gold, range(scores.shape[1]))
        return float(np.sum(np.logaddexp(0, scores) - scores * holds))
    rows = zip(log_softmax(scores, axis=1), gold, strict=True)
    return -sum(row[list(labels)].mean() for row, labels in rows)


def standard_f(gold: np.ndarray, chosen: np.ndarray) -> dict[str, float]:
    """Of two indicator matrices. The macro mean is over the labels that occur in either."""
    hits, totals = 2 * (gold & chosen).sum(axis=0), gold.sum(axis=0) + chosen.sum(axis=0)
    macro = np.sum(hits / np.maximum(totals, 1)) / max(np.count_nonzero(totals), 1)
    return {"macro_f": float(macro), "micro_f": float(hits.sum() / max(totals.sum(), 1))}


def shared_by_seeds(members: Collection[str], weight: float) -> MemberWeights:
    """The codebook's members count alike."""
    names = [name for name in SEED_MEMBERS if name in members]
    return {name: weight / len(names) for name in names}


def mixtures(members: Collection[str], examples: int, dev_size: int) -> list[MemberWeights]:
    """The weights to choose among, the safest first.

    A small dev set would choose by chance, so there the codebook simply counts for less as the
    examples grow: 1.5 with 20 of them, and 1 with 100.
    """
    if dev_size >= SMALL_DEV:
        shares, seed_weights = [0, 0.25, 0.5, 0.75, 1], [0.5, 0.25, 1]
    else:
        shares, seed_weights = [0, 0.25], [(100 / examples) ** 0.25]
    return [
        {"linear": 1 - share}
        | ({"network": share} if "network" in members else {})
        | shared_by_seeds(members, seeds)
        for share, seeds in product(shares if "network" in members else [0], seed_weights)
    ]
