"""Command-line options for reading users' tables and for writing results."""

import click

from experiment_kit.cli.commands import PATH, Number, bundle, json_option, stack
from experiment_kit.spreadsheets import ReaderOptions

reading_options = bundle(
    "reading",
    ReaderOptions,
    ("encoding", "separator", "sheet", "header"),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of a text file, such as utf-8 or cp1252. Default: detected.",
    ),
    click.option(
        "--separator",
        metavar="MARK",
        help="The character between columns, or the word tab. With the word none, each line is "
        "one text. Default: detected.",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The sheet to read from an .xlsx workbook. Default: the one whose columns fit best.",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Say whether the first row names the columns. With --no-header, they are named 1, 2 "
        "and so on. Default: the header is looked for in the top rows.",
    ),
)
pairing_options = stack(
    click.option(
        "--id-column",
        "--unit-column",
        "id_column",
        metavar="NAME",
        help="The column that says which rows are about the same item. Default: sample_key, or "
        "else the id, or else the text.",
    ),
    click.option(
        "--by-position",
        is_flag=True,
        help="Pair the rows in the order in which they come, whatever their ids and texts.",
    ),
)
prediction_options = stack(
    click.option(
        "--threshold",
        type=Number(0, 1),
        help="Give no prediction when its probability is below this. Default: no threshold.",
    ),
    click.option(
        "--out",
        type=PATH,
        help="The .csv, .tsv, .jsonl, .json or .xlsx file to write. Default: standard output.",
    ),
    json_option,
)
plot_options = stack(
    click.option("--out", type=PATH, default="results", help="The folder to write the plot to."),
    click.option(
        "--plot",
        type=PATH,
        help="The .png, .pdf or .svg file to write the plot to. Default: a file in --out.",
    ),
    json_option,
)
