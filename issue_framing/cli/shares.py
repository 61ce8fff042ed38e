"""`issue-framing sample` and `summarize`."""

from dataclasses import replace
from pathlib import Path

import click

from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions, write_rows
from experiment_kit.storage.files import check_output
from issue_framing.analysis.frame_map import FrameMap
from issue_framing.classifier.reading import TEXT
from issue_framing.cli.analysis import map_option
from issue_framing.cli.classifier import text_column_option
from issue_framing.data.labels import LABEL_NAMES, OUR_PREDICTIONS, PREDICTION_NAMES


@click.command()
@click.argument("file", type=PATH)
@click.option("--size", type=POSITIVE, required=True, help="How many rows.")
@click.option("--out", type=PATH, required=True, help="The sheet: a .csv, .tsv or .xlsx file.")
@click.option("--uncertain", is_flag=True, help="The least clear rows, to train on. [at random]")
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
) -> None:
    """Draw rows of FILE for a person to label, as a sheet that hides the predictions."""
    from issue_framing.analysis.sampling import check_unlabelled, draw_sheet

    check_output(out, [file])
    check_unlabelled(out)
    columns = [replace(TEXT, chosen=text_column), Column("frame", OUR_PREDICTIONS, required=False)]
    with reading.open(file, columns) as sheet:
        header, rows = draw_sheet(sheet, size, uncertain, seed)
    write_rows(out, header, rows)
    kind, use = ("uncertain", "train") if uncertain else ("random", "summarize --gold")
    text = (
        f"Wrote {out}: {len(rows):,} {kind} rows. Fill in 'gold' from the top, with 'No frame' "
        f"where none fits, and give the sheet to `{use}`."
    )
    emit({"out": str(out), "rows": len(rows), "kind": kind}, as_json, text)


@click.command()
@click.argument("file", type=PATH)
@click.option("--by", metavar="COLUMN", help="Groups, or dates to count by month.")
@click.option("--month/--no-month", default=None, help="Default: by month if COLUMN holds dates.")
@click.option("--day-first/--month-first", default=None, help="How to read 03/04/2024.")
@click.option("--gold", type=PATH, help="A filled random sheet from `sample`, to correct shares.")
@click.option("--gold-column", help="Or a column of FILE that is filled for a random sample.")
@click.option("--model", type=PATH, help="Check that this model did not train on the sample.")
@map_option
@click.option("--label-column", help="Default: prediction, else label or frame.")
@text_column_option
@table_options.reading_options
@table_options.plot_options
def summarize(
    file: Path,
    by: str | None,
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
) -> None:
    """Tabulate and plot frame shares in the output of `predict`. The table goes beside the plot."""
    from experiment_kit.report.plots import plot_path
    from issue_framing.analysis import share_plots, summary
    from issue_framing.analysis.gold import gold_in_column, validated
    from issue_framing.analysis.sampling import KEY, read_sheet
    from issue_framing.analysis.shares import read_groups, tally

    if gold and gold_column:
        raise InputError("give either --gold or --gold-column")
    if model and not (gold or gold_column):
        raise InputError("--model checks a sample, so it needs --gold or --gold-column")
    if month and not by:
        raise InputError("--month needs --by, with a column of dates")
    plot = plot_path(plot, out, file, f"by-{by}" if by else "overall")
    table = plot.with_suffix(".shares.csv")
    for output in (plot, table):
        check_output(output, [file, gold, model, *renamings])
    frame_map = FrameMap.read(renamings)
    text = replace(TEXT, chosen=text_column, required=bool(gold or model))
    columns = [Column("frame", PREDICTION_NAMES, label_column, "--label-column")]
    columns += [Column("group", (), by, "--by")] if by else []
    columns += [Column("gold", (), gold_column, "--gold-column"), KEY] if gold_column else []
    with reading.open(file, columns + [text] * bool(gold or gold_column)) as sheet:
        predicted, groups = read_groups(sheet, month, day_first)
    column, by = sheet.found["frame"], sheet.found.get("group")
    if column == sheet.found.get("gold"):
        raise InputError(f"{sheet.name}: column {column!r} cannot be both prediction and gold")
    if gold or gold_column:
        text = Column("text", (sheet.found.get("text", ""),), required=False)
        cells = read_sheet(gold, reading, text, predicted) if gold else gold_in_column(predicted)
        predicted, labels = validated(predicted, cells, frame_map, model)
        found = summary.corrected_summary(predicted, groups, labels)
        share_plots.plot_summary(found, by, plot)
    else:
        these = f"If a model filled {column!r}, these" if column in LABEL_NAMES else "These"
        log.warning(
            f"{these} shares are the model's counts, and may be biased. To correct them, label a "
            "random `sample` and give it as --gold."
        )
        predicted = predicted.mapped(frame_map.among(predicted.frames))
        found = summary.counted_summary(predicted, shares := tally(predicted, groups))
        if by and not predicted.multi_label:
            share_plots.plot_shares(shares, by, plot)
        else:
            share_plots.plot_summary(found, by, plot)
    write_rows(table, *found.table(by))
    shown = text_table(*(found.long_table(by) if found.is_corrected else found.table(by)))
    result = {
        "groups": list(map(vars, found.groups)),
        "overall": vars(found.overall),
        "corrected": found.is_corrected,
        "share_of": found.unit,
        "plot": str(plot),
        "table": str(table),
    }
    emit(result, as_json, f"{shown}\nShares are of {found.unit}. Wrote {plot} and {table}")
