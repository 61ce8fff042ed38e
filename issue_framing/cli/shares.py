"""`issue-framing sample` and `summarize`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.storage.files import check_output
from experiment_kit.user_files import Column, ReaderOptions, write_rows
from experiment_kit.user_files.dates import PERIODS
from experiment_kit.user_files.predictions import OUR_PREDICTIONS
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.analysis.groups import Grouping
from issue_framing.applied.reading import TEXT
from issue_framing.cli.classifier import text_column_option
from issue_framing.cli.evaluate import map_option

grouping_options = commands.bundle(
    "grouping",
    Grouping,
    ("by", "as_dates", "period", "day_first"),
    click.option(
        "--period",
        type=click.Choice(PERIODS),
        help="The period by which the dates in --by are grouped. Default: month.",
    ),
    click.option(
        "--month/--no-month",
        "as_dates",
        default=None,
        help="Read --by as dates and group them by month, or make each value a group. Default: "
        "by month if the column holds dates.",
    ),
    click.option(
        "--day-first/--month-first",
        default=None,
        help="Read 03/04/2024 as 3 April, or as 4 March. Default: as the other dates show.",
    ),
)


@commands.command(short_help="Draw rows for a person to label.")
@click.argument("file", type=PATH)
@click.option("--size", type=POSITIVE, required=True, help="The number of rows to draw in all.")
@click.option(
    "--out",
    type=commands.OUTPUT,
    required=True,
    help="The .csv, .tsv or .xlsx file to write.",
)
@click.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Draw the same number of rows from each group or period of this column. Give it twice "
    "to cross two columns. Default: every row has the same chance.",
)
@grouping_options
@click.option(
    "--uncertain",
    is_flag=True,
    help="Take the rows of which the model is least sure, instead of random ones. Such a sheet "
    "can be trained on, but cannot correct shares or score the model. In our trials it did not "
    "reliably train a better model than a random one.",
)
@text_column_option
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    help="Seed for the draw. Default: one that depends on the content of FILE.",
)
@table_options.reading_options
@commands.json_option
def sample(
    file: Path,
    size: int,
    out: Path,
    uncertain: bool,
    text_column: str | None,
    seed: int | None,
    reading: ReaderOptions,
    as_json: bool,
    grouping: Grouping,
) -> None:
    """Draw rows of FILE at random, and write them as a sheet for a person to label.

    The sheet hides any predictions and earlier labels. Once its column `gold` is filled in,
    `summarize --gold` uses it to correct the model's shares.
    """
    from issue_framing.applied.analysis.sampling import draw_sheet

    columns = [replace(TEXT, chosen=text_column), Column("frame", OUR_PREDICTIONS, required=False)]
    with reading.open(file, [*columns, *grouping.columns()]) as sheet:
        header, rows, seed = draw_sheet(sheet, size, uncertain, seed, grouping)
    write_rows(out, header, rows)
    kind, use = ("uncertain", "train") if uncertain else ("random", "summarize --gold")
    text = (
        f"Wrote {out}: {len(rows):,} {kind} rows, with the seed {seed}. Fill in 'gold' from the "
        f"top, with 'No frame' where no frame fits, and give the sheet to `{use}`."
    )
    emit({"out": str(out), "rows": len(rows), "kind": kind, "seed": seed}, as_json, text)


@commands.command(short_help="Estimate each frame's share, and compare groups.")
@click.argument("file", type=PATH)
@click.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Give shares for each group or period of this column. Give it twice to cross two "
    "columns. Default: all rows together.",
)
@click.option(
    "--versus",
    metavar="GROUP",
    help="Subtract this group's shares from those of each other group, and give each difference "
    "a 95% interval. It needs --by, and for the intervals --gold or --gold-column.",
)
@grouping_options
@click.option(
    "--gold",
    type=PATH,
    help="A filled sheet from `sample`, with which the shares are corrected. Default: the "
    "predictions are only counted.",
)
@click.option(
    "--gold-column",
    metavar="NAME",
    help="In place of --gold, a column of FILE that a person has filled in for random rows.",
)
@click.option(
    "--model",
    type=PATH,
    help="The model that made the predictions. It says which texts it trained on, if FILE has no "
    "column trained_on.",
)
@click.option(
    "--cluster",
    metavar="COLUMN",
    help="Rows with the same value in this column, such as the sentences of one article, are not "
    "independent. Default: text_number, which `predict --by-sentence` writes.",
)
@map_option
@click.option(
    "--label-column",
    metavar="NAME",
    help="The column of predicted frames. Default: prediction, or else label or frame.",
)
@text_column_option
@table_options.label_reading_options
@click.option(
    "--tidy",
    type=commands.OUTPUT,
    help="Also write a table with a row for each group and frame, as .csv, .tsv, .jsonl, .json "
    "or .xlsx.",
)
@table_options.plot_options
def summarize(
    file: Path,
    grouping: Grouping,
    renamings: tuple[str, ...],
    tidy: Path | None,
    out: Path,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Tabulate and plot each frame's share in FILE, which is the output of `predict`.

    A count of predictions is biased by the model's errors. With a person's labels for a random
    sample, the shares are corrected and get 95% intervals. A table of them is written beside the
    plot, with a name that ends in .shares.csv.
    """
    from experiment_kit.user_files.plots import plot_path
    from issue_framing.applied.analysis import share_tables
    from issue_framing.applied.analysis.share_plots import plot_summary
    from issue_framing.applied.analysis.summary import summarize_table

    subject = "-".join(["by", *grouping.by]) if grouping.by else "overall"
    plot = plot_path(plot, out, file, subject)
    table = plot.with_suffix(".shares.csv")
    check_output(table, [file, options["gold"], *renamings])

    summary = summarize_table(file, grouping, frame_map=FrameMap.read(renamings), **options)
    plot_summary(summary, plot)
    write_rows(table, *share_tables.wide_table(summary))
    written = {"plot": str(plot), "table": str(table)}
    if tidy:
        write_rows(tidy, *share_tables.tidy_table(summary))
        written["tidy"] = str(tidy)

    result = share_tables.summary_json(summary)
    parts = [text_table(*each) for each in share_tables.terminal_tables(summary)]
    if summary.sample:
        parts.append(paragraph(result["methods"]))
        parts.append("\n  ".join(["Cite:", *result["cite"]]))
    parts.append(f"Shares are of {summary.unit}. Wrote {', '.join(written.values())}")
    emit(result | written, as_json, "\n\n".join(parts))
