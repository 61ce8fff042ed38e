"""`issue-framing evaluate` and `summarize`."""

from pathlib import Path

import click

from experiment_kit.cli import table_options
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.errors import log
from experiment_kit.spreadsheets import Column, ReaderOptions
from experiment_kit.storage.files import check_output
from issue_framing.classifier.reading import PostReader
from issue_framing.cli.classifier import reader_options
from issue_framing.cli.scoring import describe
from issue_framing.data.labels import PREDICTION_NAMES


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@reader_options
@table_options.plot_options
def evaluate(
    model_file: Path, file: Path, reader: PostReader, out: Path, plot: Path | None, as_json: bool
) -> None:
    """Score a model on the labelled texts in FILE, and plot what it confuses."""
    from experiment_kit.report.confusion import plot_confusion
    from experiment_kit.report.plots import plot_path
    from issue_framing.analysis import evaluation
    from issue_framing.classifier.model import FrameModel

    plot = plot_path(plot, out, file, "confusion", model_file)
    model = FrameModel.load(model_file)
    scores = evaluation.evaluate(model, reader.labelled(file, model.labels, strict=False))
    if unknown := [label for label in scores["labels"] if label not in model.labels]:
        log.warning(f"The model lacks these labels, so it always misses them: {'; '.join(unknown)}")
    plot_confusion(scores["confusion"], scores["labels"], plot)
    ending = f"{scores['without_prediction']:,} of {scores['rows']:,} texts got no prediction."
    emit(scores | {"plot": str(plot)}, as_json, f"{describe(scores)}\n{ending} Plot: {plot}")


@click.command()
@click.argument("file", type=PATH)
@click.option("--by", required=True, metavar="COLUMN", help="Groups, or dates to count by month.")
@click.option("--month/--no-month", default=None, help="Default: by month if COLUMN holds dates.")
@click.option("--day-first/--month-first", default=None, help="How to read 03/04/2024.")
@click.option("--label-column", help="Default: prediction, else label or frame.")
@table_options.reading_options
@table_options.plot_options
def summarize(
    file: Path,
    by: str,
    month: bool | None,
    day_first: bool | None,
    label_column: str | None,
    reading: ReaderOptions,
    out: Path,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Tabulate and plot frame shares in the output of `predict`. The table goes beside the plot."""
    from experiment_kit.report.plots import plot_path
    from experiment_kit.spreadsheets import write_rows
    from issue_framing.analysis.shares import count_shares, plot_shares

    plot = plot_path(plot, out, file, f"by-{by}")
    table = plot.with_suffix(".shares.csv")
    check_output(table, [file])
    frame = Column("frame", PREDICTION_NAMES, label_column, "--label-column")
    with reading.open(file, [Column("group", (), by, "--by"), frame]) as sheet:
        shares = count_shares(sheet, month, day_first)
    header = [sheet.found["group"], "rows", "with a frame", *shares.frames]
    rows = [[x, shares.rows[x], shares.framed[x], *shares.of(x)] for x in shares.groups]
    write_rows(table, header, rows)
    plot_shares(shares, header[0], plot)
    groups = [
        {
            "group": x,
            "rows": n,
            "framed": m,
            "shares": dict(zip(shares.frames, values, strict=True)),
        }
        for x, n, m, *values in rows
    ]
    text = f"{text_table(header, rows)}\nWrote {plot} and {table}"
    emit({"groups": groups, "plot": str(plot), "table": str(table)}, as_json, text)
