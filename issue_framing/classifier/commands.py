"""`issue-framing train`, `predict`, `evaluate` and `summarize`."""

from dataclasses import replace
from pathlib import Path

import click

from embeddings.options import VectorChoice, frequent_words_option, vector_options
from experiment_kit import commands, table_options
from experiment_kit.commands import PATH, POSITIVE
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.files import check_output
from experiment_kit.printing import emit
from experiment_kit.spreadsheets import Column
from experiment_kit.table_options import Reading
from experiment_kit.terminal import text_table
from issue_framing.classifier.codebook import codebook_path, read_codebook
from issue_framing.classifier.reading import TEXT, PostReader
from issue_framing.classifier.recipe import Recipe
from issue_framing.labels import PREDICTION_NAMES
from issue_framing.metric import describe

text_column_option = click.option("--text-column", help="Default: found by name, such as text.")
reader_options = commands.bundle(
    "reader",
    PostReader.from_options,
    ("reading", "text_column", "label_column", "label_separator"),
    text_column_option,
    click.option("--label-column", help="Default: found by name, such as label or frame."),
    click.option("--label-separator", help="Between a cell's labels. Default: ; or |"),
    table_options.reading_options,
)


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--codebook", help="A file of frames with seed words, or policy-frames for ours.")
@click.option("--frame", "frames", multiple=True, help="Use only these frames of the codebook.")
@click.option("--unlabelled", type=PATH, help="Texts like those you will predict.")
@click.option("--auxiliary", type=PATH, multiple=True, help="Labelled texts of a related task.")
@click.option("--auxiliary-label-column", help="Default: found by name.")
@click.option("--dev", type=PATH, help="Labelled texts to choose on. Default: 15% of FILE.")
@click.option("--out", type=PATH, required=True, help="The model file to write.")
@vector_options
@frequent_words_option
@reader_options
@click.option(
    "--size", type=click.IntRange(min=0), default=Recipe.size, help="Of the BiLSTM; 0 for none."
)
@click.option("--max-epochs", type=POSITIVE, default=Recipe.max_epochs)
@commands.seed_option
@commands.engine_options
@commands.json_option
def train(
    file: Path | None,
    codebook: str | None,
    frames: tuple[str, ...],
    unlabelled: Path | None,
    auxiliary: tuple[Path, ...],
    auxiliary_label_column: str | None,
    dev: Path | None,
    out: Path,
    choice: VectorChoice,
    reader: PostReader,
    engine: Engine,
    as_json: bool,
    **recipe: int,
) -> None:
    """Train on the labelled texts in FILE, on a codebook and unlabelled texts, or on both."""
    from issue_framing.classifier.fitting import fit

    if not file and not (codebook and unlabelled):
        raise InputError("give a labelled FILE, or both --codebook and --unlabelled")
    if frames and not codebook:
        raise InputError("--frame chooses among the frames of a --codebook")
    sources = [file, unlabelled, dev, *auxiliary, choice.locate().path]
    check_output(out, [*sources, codebook and codebook_path(codebook)])
    engine.check()
    book = read_codebook(codebook, frames, reader.reading) if codebook else {}
    if book:
        log.info("Frames and their seed words: " + "; ".join(f"{x} {len(book[x])}" for x in book))
    material = reader.material(file, dev, unlabelled, auxiliary, auxiliary_label_column, book)
    model = fit(material, choice.load(), Recipe(engine=engine, **recipe))
    model.save(out)
    text = f"Wrote {out}: {len(model.labels)} labels"
    if scores := model.training.get("dev"):
        text += (
            "; on {examples:,} dev texts, micro-F {micro_f:.3f} and macro-F {macro_f:.3f}".format(
                **scores
            )
        )
    log.info(
        "Members: " + ", ".join(f"{name} × {weight}" for name, weight in model.weights.items())
    )
    choice.warn_of_sample()
    emit(
        {"model": str(out), "labels": model.labels, "weights": model.weights, **model.training},
        as_json,
        text,
    )


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@text_column_option
@table_options.reading_options
@table_options.prediction_options
def predict(
    model_file: Path,
    file: Path,
    text_column: str | None,
    reading: Reading,
    threshold: float,
    out: Path | None,
    as_json: bool,
) -> None:
    """Add a frame and each frame's probability to every row of FILE (- for standard input)."""
    from experiment_kit.applying import write_predictions
    from issue_framing.classifier.model import FrameModel

    check_output(out, [model_file, file])
    model = FrameModel.load(model_file)
    with reading.open(file, [replace(TEXT, chosen=text_column)]) as sheet:
        write_predictions(
            sheet,
            lambda rows: model.answer(row.values["text"] for row in rows),
            model.labels,
            out,
            as_json=as_json,
            threshold=threshold,
            with_evidence=model.gives_evidence,
        )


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
    from issue_framing.classifier import evaluation
    from issue_framing.classifier.model import FrameModel

    plot = plot_path(plot, out, file, "confusion")
    model = FrameModel.load(model_file)
    scores = evaluation.evaluate(model, reader.labelled(file, model.labels, strict=False))
    if unknown := [label for label in scores["labels"] if label not in model.labels]:
        log.warning(
            f"The model does not know these labels, so it always misses them: {'; '.join(unknown)}"
        )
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
    reading: Reading,
    out: Path,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Tabulate and plot frame shares in the output of `predict`. The table goes beside the plot."""
    from experiment_kit.report.plots import plot_path
    from experiment_kit.spreadsheets import write_rows
    from issue_framing.classifier.shares import count_shares, plot_shares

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
            "group": group,
            "rows": count,
            "framed": framed,
            "shares": dict(zip(shares.frames, values, strict=True)),
        }
        for group, count, framed, *values in rows
    ]
    text = f"{text_table(header, rows)}\nWrote {plot} and {table}"
    emit({"groups": groups, "plot": str(plot), "table": str(table)}, as_json, text)
