"""`arct train`, `predict`, `evaluate`, `describe` and `audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from arct_dynet.classifier.nli_scores import HeadSettings
from arct_dynet.classifier.reading import NAMES, ItemReader, item_of
from arct_dynet.experiments.catalogue import USER_DEFAULTS
from arct_dynet.models import MODELS
from embeddings.options import VectorChoice, frequent_words_option, vector_options
from embeddings.pretrained import NliModel
from experiment_kit.classifiers.predictions import write_predictions
from experiment_kit.cli import commands, table_options
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, paragraph, text_table
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import check_output

reader_options = commands.bundle(
    "reader",
    ItemReader.from_options,
    ("reading", *(f"{role}_column" for role in NAMES)),
    *(click.option(f"--{role}-column", help="Default: found by name.") for role in NAMES),
    table_options.reading_options,
)
transformer_options = commands.stack(
    click.option("--nli-model", metavar="FOLDER", help="Where the model's transformer is now."),
    commands.device_option,
)
LSTM_OPTIONS = ("model", "encoder_file", "size", "learning_rate", "vectors", "frequent_words")


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--dev", type=PATH, help="Items to score, and choose the epoch on. [15% of FILE]")
@click.option("--out", type=PATH, required=True, help="The model file to write.")
@click.option(
    "--nli-model",
    metavar="NAME",
    help="Build on this NLI transformer, such as cross-encoder/nli-deberta-v3-base, or on a "
    "folder. It needs the extra `pretrained`, and works even with no labels or FILE.",
)
@click.option(
    "--model",
    type=click.Choice(list(MODELS)),
    default=USER_DEFAULTS.model,
    help="comp never sees the claim or the reason.",
)
@click.option("--encoder", "encoder_file", type=PATH, help="Start from this encoder, at its size.")
@click.option("--size", type=POSITIVE, default=USER_DEFAULTS.size, help="Of a random encoder.")
@click.option(
    "--learning-rate", type=commands.Number(0, min_open=True), default=USER_DEFAULTS.learning_rate
)
@click.option("--max-epochs", type=POSITIVE, default=USER_DEFAULTS.max_epochs)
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
    """Train a model on the items in FILE: claim, reason, warrant0, warrant1 and label (0 or 1)."""
    from arct_dynet.classifier.fitting import fit
    from arct_dynet.classifier.loading import AnyModel
    from arct_dynet.classifier.nli_model import fit_nli

    if nli_model is not None:
        check_output(out, [file, dev])
        items = reader.labelled(file, or_none=True) if file else []
        held_out = reader.labelled(dev) if dev else []
        transformer = _transformer(nli_model, engine.device)
        head = HeadSettings(max_epochs=settings["max_epochs"])
        model: AnyModel = fit_nli(items, held_out, transformer, head, seed=seed)
        text = ", with a head trained on {items:,} items" if items else ", zero-shot"
        if model.training["dev_items"]:
            text += ": accuracy {dev_accuracy:.3f} on {dev_items:,} held-out items"
            text += " (zero-shot: {zero_shot_dev_accuracy:.3f})" if items else ""
    elif file:
        check_output(out, [file, dev, encoder_file, choice.locate().path])
        items, held_out = reader.labelled(file), reader.labelled(dev) if dev else []
        model = fit(
            *(items, held_out, choice.load(), replace(USER_DEFAULTS, **settings)),
            encoder_file=encoder_file,
            frequent_words=frequent_words,
            seed=seed,
            engine=engine,
        )
        model.training["vectors"] = choice.vectors
        choice.warn_of_sample()
        text = ": accuracy {dev_accuracy:.3f} on the {dev_items:,} items that chose the epoch"
    else:
        raise InputError("training needs a FILE of labelled items, or --nli-model")
    model.save(out)
    summary = f"Wrote {out}{text.format(**model.training)}"
    emit({"model": str(out), **model.training}, as_json, summary)


def _transformer(name: str, device: str) -> NliModel:
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in LSTM_OPTIONS and source == click.core.ParameterSource.COMMANDLINE:
            log.warning(f"{option.opts[0]} has no effect with --nli-model.")
    return NliModel.open(name, device=device)


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("file", type=PATH)
@transformer_options
@reader_options
@table_options.prediction_options
def predict(
    model_file: Path,
    file: Path,
    nli_model: str | None,
    device: str,
    reader: ItemReader,
    **output: Any,
) -> None:
    """Add the chosen warrant and both probabilities to every row of FILE (- for standard input)."""
    from arct_dynet.classifier.loading import load_model

    check_output(output["out"], [model_file, file])
    model = load_model(model_file, nli_model, device)
    with reader.reading.open(file, reader.columns()) as sheet:
        write_predictions(sheet, lambda rows: model.answer(map(item_of, rows)), (0, 1), **output)


@click.command()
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
    """Score a model on the labelled items in FILE. An item with no prediction counts as wrong."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    from arct_dynet.classifier.loading import load_model
    from experiment_kit.report.confusion import plot_confusion
    from experiment_kit.report.plots import plot_path

    plot = plot_path(plot, out, file, "confusion", model_file)
    model, items = load_model(model_file, nli_model, device), reader.labelled(file)
    probabilities, gold = model.probabilities(items), [item.label for item in items]
    predicted = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
    measures = precision_recall_fscore_support(
        gold, predicted, labels=[0, 1], average=None, zero_division=0
    )
    rows = [[label, *(measure[label].item() for measure in measures)] for label in (0, 1)]
    scores: dict[str, Any] = {
        "accuracy": float(np.mean(predicted == gold)),
        "rows": len(items),
        "without_prediction": int(np.sum(predicted < 0)),
        "per_class": {
            row[0]: dict(zip(("p", "r", "f", "support"), row[1:], strict=True)) for row in rows
        },
        "confusion": confusion_matrix(gold, predicted, labels=[0, 1]).tolist(),
        "plot": str(plot),
    }
    plot_confusion(scores["confusion"], ["warrant 0", "warrant 1"], plot)
    ending = "Accuracy {accuracy:.3f}; no prediction for {without_prediction:,} of {rows:,}."
    table = text_table(["label", "precision", "recall", "F", "items"], rows)
    emit(scores, as_json, f"{table}\n{ending.format(**scores)} Plot: {plot}")


@click.command()
@click.argument("model_file", metavar="MODEL", type=PATH)
@commands.json_option
def describe(model_file: Path, as_json: bool) -> None:
    """Say what a model is, what it learnt from and what to cite, as for a methods section."""
    from arct_dynet.classifier import description
    from arct_dynet.classifier.loading import read_model

    facts = description.describe(read_model(model_file))
    methods = paragraph(facts["methods"])
    emit(facts, as_json, "\n  ".join([f"{methods}\n\nCite:", *facts["cite"]]))


@click.command()
@click.argument("file", type=PATH)
@click.option("--top", type=POSITIVE, default=10, help="How many cue words to list.")
@reader_options
@commands.json_option
def audit(file: Path, top: int, reader: ItemReader, as_json: bool) -> None:
    """Measure how far the warrants alone solve the items in FILE, and by which words."""
    from arct_dynet.classifier import audit as auditing

    items = reader.labelled(file)
    if len(set(map(auditing.warrant_pair, items))) < auditing.FOLDS:
        raise InputError(f"{file}: an audit needs {auditing.FOLDS} different pairs of warrants")
    found = auditing.audit(items, top)
    low, high = found["interval"]
    lines = [
        f"Warrants alone solve {found['warrant_only_accuracy']:.1%} of {len(items):,} items "
        f"(95% interval {low:.1%} to {high:.1%}, {auditing.FOLDS}-fold cross-validation): "
        + ("better than chance." if low > 0.5 else "not clearly better than chance."),
        f"The second warrant is correct in {found['share_of_label_1']:.1%}.",
    ]
    header = ["word", "applicability", "productivity", "coverage"]
    cues = [list(cue.values()) for cue in found["cues"]]
    lines.append(text_table(header, cues) if cues else "No word favours the correct warrant.")
    emit(found, as_json, "\n".join(lines))
