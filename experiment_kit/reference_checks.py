"""Checking our results against stored outputs of the original code."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.storage.files import expecting, read_json


@dataclass(frozen=True)
class Check:
    case: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def largest_error(ours: Any, expected: Any) -> float:
    """The largest absolute difference; infinite if shapes differ or a value is not a number."""
    ours, expected = np.asarray(ours, dtype=float), np.asarray(expected, dtype=float)
    if ours.shape != expected.shape:
        return math.inf
    error = float(np.abs(ours - expected).max(initial=0.0))
    return error if math.isfinite(error) else math.inf


def replay_cases(path: Path, replay: Callable[[Any], Iterable[Check]]) -> list[Check]:
    """Replay every case of a reference file."""
    with expecting(f"{path}: malformed"):
        return [
            replace(check, case=f"{path.stem}: {case.get('name', number)}: {check.case}")
            for number, case in enumerate(read_json(path)["cases"], 1)
            for check in replay(case)
        ]
