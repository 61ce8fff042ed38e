"""What both papers' `run` and `contrast` commands share."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, Decorator, Number
from experiment_kit.cli.printing import emit, report_dry_run, report_runs, text_table
from experiment_kit.cli.table_options import reading_options
from experiment_kit.report.stand_ins import phrases_in, sentences
from experiment_kit.runs.settings import Range, task_list, variable_fields
from experiment_kit.runs.single import SingleRun
from experiment_kit.runs.variation import Outcome, spelled
from experiment_kit.storage.files import check_output
from experiment_kit.user_files.run_files import FILE_KEYS, READING_KEYS, UserFiles

SHOWN_ITEMS = 10


def user_file_options(noun: str, more: Mapping[str, str]) -> Decorator:
    """The options for a run on the user's own `noun`. `more` gives the help of a paper's others."""
    helps = {
        "train": f"Train on the labelled {noun} of this table (CSV, Excel, JSON and others) "
        "instead of the paper's.",
        "test": f"Score on the labelled {noun} of this table. It is needed with --train.",
        "dev": "Choose the epoch and a grid's settings on this table. Default: 15% of --train.",
        **more,
    }
    options = [
        click.option(
            f"--{name.replace('_', '-')}",
            type=PATH if name in FILE_KEYS else str,
            metavar="FILE" if name in FILE_KEYS else None,
            help=text,
        )
        for name, text in helps.items()
    ]

    def build(reading: Any, **given: Any) -> UserFiles | None:
        return UserFiles.from_options(**given, **{x: getattr(reading, x) for x in READING_KEYS})

    return commands.bundle("user_files", build, [*helps, "reading"], *options, reading_options)


def _default(field: Field[Any], experiments: Sequence[Any]) -> str:
    """The sentence that gives a setting's default, unless its help has one."""
    if "Default" in field.metadata["help"]:
        return ""
    values = Counter(getattr(x, field.name) for x in experiments if hasattr(x, field.name))
    usual, count = values.most_common(1)[0]
    if count <= values.total() / 2:
        return " Default: the experiment's."
    shown = ("on" if usual else "off") if field.type is bool else spelled(usual)
    return f" Default: {shown}{'' if len(values) == 1 else ' in most experiments'}."


def _option(field: Field[Any], experiments: Sequence[Any]) -> Decorator:
    flag, valid = field.name.replace("_", "-"), field.metadata["valid"]
    text = field.metadata["help"] + _default(field, experiments)
    details: dict[str, Any] = {"multiple": True, "help": text}
    if field.type is bool:
        return click.option(f"--{flag}/--no-{flag}", show_default=False, **details)
    if isinstance(valid, Range):
        low, high = (x if math.isfinite(x) else None for x in (valid.low, valid.high))
        kind: Any = Number if field.type is float else click.IntRange
        details["type"] = kind(low, high, valid.above_low, valid.below_high)
    elif valid:
        details["type"] = click.Choice(list(valid))
    elif field.type is not str:
        details |= {"type": task_list, "metavar": "LIST"}
    return click.option(f"--{flag}", **details)


def settings_options(experiments: Sequence[Any]) -> Decorator:
    """An option for each field of these settings. The command gets those given as `changes`."""
    fields: dict[str, Field[Any]] = {}
    for settings in experiments:
        fields |= {name: x for name, x in variable_fields(settings).items() if name not in fields}

    def given(**values: Sequence[Any]) -> dict[str, list[Any]]:
        return {name: list(dict.fromkeys(each)) for name, each in values.items() if each}

    options = [_option(field, experiments) for field in fields.values()]
    return commands.bundle("changes", given, list(fields), *options)


def make_and_report(single: SingleRun, asked_for: str, dry_run: bool, as_json: bool) -> None:
    if dry_run:
        report_dry_run(single.estimate(), as_json)
    else:
        report_outcome(single.make(), asked_for, as_json)


def report_outcome(outcome: Outcome, asked_for: str, as_json: bool) -> None:
    if outcome.grid and not as_json:
        rows = [[*map(spelled, x["settings"].values()), x["dev_mean"]] for x in outcome.grid]
        click.echo(text_table([*outcome.grid[0]["settings"], "mean on dev"], rows) + "\n")
    files, notes = list(map(str, outcome.files)), list(outcome.notes)
    if as_json:
        notes += outcome.data_notes
    elif files:
        notes.append(f"Wrote {', '.join(files)}")
    more = {
        "name": asked_for,
        "changed": outcome.changed,
        "grid": outcome.grid,
        "files": files,
        "runs": outcome.summaries(),
    }
    report_runs(outcome.results, outcome.name, outcome.keys, outcome.columns, as_json, notes, more)


@commands.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option(
    "--split",
    type=click.Choice(["dev", "test"]),
    default="test",
    help="The set to compare on. Use dev if you will choose a model by the result.",
)
@click.option(
    "--out", type=commands.OUTPUT, help="Write every item on which they disagree to this table."
)
@commands.json_option
def contrast(first: Path, second: Path, split: str, out: Path | None, as_json: bool) -> None:
    """Test whether one of your experiments beats another on the same items.

    FIRST and SECOND are folders that `run` wrote under results/experiments/, or their items.csv.
    The score is accuracy for ARCT and micro-F for framing.
    """
    from experiment_kit.runs.outputs import ITEMS_FILE
    from experiment_kit.user_files import write_rows
    from experiment_kit.user_files.contrast import DISAGREEMENT, contrast_results

    first, second = (path / ITEMS_FILE if path.is_dir() else path for path in (first, second))
    check_output(out, [first, second])
    found = contrast_results(first, second, split)
    header, rows = DISAGREEMENT, [list(each.values()) for each in found["disagreements"]]
    if out:
        write_rows(out, header, rows)
    low, high = found["interval"]
    shown = [[*row[:-1], row[-1][:70]] for row in rows[:SHOWN_ITEMS]]
    lines = [
        "On {split}, {first:.3f} against {second:.3f}: {difference:+.3f}".format(**found)
        + f" (95% interval {low:+.3f} to {high:+.3f}, over items and seeds).",
        f"They disagree on {len(rows):,} of {found['items']:,} items.",
        *([text_table(header, shown)] if rows else []),
        *sentences(x for notes in found["stand_ins"] for x in phrases_in(notes)),
    ]
    emit(found, as_json, "\n".join(lines))
