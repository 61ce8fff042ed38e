"""`arct run` and `tables`."""

from pathlib import Path

import click

from arct_dynet.cli import pretrained
from arct_dynet.experiments import catalogue
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import report_dry_run, report_runs, report_written
from experiment_kit.errors import InputError
from experiment_kit.runs.options import Options

encoder_option = click.option(
    "--encoder",
    "encoder_files",
    type=PATH,
    multiple=True,
    help="The encoder to transfer. Default: a published one if at hand, else one pre-trained here.",
)


@click.command(epilog="Names: " + ", ".join([*catalogue.EXPERIMENTS, *pretrained.NAMES]))
@click.argument("name")
@commands.experiment_options
@encoder_option
@commands.json_option
def run(name: str, options: Options, encoder_files: tuple[Path, ...], as_json: bool) -> None:
    """Run one experiment, under the authors' name for it, and write its answer.txt."""
    from arct_dynet.experiments.study import ArctStudy

    if name in pretrained.NAMES:
        pretrained.run(name, options, as_json)
        return
    if name not in catalogue.EXPERIMENTS:
        raise InputError(f"{name}: no such experiment; `arct run --help` lists them")
    study = ArctStudy(options, encoder_files)
    study.make([catalogue.experiment(name, options, catalogue.PROFILES[options.profile].seeds)])
    study.write_answers(name, options.out / "answers" / name / "answer.txt")
    columns = {
        "dev": ("dev_accuracy",),
        "test, held out": ("test_accuracy",),
        "test, published protocol": ("published_protocol_test_accuracy",),
    }
    if catalogue.EXPERIMENTS[name].adversarial_test:
        columns["adversarial test"] = ("adversarial_test_accuracy",)
    keys = [*(key for (key,) in columns.values()), "train_accuracy", "probe", "encoder"]
    report_runs(study.results, name, keys, columns, as_json)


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
