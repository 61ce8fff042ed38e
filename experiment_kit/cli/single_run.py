"""What both papers' `run` and `contrast` commands share."""

import math
from collections.abc import Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, Decorator, Number
from experiment_kit.cli.printing import emit, report_runs, text_table
from experiment_kit.runs.settings import Range, variable_fields
from experiment_kit.runs.variation import Outcome, spelled
from experiment_kit.storage.files import check_output

SHOWN_ITEMS = 10


def _listed(text: str) -> tuple[str, ...]:
    names = [text] if Path(text).is_file() else map(str.strip, text.split(","))
    return tuple(name for name in names if name not in ("", "none"))


def _option(field: Field[Any]) -> Decorator:
    flag, valid = field.name.replace("_", "-"), field.metadata["valid"]
    details: dict[str, Any] = {"multiple": True, "help": field.metadata["help"]}
    if field.type is bool:
        return click.option(f"--{flag}/--no-{flag}", show_default=False, **details)
    if isinstance(valid, Range):
        low, high = (x if math.isfinite(x) else None for x in (valid.low, valid.high))
        kind: Any = Number if field.type is float else click.IntRange
        details["type"] = kind(low, high, valid.above_low, valid.below_high)
    elif valid:
        details["type"] = click.Choice(list(valid))
    elif field.type is not str:
        details |= {"type": _listed, "metavar": "LIST"}
    return click.option(f"--{flag}", **details)


def settings_options(*kinds: type) -> Decorator:
    """An option for each setting. The command gets `changes`: the values that are given."""
    found = {name: x for kind in reversed(kinds) for name, x in variable_fields(kind).items()}
    names = list(dict.fromkeys(name for kind in kinds for name in variable_fields(kind)))

    def given(**values: Sequence[Any]) -> dict[str, list[Any]]:
        return {name: list(dict.fromkeys(each)) for name, each in values.items() if each}

    return commands.bundle("changes", given, names, *(_option(found[name]) for name in names))


def report_outcome(outcome: Outcome, asked_for: str, as_json: bool) -> None:
    if outcome.grid and not as_json:
        rows = [[*map(spelled, x["settings"].values()), x["dev_mean"]] for x in outcome.grid]
        click.echo(text_table([*outcome.grid[0]["settings"], "mean on dev"], rows) + "\n")
    files = list(map(str, outcome.files))
    notes = outcome.notes + [f"Wrote {', '.join(files)}"] * (bool(files) and not as_json)
    more: dict[str, Any] = {
        "name": asked_for,
        "changed": outcome.changed,
        "grid": outcome.grid,
        "files": files,
    }
    more["runs"] = outcome.summaries()
    report_runs(outcome.results, outcome.name, outcome.keys, outcome.columns, as_json, notes, more)


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("--split", type=click.Choice(["dev", "test"]), default="test")
@click.option("--out", type=PATH, help="Write every item on which they disagree to this table.")
@commands.json_option
def contrast(first: Path, second: Path, split: str, out: Path | None, as_json: bool) -> None:
    """Compare two results of `run`, each a folder under experiments/ or its items.csv."""
    from experiment_kit.runs import items
    from experiment_kit.spreadsheets import write_rows

    first, second = (path / items.FILE_NAME if path.is_dir() else path for path in (first, second))
    check_output(out, [first, second])
    found = items.contrast(first, second, split)
    header, rows = items.DISAGREEMENT, [list(each.values()) for each in found["disagreements"]]
    if out:
        write_rows(out, header, rows)
    low, high = found["interval"]
    shown = [[*row[:-1], row[-1][:70]] for row in rows[:SHOWN_ITEMS]]
    lines = [
        "On {split}, {first:.3f} against {second:.3f}: {difference:+.3f}".format(**found)
        + f" (95% interval {low:+.3f} to {high:+.3f}, over items and seeds).",
        f"They disagree on {len(rows):,} of {found['items']:,} items.",
        *([text_table(header, shown)] if rows else []),
        *(f"Stand-in: {note}" for note in found["stand_ins"]),
    ]
    emit(found, as_json, "\n".join(lines))
