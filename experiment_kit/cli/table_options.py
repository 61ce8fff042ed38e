"""Command-line options for reading users' tables and for writing predictions."""

import click

from experiment_kit.cli.commands import PATH, Number, bundle, json_option, stack
from experiment_kit.spreadsheets import ReaderOptions

reading_options = bundle(
    "reading",
    ReaderOptions,
    ("encoding", "separator", "sheet"),
    click.option("--encoding", help="Default: detected."),
    click.option(
        "--separator", help="Between columns, or none for a text a line. Default: detected."
    ),
    click.option("--sheet", help="The sheet of an .xlsx workbook."),
)
prediction_options = stack(
    click.option("--threshold", type=Number(0, 1), help="Abstain below this probability."),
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
