"""The `p_…` columns that `predict` writes."""

import re
from itertools import groupby

import numpy as np

from experiment_kit.spreadsheets.columns import simplified


def probability_columns(header: list[str], prediction: str) -> dict[str, int]:
    """The first run of them after the prediction, or failing that the first of all."""
    runs = groupby(range(len(header)), lambda position: header[position].startswith("p_"))
    found = [list(run) for is_probability, run in runs if is_probability] or [[]]
    run = next((x for x in found if x and x[0] > header.index(prediction)), found[0])
    positions = {}
    for position in run:
        # `predict` numbers a name that an earlier prediction has taken.
        plain = re.sub(r"_\d$", "", name := header[position])
        # So it does `p_1` after `p_-1`, as columns are found without regard to hyphens.
        has_twin = plain not in header and simplified(plain) in map(simplified, header[:position])
        positions[(plain if has_twin or plain in header[: run[0]] else name)[2:]] = position
    return positions


def probability(cell: object) -> float:
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        return np.nan
    return number if 0 <= number <= 1 else np.nan


def are_multi_label(probabilities: np.ndarray) -> bool:
    """Only such a model's probabilities fail to add up to 1, rounding aside."""
    return bool((np.abs(probabilities.sum(axis=1) - 1) > 0.1).any())
