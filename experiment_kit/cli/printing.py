"""What commands print: text for people, or one JSON value."""

import json
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import click

from experiment_kit.errors import RunError, warnings_given
from experiment_kit.reference_checks import Check


def emit(value: Any, as_json: bool, text: str) -> None:
    if isinstance(value, dict):
        value = value | {"warnings": warnings_given}
    click.echo(json.dumps(value) if as_json else text)


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Floats get three decimals; text stays as it is, even if it looks like a number."""
    from tabulate import tabulate

    cells = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return tabulate(cells, header, disable_numparse=True)


def paragraph(text: str) -> str:
    """Wrapped between words only, so that a model's name can be copied whole."""
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def report_checks(checks: Sequence[Check], as_json: bool) -> None:
    """Print each case's largest error, and end with status 1 if any is too large."""
    failed = [check for check in checks if not check.passed]
    lines = [
        f"{'ok' if x.passed else 'MISMATCH':9}{x.error:8.1e} (limit {x.tolerance:.0e})  {x.case}"
        for x in checks
    ]
    errors = [check.error if math.isfinite(check.error) else None for check in checks]
    cases = [
        vars(x) | {"error": y, "passed": x.passed} for x, y in zip(checks, errors, strict=True)
    ]
    summary = f"{len(checks) - len(failed)} of {len(checks)} checks match."
    emit({"passed": not failed, "cases": cases}, as_json, "\n".join([*lines, summary]))
    if failed:
        raise RunError(f"{len(failed)} of {len(checks)} checks do not match")
