"""`issue-framing run` and `tables`."""

import click

from experiment_kit.cli import commands
from experiment_kit.cli.printing import report_dry_run, report_written
from experiment_kit.cli.single_run import report_outcome, settings_options
from experiment_kit.runs.options import Options
from experiment_kit.runs.variation import Changes
from issue_framing.experiments import catalogue, codebook_encoder
from issue_framing.settings import Settings


@click.command()
@click.argument("name", type=click.Choice([*catalogue.NAMES, codebook_encoder.NAME]))
@commands.run_options
@commands.json_option
@click.option(
    "--coin",
    type=commands.Number(0, 1, min_open=True),
    multiple=True,
    help="The paper's coin weight: the chance that an update takes the main task.",
)
@click.option("--original-case", is_flag=True, help="The same as --no-fold-case.")
@settings_options(Settings)
def run(
    name: str,
    options: Options,
    coin: tuple[float, ...],
    original_case: bool,
    changes: Changes,
    as_json: bool,
) -> None:
    """Run one system, and score it on the forum test set.

    Each setting is the paper's unless given. Given several times, it makes a grid.
    """
    from issue_framing.experiments.single import run_one, with_coins

    changes = with_coins(name, changes, coin) | ({"fold_case": [False]} if original_case else {})
    report_outcome(run_one(name, options, changes), name, as_json)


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
