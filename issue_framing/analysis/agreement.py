"""How far two people's labels for the same sentences agree."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sklearn.metrics import cohen_kappa_score

from issue_framing.data.labels import Labels
from issue_framing.metric import score


def _kappa(first: Sequence[object], second: Sequence[object]) -> float:
    # Where both always give one and the same answer κ is 0/0, but they do agree.
    return 1.0 if len({*first, *second}) == 1 else float(cohen_kappa_score(first, second))


def agreement(first: Sequence[Labels], second: Sequence[Labels]) -> dict[str, Any]:
    """Of sentences that both labelled. For F, each is gold for the other's first label."""
    first, second = zip(
        *(pair for pair in zip(first, second, strict=True) if all(pair)), strict=True
    )
    labels = sorted({label for each in (*first, *second) for label in each})
    by_label = {
        x: _kappa([x in each for each in first], [x in each for each in second]) for x in labels
    }
    tops = [each[0] for each in first], [each[0] for each in second]
    is_single = all(len(each) == 1 for each in (*first, *second))
    return {
        "sentences": len(first),
        "macro_f_first_as_gold": score(first, tops[1], labels)["macro_f"],
        "macro_f_second_as_gold": score(second, tops[0], labels)["macro_f"],
        "kappa": _kappa(*tops) if is_single else fmean(by_label.values()),
        "kappa_by_label": by_label,
    }
