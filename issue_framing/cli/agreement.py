"""`issue-framing agreement`."""

from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import reading_options
from experiment_kit.errors import InputError
from experiment_kit.spreadsheets import Column, ReaderOptions
from issue_framing.data.label_files import LabelFile, read_labels
from issue_framing.data.labels import PREDICTION_NAMES


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH, required=False)
@click.argument("more", type=PATH, nargs=-1)
@click.option(
    "--column", "columns", multiple=True, help="Each coder's in one file, or each file's."
)
@click.option("--first-column", help="Default: prediction, else label or frame.")
@click.option("--second-column", help="Likewise.")
@reading_options
@commands.json_option
def agreement(
    first: Path,
    second: Path | None,
    first_column: str | None,
    second_column: str | None,
    reading: ReaderOptions,
    as_json: bool,
    more: tuple[Path, ...] = (),
    columns: tuple[str, ...] = (),
) -> None:
    """Krippendorff's α, Cohen's κ and macro-F of coders who label the same sentences.

    Give a file for each coder, or one file and a --column for each. An empty cell is a missing
    label.
    """
    from issue_framing.analysis.agreement import reliability, side_by_side

    paths = [first, second, *more] if second else [first] * len(columns)
    if len(paths) < 2:
        raise InputError("give a file for each coder, or one file and a --column for each")
    if len(columns) not in (0, 1, len(paths)):
        raise InputError(f"{len(paths)} files, but {len(columns)} columns; give one, or one each")
    chosen = {0: (first_column, "--first-column"), 1: (second_column, "--second-column")}
    files: list[LabelFile] = []
    for number, path in enumerate(paths):
        name, option = chosen.get(number, (None, "--column"))
        if columns and not name:
            name, option = columns[number % len(columns)], "--column"
        known = sorted({label for file in files for label in file.labels})
        files.append(
            read_labels(path, Column("label", PREDICTION_NAMES, name, option), reading, known)
        )
    coders = side_by_side(files)
    if not any(sum(map(bool, row)) > 1 for row in zip(*coders, strict=True)):
        raise InputError(f"{paths[1]}: labels none of the sentences that {first} labels")
    scores = reliability(coders)
    if len(coders) == 2:
        text = (
            "{sentences:,} sentences. Macro-F {macro_f_first_as_gold:.3f} with the first as gold, "
            "{macro_f_second_as_gold:.3f} with the second. Cohen's κ {kappa:.3f}."
        )
    else:
        text = (
            "{sentences:,} sentences, {coders} coders. Cohen's κ {kappa:.3f}, the mean over pairs."
        )
    by_label = text_table(["label", "α"], scores["alpha_by_label"].items())
    emit(
        scores,
        as_json,
        f"{text.format(**scores)} Krippendorff's α {scores['alpha']:.3f}.\n{by_label}",
    )
