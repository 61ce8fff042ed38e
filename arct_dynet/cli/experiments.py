"""`arct run` and `tables`."""

from pathlib import Path

import click

from arct_dynet.experiments import catalogue, pretrained
from arct_dynet.settings import Settings
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import report_dry_run, report_written
from experiment_kit.cli.single_run import report_outcome, settings_options
from experiment_kit.runs.options import Options
from experiment_kit.runs.variation import Changes

encoder_option = click.option(
    "--encoder",
    "encoder_files",
    type=PATH,
    multiple=True,
    help="The encoder to transfer. Default: a published one if at hand, else one pre-trained here.",
)


@click.command(epilog="Names: " + ", ".join([*catalogue.EXPERIMENTS, *pretrained.EXPERIMENTS]))
@click.argument("name")
@commands.run_options
@encoder_option
@commands.json_option
@settings_options(Settings, pretrained.NliSettings)
def run(
    name: str, options: Options, encoder_files: tuple[Path, ...], changes: Changes, as_json: bool
) -> None:
    """Run one experiment, under the authors' name for it.

    Each setting is that experiment's unless given. Given several times, it makes a grid.
    """
    from arct_dynet.experiments.single import run_one

    report_outcome(run_one(name, options, changes, encoder_files), name, as_json)


@click.command()
@commands.experiment_options
@encoder_option
@commands.dry_run_option
@commands.json_option
def tables(options: Options, encoder_files: tuple[Path, ...], dry_run: bool, as_json: bool) -> None:
    """Make every table and figure of the paper, and add them to the report."""
    from arct_dynet.experiments import report

    if dry_run:
        report_dry_run(report.dry_run(options, encoder_files), as_json)
    else:
        report_written(report.make(options, encoder_files), as_json)
