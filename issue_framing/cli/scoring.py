"""`issue-framing score`, which scores a file of predictions against gold labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import label_reading_options, pairing_options
from experiment_kit.errors import InputError, log
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import read_json
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.pairing import KeyedRows, answers_to_score
from issue_framing import metric
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.label_files import (
    TEXTS,
    in_common_terms,
    labels_in,
    read_class_indices,
    read_label_columns,
)
from issue_framing.applied.labels import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    split_labels,
    with_full_names,
)
from issue_framing.applied.model_output import EVIDENCE
from issue_framing.cli.evaluate import map_option, score_rows
from issue_framing.data.corpora import FILES, FRAMES, read_corpus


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
    help="The split to score, if the gold labels are in the authors' layout. Default: test.",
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
@map_option
@pairing_options
@commands.data_option
@label_reading_options
@commands.json_option
def score(
    predictions: Path,
    gold: Path | None,
    split: str | None,
    label_column: str | None,
    prediction_column: str | None,
    classes: str | None,
    folder: Path | None,
    reading: ReaderOptions,
    as_json: bool,
    renamings: Sequence[str],
    id_column: str | None,
    by_position: bool,
) -> None:
    """Score one file of predictions against gold labels.

    It uses the paper's metric, and needs no model. To score a saved model, use `evaluate`. To test
    whether one of two runs is better, use `contrast`. To check this package against the original
    code, use `compare` or `diff`.
    """
    has_indices = predictions.suffix == ".predictions"
    if prediction_column if has_indices else classes:
        raise InputError("--classes is for a .predictions file, and --prediction-column for others")
    if gold is None:
        data = DataFolder.choose(folder)
        downloads.fetch(data.downloadable([FILES["forum"]]))
        gold = data / FILES["forum"]
    is_split_file = gold.suffix == ".json" and isinstance(read_json(gold), dict)
    if label_column if is_split_file else split:
        raise InputError("--split is for the authors' layout, and --label-column for a table")
    if is_split_file:
        corpus = read_corpus(gold, [split or "test"])
        corpus = corpus.only(FRAMES) if set(FRAMES) <= set(corpus.labels) else corpus
        truth = KeyedRows(str(gold), [each.labels for each in getattr(corpus, split or "test")])
        labels = list(corpus.labels)
    else:
        column = Column("label", LABEL_NAMES, label_column, "--label-column")
        [truth] = read_label_columns(gold, [column], reading)
        labels = labels_in([truth])
    [order] = split_labels([classes or ""], ";" if ";" in (classes or "") else ",", labels)
    if is_split_file and not order:  # The original code numbers a task's own labels in this order.
        order = FRAMES if set(labels) <= set(FRAMES) else corpus.labels
    if has_indices:
        guessed = read_class_indices(predictions, labels, order)
    else:
        column = Column("label", PREDICTION_NAMES, prediction_column, "--prediction-column")
        [guessed] = read_label_columns(predictions, [column], reading, labels)
    if guessed.find(EVIDENCE) and not is_split_file:
        truth = replace(truth, answers=with_full_names(truth.answers, labels_in([guessed])))
        labels = labels_in([truth])

    # Like any others, the labels that macro-F averages over may be renamed.
    files = [truth, guessed, KeyedRows("", [tuple(labels)])]
    truth, guessed, averaged = in_common_terms(files, FrameMap.read(renamings))
    labels = list(*averaged.answers)
    strange = [label for label in labels_in([guessed]) if label not in labels]
    if is_split_file and not set(strange) <= set(order):
        raise InputError(
            f"{predictions}: {'; '.join(strange[:5])} is not among {', '.join(labels)}; class "
            "indices need a file named *.predictions"
        )
    for row, guess in enumerate(guessed.answers):
        if len(guess) > 1:
            raise InputError(
                f"{guessed.place(row)}: has several labels, but the paper's metric takes one; "
                "score the model with evaluate"
            )
    pairs = answers_to_score(truth, guessed, id_column, by_position, TEXTS)
    answers, guesses = zip(*pairs, strict=True)
    if strange := [label for label in strange if (label,) in guesses]:
        log.warning(
            f"{predictions}: these labels never occur in {gold}, so they are always wrong: "
            f"{'; '.join(strange[:20])}. If they are its labels by other names, give --map."
        )
    scores = metric.score(answers, guesses, [*labels, *strange])
    emit(scores, as_json, text_table(["label", "precision", "recall", "F"], score_rows(scores)))
