"""`issue-framing run` and `tables`."""

from dataclasses import replace
from itertools import product

import click

from experiment_kit.cli import commands
from experiment_kit.cli.printing import report_dry_run, report_runs, report_written
from experiment_kit.runs.options import Options
from issue_framing.experiments import catalogue


@click.command()
@click.argument("name", type=click.Choice(catalogue.NAMES))
@commands.experiment_options
@click.option(
    "--coin",
    type=commands.Number(0, 1, min_open=True),
    help="The chance that an update takes the main task. Default: the paper's.",
)
@click.option(
    "--original-case", is_flag=True, help="Give capitalised tokens zeros, like the authors."
)
@commands.json_option
def run(
    name: str, options: Options, coin: float | None, original_case: bool, as_json: bool
) -> None:
    """Run one system, with the paper's settings, and score it on the forum test set."""
    from issue_framing.experiments.study import FramingStudy

    if coin and name.removesuffix(catalogue.NO_OVERLAP) not in catalogue.PAPER_COINS:
        raise click.UsageError(f"--coin: {name} tosses no coin")
    study = FramingStudy(options)
    settings = catalogue.settings_of(name, study.has_news, coin)
    settings = replace(settings, fold_case=not original_case)
    seeds = catalogue.PROFILES[options.profile].seeds
    study.make([catalogue.experiment(name, settings, options, seeds)])
    pairs = product(("dev", "test"), ("macro", "micro"))
    columns = {f"{split} {average}-F": (split, f"{average}_f") for split, average in pairs}
    notes = []
    if any(record.get("ended_before_minimum") for record in study.results.records(name)):
        notes.append(f"It ended before epoch {settings.min_epochs}, so the last model was kept.")
    report_runs(study.results, name, ("dev", "test"), columns, as_json, notes)


@click.command()
@commands.experiment_options
@commands.dry_run_option
@commands.json_option
def tables(options: Options, dry_run: bool, as_json: bool) -> None:
    """Make every table and figure of the paper, and add them to the report."""
    from issue_framing.experiments import report

    if dry_run:
        report_dry_run(report.dry_run(options), as_json)
    else:
        report_written(report.make(options), as_json)
