"""Fields of a settings class that carry their own help and range, and so become options."""

import math
from collections.abc import Collection
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

from experiment_kit.errors import InputError, require_one_of

Value = TypeVar("Value")


@dataclass(frozen=True)
class Range:
    low: float = -math.inf
    high: float = math.inf
    above_low: bool = False
    below_high: bool = False

    def __contains__(self, value: Any) -> bool:
        excluded = (self.above_low and value == self.low) or (
            self.below_high and value == self.high
        )
        return math.isfinite(value) and self.low <= value <= self.high and not excluded

    def __str__(self) -> str:
        low = f"{'above' if self.above_low else 'at least'} {self.low:g}"
        high = f"{'below' if self.below_high else 'at most'} {self.high:g}"
        bounds = zip((low, high), (self.low, self.high), strict=True)
        return " and ".join(text for text, bound in bounds if math.isfinite(bound)) or "finite"


COUNT, NOT_NEGATIVE, ABOVE_ZERO = Range(1), Range(0), Range(0, above_low=True)
CHANCE, BELOW_ONE = Range(0, 1), Range(0, 1, below_high=True)


def setting(
    default: Value, description: str, valid: Range | Collection[str] | None = None
) -> Value:
    return field(default=default, metadata={"help": description, "valid": valid})


def variable_fields(settings: Any) -> dict[str, Field[Any]]:
    """Those that a user may change."""
    return {each.name: each for each in fields(settings) if each.metadata}


def task_list(text: str) -> tuple[str, ...]:
    """Names or files between commas, or `none`."""
    names = [text] if Path(text).is_file() else map(str.strip, text.split(","))
    return tuple(name for name in names if name not in ("", "none"))


def check_settings(settings: Any) -> None:
    for name, each in variable_fields(settings).items():
        value, valid = getattr(settings, name), each.metadata["valid"]
        title = name.replace("_", " ")
        if value is None and each.default is None:
            continue
        if isinstance(valid, Range):
            kind, noun = (Real, "number") if each.type is float else (Integral, "whole number")
            if not isinstance(value, kind) or value not in valid:
                raise InputError(f"{title}: {value!r} is not a {noun} that is {valid}")
        elif valid:
            require_one_of(title, value, valid)
        elif each.type is bool and value not in (False, True):
            raise InputError(f"{title}: {value!r} is neither True nor False")
