"""`issue-framing agreement`."""

from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit
from experiment_kit.cli.table_options import reading_options
from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Column, ReaderOptions
from issue_framing.data.label_files import read_labels
from issue_framing.data.labels import PREDICTION_NAMES


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("--first-column", help="Default: prediction, else label or frame.")
@click.option("--second-column", help="Likewise.")
@reading_options
@commands.json_option
def agreement(
    first: Path,
    second: Path,
    first_column: str | None,
    second_column: str | None,
    reading: ReaderOptions,
    as_json: bool,
) -> None:
    """Macro-F and Cohen's κ of two files that label the same sentences."""
    from issue_framing.analysis.agreement import agreement as measure

    column = Column("label", PREDICTION_NAMES, first_column, "--first-column")
    ones = read_labels(first, column, reading)
    column = Column("label", PREDICTION_NAMES, second_column, "--second-column")
    others = read_labels(second, column, reading, ones.labels).rows_in_order_of(ones)
    if not any(map(all, zip(ones.rows, others, strict=True))):
        raise InputError(f"{second}: labels none of the sentences that {first} labels")
    scores = measure(ones.rows, others)
    text = (
        "{sentences:,} sentences. Macro-F {macro_f_first_as_gold:.3f} with the first as gold, "
        "{macro_f_second_as_gold:.3f} with the second. Cohen's κ {kappa:.3f}."
    )
    emit(scores, as_json, text.format(**scores))
