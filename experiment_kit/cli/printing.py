"""What commands print: text for people, or one JSON value."""

import json
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

import click

from experiment_kit.errors import RunError, warnings_given
from experiment_kit.reference_checks import Check
from experiment_kit.report.stand_ins import sentences
from experiment_kit.runs.plans import Results, describe_dry_run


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


def end_after(failures: Mapping[str, str], tracebacks: Mapping[str, str] | None = None) -> None:
    if failures:
        first = f"; see {next(iter(tracebacks.values()))}" if tracebacks else ""
        raise RunError(f"{len(failures)} run(s) failed: {', '.join(failures)}{first}")


def report_dry_run(plan: Mapping[str, Any], as_json: bool) -> None:
    emit(plan, as_json, describe_dry_run(plan))


def report_written(summary: Mapping[str, Any], as_json: bool) -> None:
    counts = f"{len(summary['tables'])} table(s) and {len(summary['figures'])} figure(s)"
    marking = " on SAMPLE data" if summary["sample"] else ""
    emit(summary, as_json, f"Wrote {counts}{marking}: open {summary['report']}")
    end_after(summary["failures"], summary.get("tracebacks"))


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


def report_runs(
    results: Results,
    name: str,
    keys: Sequence[str],
    columns: Mapping[str, tuple[str, ...]],
    as_json: bool,
    notes: Sequence[str] = (),
    more: Mapping[str, Any] | None = None,
) -> None:
    """JSON gets these `keys` of each record, and `more`; the text table, these paths' values."""
    runs = results.summaries(name, keys)
    scores = {title: results.values(name, *path) for title, path in columns.items()}
    rows: list[list[Any]] = [
        [run["seed"], run["epochs"], *values]
        for run, *values in zip(runs, *scores.values(), strict=True)
    ]
    if len(runs) > 1:
        for title, measure in (("mean", fmean), ("sd", stdev)):
            rows.append([title, None, *map(measure, scores.values())])
    stand_ins = results.stand_ins(name)
    text = [text_table(["seed", "epochs", *columns], rows), *sentences(stand_ins), *notes]
    summary = {"name": name, "runs": runs, "stand_ins": stand_ins, "notes": list(notes)}
    emit(summary | {"failures": results.failures} | dict(more or {}), as_json, "\n".join(text))
    end_after(results.failures, results.tracebacks)
