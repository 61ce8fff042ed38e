"""Command-line options for reading users' tables and for writing results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import click

from experiment_kit.cli.commands import OUTPUT, PATH, Number, bundle, json_option, stack
from experiment_kit.cli.ignored import refuse_given

READING_KEYS = ("encoding", "separator", "sheet", "header")
# The commands' parameters that name tables.
TABLES = ("file", "paths", "dev", "gold", "predictions", "codebook", "unlabelled", "auxiliary")


def _reader_options(**given: Any) -> Any:
    from experiment_kit.user_files import ReaderOptions

    tables: list[Path] = []
    for value in filter(None, map(click.get_current_context().params.get, TABLES)):
        tables += value if isinstance(value, tuple) else [Path(value)]
    refuse_unused_reading(tables)
    return ReaderOptions(**given)


def refuse_unused_reading(tables: Sequence[Path]) -> None:
    """Stop if an option for reading was given that applies to none of these files."""
    if not any(map(_may_be_a_workbook, tables)):
        refuse_given(["sheet"], "but on an .xlsx workbook, and no input is one")
    if all(path.suffix.lower() == ".xlsx" for path in tables):
        refuse_given(["encoding", "separator"], "on an .xlsx workbook")


def _may_be_a_workbook(path: Path) -> bool:
    return not path.is_file() or path.suffix == ".gz" or is_zipfile(path)


# `run` takes these as they are, so that it loads no reader unless the user names a file.
plain_reading_options = stack(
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
        help="The sheet to read from an .xlsx workbook. Default: the only visible one that has "
        "the wanted columns.",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Say whether the first row names the columns. With --no-header, they are named 1, 2 "
        "and so on. Default: the header is looked for in the top rows.",
    ),
)
missing_option = click.option(
    "--missing",
    metavar="MARK",
    multiple=True,
    help="A mark that means that a row has no label. It may be given several times. Default: the "
    "usual marks, such as NA. An empty cell always has no label.",
)
reading_options = bundle("reading", _reader_options, READING_KEYS, plain_reading_options)
label_reading_options = bundle(
    "reading", _reader_options, (*READING_KEYS, "missing"), plain_reading_options, missing_option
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
        type=OUTPUT,
        help="The .csv, .tsv, .jsonl, .json or .xlsx file to write. Default: standard output.",
    ),
    json_option,
)
plot_options = stack(
    click.option("--out", type=PATH, default="results", help="The folder to write the plot to."),
    click.option(
        "--plot",
        type=OUTPUT,
        help="The .png, .pdf or .svg file to write the plot to. Default: a file in --out.",
    ),
    json_option,
)
