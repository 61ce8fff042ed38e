"""Whether a model reads the argument: replace the claims and reasons, and see what changes."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

AnyItem = TypeVar("AnyItem")


def with_strangers(items: Sequence[AnyItem]) -> Iterator[tuple[AnyItem, AnyItem]]:
    """Pair each item with the one half the set away, whose claim and reason it is to get."""
    half = len(items) // 2
    return zip(items, [*items[half:], *items[:half]], strict=True)


def changes(before: np.ndarray, after: np.ndarray, accuracy: float) -> dict[str, float]:
    """Compare the items' probabilities. `accuracy` is that with the replaced arguments."""
    return {
        "accuracy": accuracy,
        "largest_change": float(np.abs(after - before).max()),
        "changed_predictions": float(np.mean(after.argmax(axis=1) != before.argmax(axis=1))),
    }
