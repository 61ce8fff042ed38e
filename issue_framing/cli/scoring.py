"""`issue-framing score`, for files of labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import reading_options
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import read_json
from issue_framing import metric
from issue_framing.data.corpora import FILES, FRAMES, read_corpus
from issue_framing.data.label_files import LabelFile, read_labels
from issue_framing.data.labels import LABEL_NAMES, PREDICTION_NAMES, split_labels


def describe(scores: Mapping[str, Any]) -> str:
    """Scores as a table for the terminal."""
    rows = [[label, *(each[key] for key in "prf")] for label, each in scores["per_class"].items()]
    rows += [[mean, *(scores[f"{mean}_{key}"] for key in "prf")] for mean in ("macro", "micro")]
    return text_table(["label", "precision", "recall", "F"], rows)


@click.command()
@click.option("--predictions", type=PATH, required=True, help="Labels, or a .predictions file.")
@click.option("--gold", type=PATH, help="Labels, or a .json split file. Default: the forum's.")
@click.option("--split", type=click.Choice(["dev", "test"]), default="test")
@click.option("--label-column", help="Of the gold file. Default: found by name.")
@click.option("--prediction-column", help="Default: found by name.")
@click.option(
    "--classes",
    metavar="A;B;…",
    help="What the indices of a .predictions file stand for. Default: the paper's five frames.",
)
@commands.data_option
@reading_options
@commands.json_option
def score(
    predictions: Path,
    gold: Path | None,
    split: str,
    label_column: str | None,
    prediction_column: str | None,
    classes: str | None,
    folder: Path | None,
    reading: ReaderOptions,
    as_json: bool,
) -> None:
    """Score one prediction for each sentence by the authors' metric."""
    if gold is None:
        data = DataFolder.choose(folder)
        downloads.fetch(data.downloadable([FILES["forum"]]))
        gold = data / FILES["forum"]
    if is_split_file := gold.suffix == ".json" and isinstance(read_json(gold), dict):
        corpus = read_corpus(gold, [split])
        corpus = corpus.only(FRAMES) if set(FRAMES) <= set(corpus.labels) else corpus
        truth = LabelFile(gold, [example.labels for example in getattr(corpus, split)], {})
        labels = list(corpus.labels)
    else:
        column = Column("label", LABEL_NAMES, label_column, "--label-column")
        truth = read_labels(gold, column, reading)
        labels = truth.labels
    column = Column("label", PREDICTION_NAMES, prediction_column, "--prediction-column")
    [order] = split_labels([classes or ""], ";" if ";" in (classes or "") else ",", labels)
    if not order and is_split_file and not set(labels) <= set(FRAMES):
        order = tuple(labels)  # as the original code numbers them
    guesses = read_labels(predictions, column, reading, labels, order).rows_in_order_of(truth)
    allowed = {*labels, *(order or FRAMES)}
    for number, guess in enumerate(guesses, 1):
        place = f"{predictions}, prediction {number}: {'; '.join(guess)!r}"
        if len(guess) > 1:
            raise InputError(f"{place} is several labels, but this metric takes one; use evaluate")
        if is_split_file and not set(guess) <= allowed:
            raise InputError(
                f"{place} is not one of {', '.join(labels)}; "
                "class indices need a file named *.predictions"
            )
    if gold == predictions and guesses == truth.rows:
        log.warning(f"{gold}: every prediction is right; was one column read as both?")
    labels += sorted({label for guess in guesses for label in guess} - set(labels))
    scores = metric.score(truth.rows, [guess[0] if guess else None for guess in guesses], labels)
    emit(scores, as_json, describe(scores))
