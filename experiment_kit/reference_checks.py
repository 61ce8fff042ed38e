"""Checking our results against stored outputs of the original code."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.storage.files import read_json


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


def replay_cases(path: Path, replay: Callable[[Any], Iterable[Check]]) -> Iterator[Check]:
    """Replay every case of a reference file."""
    content = read_json(path)
    cases = content.get("cases") if isinstance(content, dict) else None
    if not cases or not isinstance(cases, list):
        raise InputError(f'{path}: no list of "cases"')
    for number, case in enumerate(cases, 1):
        try:
            for check in replay(case):
                name = f"{path.stem}: {case.get('name', number)}: {check.case}"
                yield Check(name, check.error, check.tolerance)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise InputError(f"{path}, case {number}: malformed ({cause})") from error
