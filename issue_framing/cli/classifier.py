"""`issue-framing train`, `predict` and `describe`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from embeddings.options import VectorChoice, frequent_words_option, vector_options
from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, paragraph
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import ReaderOptions, Row
from experiment_kit.storage.files import check_output
from issue_framing.classifier.codebook import codebook_path, read_codebook
from issue_framing.classifier.inputs import ClassifierSettings
from issue_framing.classifier.reading import TEXT, PostReader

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
@click.option(
    "--sentence-encoder",
    metavar="NAME",
    help="In place of word vectors: a model on the Hugging Face hub, such as all-MiniLM-L6-v2, "
    "or a folder. It needs the extra `pretrained`.",
)
@click.option("--multi-label", is_flag=True, help="Predict any number of frames for a text.")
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
    sentence_encoder: str | None,
    choice: VectorChoice,
    reader: PostReader,
    engine: Engine,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train on the labelled texts in FILE, on a codebook and unlabelled texts, or on both."""
    from embeddings.pretrained import SentenceModel
    from issue_framing.classifier.fitting import fit

    if not file and not (codebook and unlabelled):
        raise InputError("give a labelled FILE, or both --codebook and --unlabelled")
    if frames and not codebook:
        raise InputError("--frame chooses among the frames of a --codebook")
    if sentence_encoder and choice.vectors:
        raise InputError("give --vectors or --sentence-encoder, not both")
    sources = [
        file,
        unlabelled,
        dev,
        *auxiliary,
        None if sentence_encoder else choice.locate().path,
    ]
    sources += Path(sentence_encoder).glob("*") if sentence_encoder else []
    check_output(out, [*sources, codebook and codebook_path(codebook)])
    if not sentence_encoder:
        engine.check()
    book = read_codebook(codebook, frames, reader.reading) if codebook else {}
    if book:
        log.info("Frames and their seed words: " + "; ".join(f"{x} {len(book[x])}" for x in book))
    data = reader.training_data(file, dev, unlabelled, auxiliary, auxiliary_label_column, book)
    encoder = (
        SentenceModel.open(sentence_encoder, None, engine.device) if sentence_encoder else None
    )
    model = fit(data, encoder or choice.load(), ClassifierSettings(engine=engine, **settings))
    model.save(out)
    text = f"Wrote {out}: {len(model.labels)} labels"
    if scores := model.training.get("dev"):
        measures = "micro-F {micro_f:.3f} and macro-F {macro_f:.3f}".format(**scores)
        text += f"; on {scores['examples']:,} dev texts, {measures}"
    log.info("Members: " + ", ".join(f"{name} × {x:.3g}" for name, x in model.weights.items()))
    if not encoder:
        choice.warn_of_sample()
    summary = {"model": str(out), "labels": model.labels, "weights": model.weights}
    emit(summary | model.training, as_json, text)


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@text_column_option
@table_options.reading_options
@click.option("--by-sentence", is_flag=True, help="Write a row for each sentence.")
@click.option(
    "--sentence-shares", is_flag=True, help="Add each frame's share of a text's sentences."
)
@click.option("--sentence-encoder", metavar="NAME", help="Where the model's own is, if it moved.")
@commands.device_option
@table_options.prediction_options
def predict(
    model_file: Path,
    file: Path,
    text_column: str | None,
    reading: ReaderOptions,
    by_sentence: bool,
    sentence_shares: bool,
    sentence_encoder: str | None,
    device: str,
    **output: Any,
) -> None:
    """Add a frame and each frame's probability to every row of FILE (- for standard input).

    A model trained with --multi-label gives every frame whose probability reaches --threshold,
    which is then 1/3 unless you give another.
    """
    from experiment_kit.classifiers.predictions import Answers, write_predictions
    from issue_framing.classifier import sentences
    from issue_framing.classifier.model import FrameModel

    if by_sentence and sentence_shares:
        raise InputError("give --by-sentence or --sentence-shares, not both")
    check_output(output["out"], [model_file, file])
    model, threshold = FrameModel.load(model_file, sentence_encoder, device), output["threshold"]

    def answer(rows: list[Row]) -> Answers:
        texts = [row.values["text"] for row in rows]
        shares = sentences.sentence_shares(model, texts, threshold) if sentence_shares else {}
        return replace(model.answer(texts, threshold), columns=shares)

    with reading.open(file, [replace(TEXT, chosen=text_column)]) as sheet:
        write_predictions(
            sentences.sheet_of_sentences(sheet) if by_sentence else sheet,
            answer,
            model.labels,
            with_evidence=model.gives_evidence,
            columns=sentences.share_columns(model) if sentence_shares else (),
            **output,
        )


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@commands.json_option
def describe(model_file: Path, as_json: bool) -> None:
    """Say what a model is, what it learnt from and what to cite, as for a methods section."""
    from issue_framing.classifier import description
    from issue_framing.classifier.model import FrameModel

    facts = description.describe(FrameModel.read(model_file))
    parts = [paragraph(facts["methods"])]
    if codebook := facts.get("codebook"):
        parts.append(
            "\n".join(["Codebook:", *(f"  {x}: {', '.join(codebook[x])}" for x in codebook)])
        )
    parts.append("\n".join(["Cite:", *(f"  {reference}" for reference in facts["cite"])]))
    emit(facts, as_json, "\n\n".join(parts))
