"""For people with the authors' files: `arct compare`, `score` and `diff`."""

from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.engine import Engine
from experiment_kit.errors import RunError
from experiment_kit.runs.comparison import Check


def _replay(folder: Path, engines: list[Engine]) -> list[Check]:
    from arct_dynet.original import reference

    return reference.compare(folder, engines)


compare = commands.compare_command(_replay)


@click.command()
@click.option("--gold", type=PATH, required=True, help="Correct labels, as in answer.txt.")
@click.option("--predictions", type=PATH, required=True, help="An answer.txt, or a table.")
@click.option("--label-column", help="Of a gold table. Default: found by name.")
@click.option("--prediction-column", help="Default: found by name.")
@commands.json_option
def score(gold: Path, predictions: Path, as_json: bool, **columns: str | None) -> None:
    """Score a submission in the official format, or the output of `predict`."""
    from arct_dynet.data.answers import score_answers

    scores = score_answers(gold, predictions, **columns)
    emit(scores, as_json, "Accuracy {accuracy:.4f} ({correct}/{total})".format(**scores))


@click.command()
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
    from arct_dynet.original.diff import diff as compare_logs

    rows = compare_logs(original, ours, protocol)
    text = text_table(list(rows[0]), [list(row.values()) for row in rows])
    emit({"experiments": rows}, as_json, text)
    if differing := [row["experiment"] for row in rows if row["verdict"] == "differs"]:
        raise RunError(f"these differ at p < 0.05: {', '.join(differing)}")
