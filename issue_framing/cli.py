"""The `issue-framing` command."""

from dataclasses import replace

import click

from experiment_kit import commands
from experiment_kit.options import Options
from experiment_kit.printing import report_dry_run, report_runs, report_written
from experiment_kit.program import Program
from issue_framing import experiments, scoring_commands
from issue_framing.classifier import commands as classifier_commands
from issue_framing.original import commands as original_commands


@click.group(cls=Program)
def main() -> None:
    """Issue framing across domains (Hartmann et al. 2019)."""


@main.command()
@click.argument("name", type=click.Choice(experiments.NAMES))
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
    from issue_framing.study import FramingStudy

    if coin and name.removesuffix(experiments.NO_OVERLAP) not in experiments.PAPER_COINS:
        raise click.UsageError(f"--coin: {name} tosses no coin")
    study = FramingStudy(options)
    settings = experiments.settings_of(name, study.has_news, coin)
    settings = replace(settings, fold_case=not original_case)
    seeds = experiments.PROFILES[options.profile].seeds
    study.make([experiments.experiment(name, settings, options, seeds)])
    columns = {
        f"{split} {average}-F": (split, f"{average}_f")
        for split in ("dev", "test")
        for average in ("macro", "micro")
    }
    notes = []
    if any(record.get("ended_before_minimum") for record in study.results.records(name)):
        notes.append(
            f"Training ended before epoch {settings.min_epochs}, so the last model was kept."
        )
    report_runs(study.results, name, ("dev", "test"), columns, as_json, notes)


@main.command()
@commands.experiment_options
@commands.dry_run_option
@commands.json_option
def tables(options: Options, dry_run: bool, as_json: bool) -> None:
    """Make every table and figure of the paper, and add them to the report."""
    from issue_framing import report

    if dry_run:
        report_dry_run(report.dry_run(options), as_json)
    else:
        report_written(report.make(options), as_json)


main.add_command(commands.compare_command("issue_framing.reference:compare"))
main.add_commands_of(scoring_commands, classifier_commands, original_commands)
