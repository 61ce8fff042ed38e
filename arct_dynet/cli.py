"""The `arct` command."""

from pathlib import Path

import click

from arct_dynet import experiments
from arct_dynet.classifier import commands as classifier_commands
from experiment_kit import commands
from experiment_kit.commands import PATH
from experiment_kit.errors import InputError, RunError
from experiment_kit.options import Options
from experiment_kit.printing import emit, report_dry_run, report_runs, report_written
from experiment_kit.program import Program
from experiment_kit.terminal import text_table

encoder_option = click.option(
    "--encoder",
    "encoder_files",
    type=PATH,
    multiple=True,
    help="The encoder to transfer. Default: a published one if at hand, else one pre-trained here.",
)


@click.group(cls=Program)
def main() -> None:
    """Argument reasoning comprehension (Niven and Kao 2018)."""


@main.command(epilog="Names: " + ", ".join(experiments.EXPERIMENTS))
@click.argument("name")
@commands.experiment_options
@encoder_option
@commands.json_option
def run(name: str, options: Options, encoder_files: tuple[Path, ...], as_json: bool) -> None:
    """Run one experiment, under the authors' name for it, and write its answer.txt."""
    from arct_dynet.study import ArctStudy

    if name not in experiments.EXPERIMENTS:
        raise InputError(f"{name}: no such experiment; `arct run --help` lists them")
    study = ArctStudy(options, encoder_files)
    study.make([experiments.experiment(name, options, experiments.PROFILES[options.profile].seeds)])
    study.write_answers(name, options.out / "answers" / name / "answer.txt")
    columns = {
        "dev": ("dev_accuracy",),
        "test, held out": ("test_accuracy",),
        "test, published protocol": ("published_protocol_test_accuracy",),
    }
    if experiments.EXPERIMENTS[name].adversarial_test:
        columns["adversarial test"] = ("adversarial_test_accuracy",)
    keys = [*(key for (key,) in columns.values()), "train_accuracy", "probe", "encoder"]
    report_runs(study.results, name, keys, columns, as_json)


@main.command()
@commands.experiment_options
@encoder_option
@commands.dry_run_option
@commands.json_option
def tables(options: Options, encoder_files: tuple[Path, ...], dry_run: bool, as_json: bool) -> None:
    """Make every table and figure of the paper, and add them to the report."""
    from arct_dynet import report

    if dry_run:
        report_dry_run(report.dry_run(options, encoder_files), as_json)
    else:
        report_written(report.make(options, encoder_files), as_json)


@main.command()
@click.option("--gold", type=PATH, required=True, help="Correct labels, as in answer.txt.")
@click.option("--predictions", type=PATH, required=True, help="An answer.txt.")
@commands.json_option
def score(gold: Path, predictions: Path, as_json: bool) -> None:
    """Score a submission in the official format."""
    from arct_dynet.items import score_answers

    scores = score_answers(gold, predictions)
    emit(scores, as_json, "Accuracy {accuracy:.4f} ({correct}/{total})".format(**scores))


@main.command()
@click.argument("original", type=PATH)
@click.argument("ours", type=PATH, default="results")
@click.option(
    "--protocol",
    type=click.Choice(["published", "held-out"]),
    default="published",
    help="Which of our test scores to compare.",
)
@commands.json_option
def diff(original: Path, ours: Path, protocol: str, as_json: bool) -> None:
    """Compare the original code's results.csv with OURS, a results folder or another such file.

    The exit status is 1 if Welch's test tells them apart in any experiment.
    """
    from arct_dynet.diff import diff as compare_logs

    rows = compare_logs(original, ours, protocol)
    text = text_table(list(rows[0]), [list(row.values()) for row in rows])
    emit({"experiments": rows}, as_json, text)
    if differing := [row["experiment"] for row in rows if row["verdict"] == "differs"]:
        raise RunError(f"these differ at p < 0.05: {', '.join(differing)}")


main.add_command(commands.compare_command("arct_dynet.reference:compare"))
main.add_commands_of(classifier_commands)
