"""`arct score`, which scores a file of predictions against the correct labels."""

from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit
from experiment_kit.cli.table_options import missing_option, pairing_options


@commands.command()
@click.option(
    "--gold",
    type=PATH,
    required=True,
    help="The correct labels, as a table or in the task's official format: an item's id and 0 or "
    "1 on each line.",
)
@click.option(
    "--predictions",
    type=PATH,
    required=True,
    help="The predictions, as an answer.txt in the official format or a table written by "
    "`predict`.",
)
@click.option(
    "--label-column",
    help="The column of the gold table that holds the labels. Default: found by its name.",
)
@click.option(
    "--prediction-column",
    help="The column that holds the predictions. Default: found by its name.",
)
@pairing_options
@missing_option
@commands.json_option
def score(gold: Path, predictions: Path, as_json: bool, **reading: Any) -> None:
    """Score a file of predictions against the correct labels.

    It prints the accuracy, as the task's official scorer does. The predictions may come from any
    system. An item whose prediction is empty counts as wrong, and one that `predict` marked as
    trained on is left out.
    """
    from arct_dynet.applied.scoring import score_answers

    scores = score_answers(gold, predictions, **reading)
    emit(scores, as_json, "Accuracy {accuracy:.4f} ({correct}/{total})".format(**scores))
