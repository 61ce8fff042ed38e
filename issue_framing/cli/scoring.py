"""`issue-framing score`, which scores a file of predictions against gold labels."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import pairing_options, reading_options
from experiment_kit.errors import InputError, log
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import read_json
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.cells import quoted
from issue_framing import metric
from issue_framing.applied.label_files import LabelFile, read_labels
from issue_framing.applied.labels import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    Labels,
    in_common_terms,
    split_labels,
)
from issue_framing.data.corpora import FILES, FRAMES, read_corpus


def describe(scores: Mapping[str, Any]) -> str:
    """Lay out the scores as a table for the terminal."""
    rows = [[label, *(each[key] for key in "prf")] for label, each in scores["per_class"].items()]
    rows += [[mean, *(scores[f"{mean}_{key}"] for key in "prf")] for mean in ("macro", "micro")]
    return text_table(["label", "precision", "recall", "F"], rows)


@commands.command()
@click.option(
    "--predictions",
    type=PATH,
    required=True,
    help="The predicted labels: a table, a file with a label on each line, or a .predictions "
    "file from the original code.",
)
@click.option(
    "--gold",
    type=PATH,
    help="The correct labels: a table, a file with a label on each line, or a .json file in the "
    "authors' layout. Default: the paper's forum corpus.",
)
@click.option(
    "--split",
    type=click.Choice(["dev", "test"]),
    default="test",
    help="The split to score, if the gold labels are in the authors' layout.",
)
@click.option(
    "--label-column",
    metavar="NAME",
    help="The column of gold labels. Default: a name such as label, frame or gold.",
)
@click.option(
    "--prediction-column",
    metavar="NAME",
    help="The column of predictions. Default: prediction, or else a name such as label.",
)
@click.option(
    "--classes",
    metavar="A;B;…",
    help="The labels that the indices of a .predictions file stand for, in order. "
    "Default: the paper's five frames.",
)
@pairing_options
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
    id_column: str | None = None,
    by_position: bool = False,
) -> None:
    """Score one file of predictions against gold labels.

    It uses the paper's metric, and needs no model. To score a saved model, use `evaluate`. To test
    whether one of two runs is better, use `contrast`. To check this package against the original
    code, use `compare` or `diff`.
    """
    if classes and predictions.suffix != ".predictions":
        log.warning("--classes names only the indices in a file whose name ends in .predictions.")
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
        if split != "test":
            log.warning(f"--split is not used, as {gold} is a table. All its rows are scored.")
    column = Column("label", PREDICTION_NAMES, prediction_column, "--prediction-column")
    [order] = split_labels([classes or ""], ";" if ";" in (classes or "") else ",", labels)
    if not order and is_split_file and not set(labels) <= set(FRAMES):
        order = tuple(labels)  # The original code numbers them in this order.
    guessed = read_labels(predictions, column, reading, labels, order)
    _check_predictions(guessed, labels, {*labels, *(order or FRAMES)} if is_split_file else None)
    answers, guesses = truth.rows, guessed.rows_in_order_of(truth, id_column, by_position)
    if not is_split_file:
        answers, guesses = in_common_terms([answers, guesses])
        labels = sorted({label for answer in answers for label in answer})
    if gold == predictions and guesses == answers:
        log.warning(f"{gold}: every prediction is right; was one column read as both?")
    _count_gaps(gold, answers, predictions, guesses)
    pairs = [(answer, guess) for answer, guess in zip(answers, guesses, strict=True) if answer]
    if strange := sorted({label for _, guess in pairs for label in guess} - set(labels)):
        log.warning(
            f"{predictions}: {len(strange):,} predicted label(s) never occur in {gold}, such as "
            f"{quoted(strange[0])}. They count as wrong, and enter the macro scores as zeros."
        )
    scores = metric.score(answers, guesses, [*labels, *strange])
    emit(scores, as_json, describe(scores))


def _check_predictions(
    file: LabelFile, labels: Sequence[str], allowed: Collection[str] | None
) -> None:
    rows = file.keyed()
    for row, guess in enumerate(file.rows):
        if len(guess) > 1:
            raise InputError(
                f"{rows.place(row)}: {'; '.join(guess)!r} is several labels, but the paper's "
                "metric takes one; score the model with evaluate"
            )
        if guess and allowed and guess[0] not in allowed:
            raise InputError(
                f"{rows.place(row)}: {guess[0]!r} is not one of {', '.join(labels)}; "
                "class indices need a file named *.predictions"
            )


def _count_gaps(
    gold: Path, answers: Sequence[Labels], predictions: Path, guesses: Sequence[Labels]
) -> None:
    if unlabelled := answers.count(()):
        log.warning(f"{gold}: {unlabelled:,} row(s) have no label, and are left out.")
    if unanswered := sum(bool(x) and not y for x, y in zip(answers, guesses, strict=True)):
        log.warning(f"{predictions}: {unanswered:,} row(s) have no prediction, and count as wrong.")
