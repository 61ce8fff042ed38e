"""F as scikit-learn counts it, for models that predict several labels."""

from typing import Any

import numpy as np


def standard_f(gold: np.ndarray, chosen: np.ndarray, sample_weight: Any = None) -> dict[str, float]:
    """scikit-learn's F for two indicator matrices, over the labels that occur in either."""
    gold, chosen = np.asarray(gold, int), np.asarray(chosen, int)
    weights = np.ones(len(gold)) if sample_weight is None else np.asarray(sample_weight)
    hits, totals = 2 * weights @ (gold & chosen), weights @ (gold + chosen)
    if not (occurs := totals > 0).any():
        return {"macro_f": 0.0, "micro_f": 0.0}
    macro = np.mean(hits[occurs] / totals[occurs])
    return {"macro_f": float(macro), "micro_f": float(hits.sum() / totals.sum())}
