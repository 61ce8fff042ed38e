"""What both papers' `run` commands share, and calling one from Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import Field
from functools import cache
from pathlib import Path
from statistics import fmean, mode, stdev
from typing import Any

import click
import numpy as np

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, Decorator
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.sweep_options import report_dry_run, sweep_options
from experiment_kit.cli.table_options import READING_KEYS, missing_option, plain_reading_options
from experiment_kit.errors import InputError
from experiment_kit.runs import single
from experiment_kit.runs.departures import sentences
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import value_of
from experiment_kit.runs.settings import spelled, variable_fields
from experiment_kit.runs.study import Study, downloads_of, with_downloads

FROM_PYTHON = "called from Python"


def _files(**given: Any) -> dict[str, Any]:
    files = {name: value for name, value in given.items() if value not in (None, ())}
    for needed in ("train", "test"):
        if files and needed not in files:
            flag = next(iter(files)).replace("_", "-")
            raise InputError(f"--{flag} is for a run on your own data, which needs --{needed}")
    return files


def run_options(noun: str, helps: Mapping[str, str], **more: Decorator) -> Decorator:
    """`helps` are a paper's own options for users' files. The command gets them all as `files`."""
    helps = {
        "train": f"Train on the labelled {noun} of this table (CSV, Excel, JSON and others) "
        "instead of the paper's.",
        "test": f"Score on the labelled {noun} of this table. It is needed with --train.",
        "dev": "Choose the epoch and a grid's settings on this table. Default: 15% of --train.",
        **helps,
    }
    options = [
        click.option(f"--{name.replace('_', '-')}", type=str if "_" in name else PATH, help=text)
        for name, text in helps.items()
    ]
    keys = [*helps, *READING_KEYS, "missing"]
    return commands.stack(
        click.argument("name"),
        commands.bundle("files", _files, keys, *options, plain_reading_options, missing_option),
        click.option(
            "--save",
            type=commands.OUTPUT,
            metavar="MODEL",
            help="Keep the model of the seed that is best on the dev set in this file, for "
            "`predict`, `evaluate` and `describe`. Default: no model is kept.",
        ),
        sweep_options(
            "Take this profile's number of seeds and model size; sample also brings made-up data "
            "and vectors. Default: 3 seeds, at the paper's size.",
            **more,
        ),
    )


def _task_list(text: str) -> tuple[str, ...]:
    names = [text] if Path(text).is_file() else map(str.strip, text.split(","))
    return tuple(name for name in names if name not in ("", "none"))


def _option(field: Field[Any], experiments: Sequence[Any]) -> Decorator:
    flag, text = f"--{field.name.replace('_', '-')}", field.metadata["help"]
    values = [getattr(settings, field.name) for settings in experiments]
    shown = ("on" if mode(values) else "off") if field.type is bool else spelled(mode(values))
    if len(set(values)) > 1:
        shown = f"the experiment's, which is most often {shown}"
    text += "" if "Default" in text else f" Default: {shown}."
    details: Any = {"multiple": True, "help": text}
    if field.type is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", show_default=False, **details)
    if field.type == tuple[str, ...]:
        return click.option(flag, type=_task_list, metavar="LIST", **details)
    return click.option(flag, type=field.metadata["valid"], **details)


def settings_options(experiments: Sequence[Any]) -> Decorator:
    """An option for each field of these settings. The command gets those given as `changes`."""

    def given(**values: Sequence[Any]) -> single.Changes:
        return {name: list(dict.fromkeys(each)) for name, each in values.items() if each}

    fields = variable_fields(experiments[0])
    options = [_option(field, experiments) for field in fields.values()]
    return commands.bundle("changes", given, list(fields), *options)


def make_and_report(
    name: str,
    request_of: Callable[[Options], single.Request],
    options: Options,
    dry_run: bool,
    as_json: bool,
) -> Any:
    """Print the result or, when called from Python, return it."""
    is_from_python = click.get_current_context().obj == FROM_PYTHON
    request_of = cache(request_of)
    base = request_of(options).base
    for flag in options.flags().keys() & base.source.ignores(base.settings):
        raise InputError(f"{name} makes no use of {flag}")
    if options.seeds not in (None, base.seeds):
        raise InputError(f"{name} makes no use of --seeds, as nothing in it is random")
    if dry_run:
        plan = single.estimate(Study(options), request_of(options))
        plan["profile"] = options.chosen_profile
        return plan if is_from_python else report_dry_run(plan, as_json)
    options = with_downloads(options, lambda x: downloads_of(single.experiments_of(request_of(x))))
    study, request = Study(options), request_of(options)
    outcome = single.make(study, request)
    stand_ins = sentences(each for record in outcome.records for each in record["departures"])
    keys = ("seed", "epochs", "kept_epoch", "cpu_seconds", *request.keys)
    shared = {"changed": outcome.changed, "stand_ins": stand_ins}
    runs = [{key: record.get(key) for key in keys} | shared for record in outcome.records]
    if not is_from_python:
        files = list(map(str, outcome.files))
        lines = [*_tables(outcome, request.columns), *stand_ins, *outcome.notes]
        lines += [f"Wrote {', '.join(files)}"] if files else []
        summary = {"name": name, "runs": runs, **shared, "notes": outcome.notes, "files": files}
        summary |= {"grid": outcome.grid, "failures": study.sweep.failures}
        emit(summary, as_json, "\n".join(lines))
    study.sweep.raise_failures()
    return runs


def _tables(outcome: single.Outcome, columns: Mapping[str, str]) -> Iterable[str]:
    if grid := outcome.grid:
        points = [[*map(spelled, x["settings"].values()), x["dev_mean"]] for x in grid]
        yield text_table([*grid[0]["settings"], "mean on dev"], points) + "\n"
    places = {"seed": "seed", "epochs": "epochs", **columns}
    values = {x: [value_of(record, y) for record in outcome.records] for x, y in places.items()}
    values = {title: each for title, each in values.items() if None not in each}
    rows: list[Any] = list(zip(*values.values(), strict=True))
    if len(rows) > 1:
        for title, measure in (("mean", fmean), ("sd", stdev)):
            rows.append([title, None, *map(measure, list(values.values())[2:])])
    yield text_table(list(values), rows)


def call_from_python(command: click.Command, name: str, keywords: Mapping[str, Any]) -> Any:
    """Spell the keywords as options, so that Python and the command line follow the same rules."""
    options = {flag: option for option in command.params for flag in option.opts}
    words = []
    for key, given in keywords.items():
        flag, values = f"--{key.replace('_', '-')}", [] if given is None else _listed(given)
        if key == "auxiliary_tasks" and given is not None:  # Only a list of lists is a grid.
            grid = values if any(isinstance(x, list | tuple) for x in values) else [values]
            values = [spelled(list(map(str, _listed(point)))) for point in grid]
        for value in values:
            if isinstance(value, bool | np.bool_) and flag in options:
                words += [flag] if value else options[flag].secondary_opts
            else:
                words.append(f"{flag}={value}")
    try:
        with command.make_context("run", [str(name), *words], obj=FROM_PYTHON) as context:
            return command.invoke(context)
    except click.UsageError as error:
        raise InputError(error.format_message()) from error


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Set):  # A grid's order breaks ties, so it must not vary between calls.
        return sorted(given, key=str)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
