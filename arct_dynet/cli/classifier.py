"""`arct train`, `predict`, `evaluate`, `describe` and `audit`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import click
import numpy as np

from arct_dynet.applied.nli_scores import HeadSettings
from arct_dynet.applied.reading import ItemReader, item_of
from arct_dynet.data.items import FIELDS
from arct_dynet.experiments.catalogue import USER_DEFAULTS
from arct_dynet.models import MODELS
from embeddings.options import VectorChoice, frequent_words_option, vector_options
from embeddings.pretrained import NliModel
from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE, Decorator
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError
from experiment_kit.user_files.predictions import write_predictions

COLUMN_CONTENTS = {
    "claim": "the claim",
    "reason": "the reason",
    "warrant0": "the first warrant",
    "warrant1": "the second warrant",
    "label": "the label, which is 0 if the first warrant is correct and 1 if the second is",
}


def column_options(roles: Sequence[str], reading_options: Decorator) -> Decorator:
    text = "The column that holds {}. Default: found by a name such as {}."
    options = (
        click.option(
            f"--{role}-column", metavar="NAME", help=text.format(COLUMN_CONTENTS[role], role)
        )
        for role in roles
    )
    keys = ["reading", *(f"{role}_column" for role in roles)]
    return commands.bundle("reader", ItemReader.from_options, keys, *options, reading_options)


reader_options = column_options(list(COLUMN_CONTENTS), table_options.label_reading_options)
transformer_options = commands.stack(
    click.option(
        "--nli-model",
        metavar="FOLDER",
        help="A folder or hub name that holds the model's NLI transformer, if that has moved. "
        "Default: where it was in training.",
    ),
    commands.device_option,
)
# These options of `train` have no effect with --nli-model.
LSTM_OPTIONS = (
    *("model", "encoder_file", "size", "learning_rate", "batching"),
    *("vectors", "folder", "profile", "frequent_words"),
)


@commands.command()
@click.argument("file", type=PATH, required=False)
@click.option(
    "--dev",
    type=PATH,
    help="Labelled items on which to choose the epoch and report a score. Default: 15% of FILE.",
)
@click.option("--out", type=commands.OUTPUT, required=True, help="The model file to write.")
@click.option(
    "--nli-model",
    metavar="NAME",
    help="Build on an NLI transformer, such as cross-encoder/nli-deberta-v3-base or a folder. "
    "Write NAME@REVISION to pin a commit, tag or branch. This needs the extra `pretrained`, and "
    "works even without FILE. Default: train a BiLSTM on word vectors.",
)
@click.option(
    "--model",
    type=click.Choice(list(MODELS)),
    default=USER_DEFAULTS.model,
    help="What scores the warrants. The paper's model is comp, which never sees the claim or the "
    "reason, and interaction is our variant that does.",
)
@click.option(
    "--encoder",
    "encoder_file",
    type=PATH,
    help="Start from this pre-trained sentence encoder, which also sets the size. "
    "Default: random weights.",
)
@click.option(
    "--size",
    type=POSITIVE,
    default=USER_DEFAULTS.size,
    help="Number of units in each direction of the BiLSTM, unless --encoder is given.",
)
@click.option(
    "--learning-rate",
    type=commands.Number(0, min_open=True),
    default=USER_DEFAULTS.learning_rate,
    help="Adam's learning rate in the first epoch.",
)
@click.option(
    "--max-epochs",
    type=POSITIVE,
    default=USER_DEFAULTS.max_epochs,
    help="Train for at most this many epochs.",
)
@vector_options
@frequent_words_option
@reader_options
@commands.seed_option
@commands.engine_options
@commands.json_option
def train(
    file: Path | None,
    dev: Path | None,
    out: Path,
    nli_model: str | None,
    encoder_file: Path | None,
    choice: VectorChoice,
    frequent_words: int,
    reader: ItemReader,
    seed: int,
    engine: Engine,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a model on your own argument items, and save it.

    FILE is a table with the columns claim, reason, warrant0, warrant1 and label (0 or 1). The
    default model is our variant of the paper's. To train exactly as the paper did, use
    `arct run NAME --train FILE --test FILE --save MODEL`.
    """
    from arct_dynet.applied.fitting import fit
    from arct_dynet.applied.loading import AnyModel
    from arct_dynet.applied.nli_model import fit_nli

    if encoder_file:
        refuse_given(["size"], "with --encoder")
    if not file:
        refuse_given(["max_epochs"], "without a FILE to train on")
    items, held_out = (reader.labelled(path) if path else [] for path in (file, dev))
    if nli_model:
        refuse_given(LSTM_OPTIONS, "with --nli-model")
        transformer = NliModel.open(nli_model, device=engine.device)
        head = HeadSettings(max_epochs=settings["max_epochs"])
        model: AnyModel = fit_nli(items, held_out, transformer, head, seed=seed)
        text = "a head trained on {items:,} items." if items else "a zero-shot model."
        if model.training["dev_items"]:
            text += " Its accuracy on {dev_items:,} held-out items is {dev_accuracy:.3f}."
            if items:
                text += " Without the head it is {zero_shot_dev_accuracy:.3f}."
    elif file:
        model = fit(
            items,
            held_out,
            choice.load(),
            replace(USER_DEFAULTS, **settings),
            encoder_file=encoder_file,
            frequent_words=frequent_words,
            seed=seed,
            engine=engine,
        )
        model.training["vectors"] = choice.vectors and Path(choice.vectors).name
        choice.warn_of_sample()
        text = (
            "a model trained on {items:,} items. Its accuracy on the {dev_items:,} dev items that "
            "chose its epoch is {dev_accuracy:.3f}."
        )
    else:
        raise InputError("training needs a FILE of labelled items, or --nli-model")
    model.save(out)
    summary = f"Wrote {out}, {text.format(**model.training)}"
    emit({"model": str(out), **model.training}, as_json, summary)


def _open(model_file: Path, nli_model: str | None, device: str) -> Any:
    from arct_dynet.applied.loading import load_model

    model = load_model(model_file, nli_model, device)
    if not hasattr(model, "transformer"):
        refuse_given(["device"], "on a model without a transformer")
    return model


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@transformer_options
@column_options(FIELDS, table_options.reading_options)
@table_options.prediction_options
def predict(
    model_file: Path,
    file: Path,
    nli_model: str | None,
    device: str,
    reader: ItemReader,
    **output: Any,
) -> None:
    """Choose a warrant for every row of FILE with a saved model.

    MODEL comes from `train` or `run --save`. Each row is written out with the chosen warrant and
    both probabilities added. Give - as FILE to read standard input.
    """
    model = _open(model_file, nli_model, device)
    with reader.reading.open(file, reader.columns()) as sheet:
        write_predictions(sheet, lambda rows: model.answer([*map(item_of, rows)]), (0, 1), **output)


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@transformer_options
@reader_options
@table_options.plot_options
def evaluate(
    model_file: Path,
    file: Path,
    nli_model: str | None,
    device: str,
    reader: ItemReader,
    out: Path,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Score a saved model on the labelled items in FILE.

    This prints the accuracy, and plots the confusion matrix. An item that gets no prediction
    counts as wrong, and one that the model trained on is left out.
    """
    from sklearn.metrics import confusion_matrix

    from experiment_kit.user_files.plots import plot_confusion, plot_path

    plot = plot_path(plot, out, file, "confusion", model_file)
    model, given = _open(model_file, nli_model, device), reader.labelled(file)
    if not (items := list(compress(given, ~model.trained_on(given)))):
        raise InputError(f"{file}: the model trained on all these items; give it held-out ones")
    probabilities, gold = model.probabilities(items), [item.label for item in items]
    predicted = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
    scores: dict[str, Any] = {
        "accuracy": float(np.mean(predicted == gold)),
        "rows": len(items),
        "trained_on": len(given) - len(items),
        "without_prediction": int(np.sum(predicted < 0)),
        "confusion": confusion_matrix(gold, predicted, labels=[0, 1]).tolist(),
        "plot": str(plot),
    }
    plot_confusion(scores["confusion"], ["warrant 0", "warrant 1"], plot)
    summary = (
        "The accuracy on {rows:,} items is {accuracy:.3f}. {without_prediction:,} of them got no "
        "prediction, and count as wrong. {trained_on:,} more were left out, because the model "
        "trained on them. The confusion matrix is in {plot}."
    )
    emit(scores, as_json, summary.format_map(scores))


@commands.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@commands.json_option
def describe(model_file: Path, as_json: bool) -> None:
    """Say what a saved model is, what it learnt from and what to cite."""
    from arct_dynet.applied import description
    from arct_dynet.applied.loading import read_model

    facts = description.describe(read_model(model_file))
    methods = paragraph(facts["methods"])
    emit(facts, as_json, "\n  ".join([f"{methods}\n\nCite:", *facts["cite"]]))


@commands.command()
@click.argument("file", type=PATH)
@click.option("--top", type=POSITIVE, default=10, help="How many cue words to list.")
@reader_options
@commands.json_option
def audit(file: Path, top: int, reader: ItemReader, as_json: bool) -> None:
    """Check whether the items in FILE can be solved from their warrants alone.

    A sound data set scores 50%. The words that best give the answer away are listed too. A word's
    applicability is the number of items that have it in just one warrant, its productivity is the
    share of those in which that warrant is correct, and its coverage is their share of all items.
    """
    from arct_dynet.applied import audit as auditing

    items = reader.labelled(file)
    if len(set(map(auditing.warrant_pair, items))) < auditing.FOLDS:
        raise InputError(f"{file}: an audit needs {auditing.FOLDS} different pairs of warrants")
    found = auditing.audit(items, top)
    low, high = found["interval"]
    lines = [
        f"Warrants alone solve {found['warrant_only_accuracy']:.1%} of {len(items):,} items "
        f"(95% interval {low:.1%} to {high:.1%}, {auditing.FOLDS}-fold cross-validation): "
        + ("better than chance." if low > 0.5 else "not clearly better than chance."),
        f"The second warrant is correct in {found['share_of_label_1']:.1%} of the items.",
    ]
    header = ["word", "applicability", "productivity", "coverage"]
    cues = [list(cue.values()) for cue in found["cues"]]
    lines.append(text_table(header, cues) if cues else "No word favours the correct warrant.")
    emit(found, as_json, "\n".join(lines))
