"""Command-line options for reading users' tables and for writing predictions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import click

from experiment_kit.commands import PATH, Number, bundle, json_option, stack
from experiment_kit.spreadsheets import Column, Sheet, open_sheet


@dataclass(frozen=True)
class Reading:
    """What a user may have to say about a file that the reader cannot work out."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None

    def open(self, path: Path, columns: Sequence[Column]) -> AbstractContextManager[Sheet]:
        return open_sheet(path, columns, **vars(self))


reading_options = bundle(
    "reading",
    Reading,
    ("encoding", "separator", "sheet"),
    click.option("--encoding", help="Default: detected."),
    click.option("--separator", help="Between columns. Default: detected."),
    click.option("--sheet", help="The sheet of an .xlsx workbook."),
)
prediction_options = stack(
    click.option(
        "--threshold",
        type=Number(0, 1),
        default=0.0,
        help="Abstain where the best probability is lower.",
    ),
    click.option(
        "--out", type=PATH, help="A .csv, .tsv, .jsonl, .json or .xlsx file. [standard output]"
    ),
    json_option,
)
plot_options = stack(
    click.option("--out", type=PATH, default="results", help="The folder for the plot."),
    click.option("--plot", type=PATH, help="Or name the plot: a .png, .pdf or .svg file."),
    json_option,
)
