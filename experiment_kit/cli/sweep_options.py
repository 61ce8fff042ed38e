"""The options that `run` and `tables` share, and what both print for `--dry-run`."""

from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, POSITIVE, Decorator
from experiment_kit.cli.printing import emit
from experiment_kit.runs.options import PROFILES, Options
from experiment_kit.runs.study import duration, work_left


def _options(folder: Path | None, chosen_profile: str | None, **others: Any) -> Options:
    folder = commands.data_folder(folder, chosen_profile)
    return Options(folder, chosen_profile=chosen_profile, **others)


def sweep_options(profile_help: str, **more: Decorator) -> Decorator:
    """Give a command `options`, `dry_run` and `as_json`. `more` set further fields of `Options`."""
    keys = ("folder", "vectors", "out", "chosen_profile", "seeds", "jobs", "scheduler", "engine")
    return commands.bundle(
        "options",
        _options,
        (*keys, *more),
        commands.data_option,
        commands.vectors_option,
        *more.values(),
        click.option(
            "--out",
            type=PATH,
            default="results",
            help="Folder for the results. Runs that it already holds are not made again.",
        ),
        click.option("--profile", "chosen_profile", type=click.Choice(PROFILES), help=profile_help),
        click.option(
            "--seeds",
            type=POSITIVE,
            metavar="N",
            help="Run each experiment with seeds 1 to N. Default: the profile's number.",
        ),
        click.option(
            "--jobs",
            type=POSITIVE,
            help="Number of runs to make at once, and of a transformer's threads. Default: one "
            "for each core, or for each GPU.",
        ),
        click.option(
            "--scheduler",
            metavar="ADDRESS",
            help="Send the runs to the Dask cluster at this address. Default: run them here.",
        ),
        commands.engine_options,
        click.option(
            "--dry-run",
            is_flag=True,
            help="List the runs and downloads that are left, with a rough time, and do none of "
            "them.",
        ),
        commands.json_option,
    )


def report_dry_run(plan: dict[str, Any], as_json: bool) -> None:
    lines = [
        f"{row['name']:34}{row['seeds']:4} × {duration(row['cpu_seconds'] / row['seeds'])}"
        for row in plan["experiments"]
    ]
    lines += [f"download {each['url']}" for each in plan["downloads"]]
    emit(plan, as_json, "\n".join([*lines, work_left(plan)]))
