"""`issue-framing train` and `predict`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from embeddings.options import VectorChoice, frequent_words_option, vector_options
from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import ReaderOptions
from experiment_kit.storage.files import check_output
from issue_framing.classifier.codebook import codebook_path, read_codebook
from issue_framing.classifier.reading import TEXT, PostReader
from issue_framing.classifier.recipe import ClassifierSettings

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
    "--size",
    type=click.IntRange(min=0),
    default=ClassifierSettings.size,
    help="Of the BiLSTM; 0 for none.",
)
@click.option("--max-epochs", type=POSITIVE, default=ClassifierSettings.max_epochs)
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
    model = fit(material, choice.load(), ClassifierSettings(engine=engine, **recipe))
    model.save(out)
    text = f"Wrote {out}: {len(model.labels)} labels"
    if scores := model.training.get("dev"):
        measures = "micro-F {micro_f:.3f} and macro-F {macro_f:.3f}".format(**scores)
        text += f"; on {scores['examples']:,} dev texts, {measures}"
    log.info("Members: " + ", ".join(f"{name} × {x}" for name, x in model.weights.items()))
    choice.warn_of_sample()
    summary = {"model": str(out), "labels": model.labels, "weights": model.weights}
    emit(summary | model.training, as_json, text)


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@text_column_option
@table_options.reading_options
@table_options.prediction_options
def predict(
    model_file: Path, file: Path, text_column: str | None, reading: ReaderOptions, **output: Any
) -> None:
    """Add a frame and each frame's probability to every row of FILE (- for standard input)."""
    from experiment_kit.classifiers.predictions import write_predictions
    from issue_framing.classifier.model import FrameModel

    check_output(output["out"], [model_file, file])
    model = FrameModel.load(model_file)
    with reading.open(file, [replace(TEXT, chosen=text_column)]) as sheet:
        write_predictions(
            sheet,
            lambda rows: model.answer(row.values["text"] for row in rows),
            model.labels,
            with_evidence=model.gives_evidence,
            **output,
        )
