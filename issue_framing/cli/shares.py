"""`issue-framing sample` and `summarize`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.errors import InputError
from experiment_kit.storage.files import check_output
from experiment_kit.user_files import Column, ReaderOptions, write_rows
from experiment_kit.user_files.dates import PERIODS
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.labels import OUR_PREDICTIONS
from issue_framing.applied.reading import TEXT
from issue_framing.cli.classifier import text_column_option
from issue_framing.cli.evaluate import map_option


def _only_once(_: click.Context, option: click.Parameter, values: Sequence[Any]) -> Any:
    """Left to itself, click would silently keep the last value."""
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one value, so give it only once", param=option)
    return values[0] if values else None


date_options = commands.stack(
    click.option(
        "--period",
        type=click.Choice(PERIODS),
        help="The period by which the dates in --by are grouped. Default: month.",
    ),
    click.option(
        "--month/--no-month",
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
@date_options
@click.option(
    "--uncertain",
    is_flag=True,
    help="Take the rows of which the model is least sure, instead of random ones. Such a sheet "
    "can be trained on, but cannot correct shares or score the model. In our trials it did not "
    "reliably train a better model than a random one.",
)
@text_column_option
@commands.seed_option
@table_options.reading_options
@commands.json_option
def sample(
    file: Path,
    size: int,
    out: Path,
    uncertain: bool,
    text_column: str | None,
    seed: int,
    reading: ReaderOptions,
    as_json: bool,
    by: Sequence[str] = (),
    period: str | None = None,
    month: bool | None = None,
    day_first: bool | None = None,
) -> None:
    """Draw rows of FILE at random, and write them as a sheet for a person to label.

    The sheet hides any predictions and earlier labels. Once its column `gold` is filled in,
    `summarize --gold` uses it to correct the model's shares.
    """
    from issue_framing.applied.analysis.groups import Grouping
    from issue_framing.applied.analysis.sampling import draw_sheet

    grouping = Grouping(tuple(by), month, period, day_first)
    columns = [replace(TEXT, chosen=text_column), Column("frame", OUR_PREDICTIONS, required=False)]
    with reading.open(file, [*columns, *grouping.columns()]) as sheet:
        drawn = draw_sheet(sheet, size, uncertain, seed, grouping)
    write_rows(out, drawn.header, drawn.rows)
    kind, use = ("uncertain", "train") if uncertain else ("random", "summarize --gold")
    text = (
        f"Wrote {out}: {len(drawn.rows):,} {kind} rows. Fill in 'gold' from the top, with "
        f"{drawn.no_frame!r} where no frame fits, and give the sheet to `{use}`."
    )
    emit({"out": str(out), "rows": len(drawn.rows), "kind": kind}, as_json, text)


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
    multiple=True,
    callback=_only_once,
    help="Subtract this group's shares from those of each other group, and give each difference "
    "a 95% interval. It needs --by, and for the intervals --gold or --gold-column.",
)
@date_options
@click.option(
    "--gold",
    type=PATH,
    multiple=True,
    callback=_only_once,
    help="A filled sheet from `sample`, with which the shares are corrected. Default: the "
    "predictions are only counted.",
)
@click.option(
    "--gold-column",
    metavar="NAME",
    multiple=True,
    callback=_only_once,
    help="In place of --gold, a column of FILE that a person has filled in for random rows.",
)
@click.option(
    "--model",
    type=PATH,
    help="The model that made the predictions, to check that it did not train on the sample.",
)
@map_option
@click.option(
    "--label-column",
    metavar="NAME",
    help="The column of predicted frames. Default: prediction, or else label or frame.",
)
@text_column_option
@table_options.reading_options
@click.option(
    "--tidy",
    type=commands.OUTPUT,
    help="Also write a table with a row for each group and frame, as .csv, .tsv, .jsonl, .json "
    "or .xlsx.",
)
@table_options.plot_options
def summarize(
    file: Path,
    by: str | Sequence[str] | None,
    month: bool | None,
    day_first: bool | None,
    label_column: str | None,
    reading: ReaderOptions,
    out: Path,
    plot: Path | None,
    as_json: bool,
    gold: Path | None = None,
    gold_column: str | None = None,
    model: Path | None = None,
    renamings: tuple[str, ...] = (),
    text_column: str | None = None,
    versus: str | None = None,
    period: str | None = None,
    tidy: Path | None = None,
) -> None:
    """Tabulate and plot each frame's share in FILE, which is the output of `predict`.

    A count of predictions is biased by the model's errors. With a person's labels for a random
    sample, the shares are corrected and get 95% intervals. A table of them is written beside the
    plot, with a name that ends in .shares.csv.
    """
    from experiment_kit.report.plots import plot_path
    from issue_framing.applied.analysis import share_tables
    from issue_framing.applied.analysis.groups import Grouping
    from issue_framing.applied.analysis.share_plots import plot_summary
    from issue_framing.applied.analysis.summary import summarize_table

    grouping = Grouping((by,) if isinstance(by, str) else tuple(by or ()), month, period, day_first)
    plot = plot_path(plot, out, file, "-".join(["by", *grouping.by]) if by else "overall")
    table = plot.with_suffix(".shares.csv")
    for output in (plot, table, tidy):
        check_output(output, [file, gold, model, *renamings])
    if tidy and tidy.resolve() == table.resolve():
        raise InputError(f"{tidy}: the plot's own table goes there; choose another name for --tidy")

    summary = summarize_table(
        file,
        grouping,
        reading=reading,
        frame_map=FrameMap.read(renamings),
        gold=gold,
        gold_column=gold_column,
        versus=versus,
        model=model,
        label_column=label_column,
        text_column=text_column,
    )
    written = {"plot": str(plot), "table": str(table)}
    if tidy:
        write_rows(tidy, *share_tables.tidy_table(summary))
        written["tidy"] = str(tidy)
    write_rows(table, *share_tables.wide_table(summary))
    plot_summary(summary, plot)

    result = share_tables.summary_json(summary)
    parts = [text_table(*each) for each in share_tables.terminal_tables(summary)]
    if summary.is_corrected:
        parts.append(paragraph(result["methods"]))
        parts.append("\n  ".join(["Cite:", *result["cite"]]))
    parts.append(f"Shares are of {summary.unit}. Wrote {', '.join(written.values())}")
    emit(result | written, as_json, "\n\n".join(parts))
