"""Fields of a settings class that carry their own help and range, and so become options."""

import math
from collections.abc import Collection, Mapping
from dataclasses import Field, field, fields
from typing import Any, TypeVar

import click

from experiment_kit.errors import InputError

Value = TypeVar("Value")


class Number(click.FloatRange):
    """A range that also refuses nan and inf."""

    def _describe_range(self) -> str:
        return "finite" if self.min is None and self.max is None else super()._describe_range()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


COUNT, WHOLE = click.IntRange(1), click.IntRange(0)
FINITE, NOT_NEGATIVE, ABOVE_ZERO = Number(), Number(0), Number(0, min_open=True)
CHANCE, BELOW_ONE = Number(0, 1), Number(0, 1, max_open=True)


def setting(
    default: Value,
    description: str,
    valid: click.ParamType | Collection[str] | None = None,
    implies: Mapping[Value, Mapping[str, Any]] | None = None,
) -> Value:
    """`implies` gives, for a value of this setting, the defaults that it brings for others."""
    if isinstance(valid, Collection):
        valid = click.Choice(list(valid))
    elif isinstance(default, bool):
        valid = click.BOOL
    metadata = {"help": description, "valid": valid, "implies": implies or {}}
    return field(default=default, metadata=metadata)


def variable_fields(settings: Any) -> dict[str, Field[Any]]:
    """Those that a user may change."""
    return {each.name: each for each in fields(settings) if each.metadata}


def check_settings(settings: Any) -> None:
    """Check settings that come from Python as the command line would."""
    for name, each in variable_fields(settings).items():
        value, valid = getattr(settings, name), each.metadata["valid"]
        try:
            if valid and value is not each.default and valid.convert(value, None, None) != value:
                valid.fail(f"{value!r} is not a valid {valid.name}.")
        except (click.BadParameter, TypeError, AttributeError) as error:
            raise InputError(f"{name.replace('_', ' ')}: {error}") from error


def spelled(value: Any) -> str:
    """A setting's value as it is written on the command line."""
    return (",".join(value) or "none") if isinstance(value, tuple | list) else str(value)


def described(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {spelled(x)}" for name, x in changes.items())
