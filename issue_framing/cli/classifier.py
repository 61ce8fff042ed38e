"""`issue-framing train`, `predict` and `describe`."""

import atexit
import gc
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from embeddings.options import VectorChoice, frequent_words_option, vector_options
from embeddings.pretrained import SentenceModel
from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit, paragraph
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import ReaderOptions, Row
from issue_framing.applied.classifier.codebook import read_codebook
from issue_framing.applied.classifier.inputs import ClassifierSettings
from issue_framing.applied.reading import TEXT, PostReader

if TYPE_CHECKING:
    from issue_framing.applied.classifier.loading import AnyFrameModel

text_column_option = click.option(
    "--text-column",
    metavar="NAME",
    help="The column that holds the texts. Default: found by its name, such as text.",
)
reader_options = commands.bundle(
    "reader",
    PostReader.from_options,
    ("reading", "text_column", "label_column", "label_separator"),
    text_column_option,
    click.option(
        "--label-column",
        metavar="NAME",
        multiple=True,
        help="The column that holds the labels. If each label has its own column of 0 and 1, give "
        "this option once for each. Default: found by its name, such as label or frame.",
    ),
    click.option(
        "--label-separator",
        metavar="MARK",
        help="The mark between the labels in one cell. With the word none, each cell is one "
        "label. Default: ; or |.",
    ),
    table_options.label_reading_options,
)
encoder_options = commands.stack(
    click.option(
        "--sentence-encoder",
        metavar="NAME",
        help="A folder or a name on the hub that holds the model's sentence encoder. "
        "Default: where it was in training.",
    ),
    commands.device_option,
)


def open_model(path: Path, sentence_encoder: str | None, device: str) -> "AnyFrameModel":
    from issue_framing.applied.classifier.loading import load_model

    model = load_model(path, sentence_encoder, device)
    if not isinstance(model.vectors, SentenceModel):
        refuse_given(["device"], "on a model without a sentence encoder")
    return model


@commands.command()
@click.argument("file", type=PATH, required=False)
@click.option("--out", type=commands.OUTPUT, required=True, help="The model file to write.")
@click.option(
    "--codebook",
    metavar="FILE",
    help="A file that lists the frames with their seed words. The name policy-frames gives the "
    "one that comes with this package.",
)
@click.option(
    "--frame",
    "frames",
    metavar="NAME",
    multiple=True,
    help="Use this frame of the codebook. Give the option once for each. Default: all frames.",
)
@click.option(
    "--unlabelled",
    type=PATH,
    help="A file of texts like those that you will predict. The codebook is fitted to them. "
    "Without a codebook, they train a domain adversary.",
)
@click.option(
    "--auxiliary",
    type=PATH,
    multiple=True,
    help="A file of labelled texts for a related task, which the network learns as well. The "
    "option may be given several times.",
)
@click.option(
    "--auxiliary-label-column",
    metavar="NAME",
    help="The column that holds the labels in the auxiliary files. Default: found by its name.",
)
@click.option(
    "--dev",
    type=PATH,
    help="A file of labelled texts on which to choose settings. Default: 15% of FILE.",
)
@click.option(
    "--sentence-encoder",
    metavar="NAME",
    help="Read texts with this encoder in place of word vectors. It is a folder, or a model on "
    "the Hugging Face hub such as all-MiniLM-L6-v2. Write NAME@REVISION to pin a commit, tag or "
    "branch. It needs the extra `pretrained`.",
)
@click.option(
    "--multi-label",
    is_flag=True,
    help="Predict any number of frames for a text. Default: exactly one.",
)
@vector_options
@frequent_words_option
@reader_options
@click.option(
    "--size",
    type=click.IntRange(min=0),
    default=ClassifierSettings.size,
    help="The number of units in each direction of the BiLSTM. With 0, there is no network.",
)
@click.option(
    "--max-epochs",
    type=POSITIVE,
    default=ClassifierSettings.max_epochs,
    help="The most epochs for which the network is trained.",
)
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
    """Train our own frame classifier from labelled texts, a codebook or both.

    FILE is a table with a column of texts and a column of labels. Without it, give --codebook and
    --unlabelled. With labels and a codebook, the labels correct the codebook's mistakes.

    This is not the paper's LSTM. To train that on your texts, use `run` with --train and --save.
    """
    from issue_framing.applied.classifier.fitting import fit_classifier

    if not file and not (codebook and unlabelled):
        raise InputError("give a labelled FILE, or both --codebook and --unlabelled")
    if not codebook:
        refuse_given(["frames"], "without --codebook")
    if sentence_encoder:
        refuse_given(["vectors", "folder", "profile", "frequent_words"], "with --sentence-encoder")
    else:
        engine.check()
    if not auxiliary:
        refuse_given(["auxiliary_label_column"], "without --auxiliary")
    if not settings["size"]:
        for_network = ["auxiliary", "max_epochs", *([] if codebook else ["unlabelled"])]
        refuse_given(for_network, "with --size 0, which leaves out the network")
    book = read_codebook(codebook, frames, reader.reading) if codebook else {}
    data = reader.training_data(file, dev, unlabelled, auxiliary, auxiliary_label_column, book)
    encoder = sentence_encoder and SentenceModel.open(sentence_encoder, device=engine.device)
    chosen = ClassifierSettings(engine=engine, **settings)
    model = fit_classifier(data, encoder or choice.load(), chosen)
    model.save(out)
    text = f"Wrote {out}, with the labels {'; '.join(model.labels)}."
    if scores := model.training.get("dev"):
        sentence = "On {examples:,} dev texts, micro-F is {micro_f:.3f} and macro-F {macro_f:.3f}."
        text += " " + sentence.format(**scores)
    parts = (f"{name} × {weight:.3g}" for name, weight in model.weights.items())
    log.info(f"A frame's score is the sum of: {', '.join(parts)}.")
    if not encoder:
        choice.warn_of_sample()
    summary = {"model": str(out), "labels": model.labels, "weights": model.weights}
    emit(summary | model.training, as_json, text)


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@text_column_option
@table_options.reading_options
@click.option(
    "--by-sentence",
    is_flag=True,
    help="Write a row for each sentence, in place of one for each text.",
)
@click.option(
    "--sentence-shares",
    is_flag=True,
    help="Add, for each frame, the share of a text's sentences that have it.",
)
@encoder_options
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
    """Predict the frame of each text in FILE.

    MODEL is a file from `train` or from `run --save`. The output is FILE with a prediction and each
    frame's probability added to every row. Write - as FILE to read standard input.

    A model trained with --multi-label gives every frame whose probability reaches --threshold,
    which is then 1/3 unless you give another.
    """
    from experiment_kit.user_files.predictions import Answers, write_predictions
    from issue_framing.applied.classifier import sentences

    # At exit, Python would search all that spaCy and PyTorch loaded for garbage, which is slow.
    atexit.register(gc.freeze)
    if by_sentence and sentence_shares:
        raise InputError("give --by-sentence or --sentence-shares, not both")
    model, threshold = open_model(model_file, sentence_encoder, device), output["threshold"]

    def answer(rows: list[Row]) -> Answers:
        texts = [row.values["text"] for row in rows]
        answers = model.answer(texts, threshold)
        shares = sentences.sentence_shares(model, texts, threshold) if sentence_shares else {}
        return answers._replace(columns={**answers.columns, **shares})

    with reading.open(file, [replace(TEXT, chosen=text_column)]) as sheet:
        write_predictions(
            sheet,
            answer,
            model.labels,
            multi_label=model.multi_label,
            parts=sentences.rows_of_sentences(sheet, model) if by_sentence else None,
            **output,
        )


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@commands.json_option
def describe(model_file: Path, as_json: bool) -> None:
    """Describe a saved model for a methods section.

    This says what MODEL is, what it learnt from, and what to cite for it.
    """
    from issue_framing.applied.classifier import description
    from issue_framing.applied.classifier.loading import read_model

    facts = description.describe(read_model(model_file))
    lines = [paragraph(facts["methods"])]
    if codebook := facts.get("codebook"):
        lines += ["\nCodebook:", *(f"  {x}: {', '.join(codebook[x])}" for x in codebook)]
    emit(facts, as_json, "\n".join(lines) + "\n  ".join(["\n\nCite:", *facts["cite"]]))
