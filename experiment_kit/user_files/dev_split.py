"""Setting aside some of a user's examples to choose by."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def split_off_dev(strata: Sequence[Any], groups: Sequence[Any], seed: int) -> list[bool]:
    """Mark about 15% of each stratum, and 3,000 at most, as dev. A group stays together."""
    members: dict[Any, list[Any]] = {}
    for group, stratum in dict(zip(groups, strata, strict=True)).items():
        members.setdefault(stratum, []).append(group)
    random, share, dev = np.random.default_rng(seed), min(0.15, 3000 / max(len(strata), 1)), set()
    for each in members.values():
        count = min(max(round(share * len(each)), 1), len(each) - 1)
        dev |= {each[number] for number in random.permutation(len(each))[:count]}
    return [group in dev for group in groups]
