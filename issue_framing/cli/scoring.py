"""`issue-framing score`, which scores a file of predictions against gold labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import click

from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH
from experiment_kit.cli.ignored import refuse_given
from experiment_kit.cli.printing import emit, text_table
from experiment_kit.cli.table_options import label_reading_options, pairing_options
from experiment_kit.errors import InputError, log
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import numbered_lines, read_json
from experiment_kit.user_files import Column, ReaderOptions
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.pairing import KeyedRows, answers_to_score
from issue_framing import metric
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.label_files import (
    TEXTS,
    in_common_terms,
    labels_in,
    read_label_columns,
)
from issue_framing.applied.labels import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    full_name,
    label_key,
    split_labels,
    with_full_names,
)
from issue_framing.applied.model_output import EVIDENCE
from issue_framing.cli.evaluate import map_option, score_rows
from issue_framing.data.corpora import FILES, FRAME_NAMES, FRAMES, read_corpus

LEFT_OUT = ("(trained on)",)  # This takes the place of a prediction that must not count.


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
    default="",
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
    split: str,
    label_column: str | None,
    prediction_column: str | None,
    classes: str,
    folder: Path | None,
    reading: ReaderOptions,
    as_json: bool,
    renamings: Sequence[str],
    id_column: str | None,
    by_position: bool,
) -> None:
    """Score one file of predictions against gold labels.

    It uses the paper's metric, and needs no model. Rows that `predict` marked as trained on are
    left out. To score a saved model, use `evaluate`. To test whether one of two runs is better, use
    `contrast`. To check this package against the original code, use `compare` or `diff`.
    """
    if gold is None:
        data = DataFolder.choose(folder)
        downloads.fetch(data.downloadable([FILES["forum"]]))
        gold = data / FILES["forum"]
    else:
        refuse_given(["folder"], "with --gold")
    if is_split_file := gold.suffix == ".json" and isinstance(read_json(gold), dict):
        refuse_given(["label_column"], "on a file in the authors' layout")
        corpus = read_corpus(gold, [split])
        corpus = corpus.only(FRAMES) if set(FRAMES) <= set(corpus.labels) else corpus
        truth = KeyedRows(str(gold), [each.labels for each in getattr(corpus, split)])
        labels = always_averaged = corpus.labels
    else:
        refuse_given(["split"], "on a table")
        column = Column("label", LABEL_NAMES, label_column, "--label-column")
        [truth] = read_label_columns(gold, [column], reading)
        labels, always_averaged = tuple(labels_in([truth])), ()
    if predictions.suffix == ".predictions":
        refuse_given(["prediction_column"], "on a .predictions file")
        [order] = split_labels([classes], known=labels)
        guessed = _read_indices(predictions, order or _usual_order(labels, is_split_file))
    else:
        refuse_given(["classes"], "except on a .predictions file")
        column = Column("label", PREDICTION_NAMES, prediction_column, "--prediction-column")
        [guessed] = read_label_columns(predictions, [column], reading, labels, LEFT_OUT)
    if guessed.find(EVIDENCE) and not is_split_file:
        truth = replace(truth, answers=with_full_names(truth.answers, labels_in([guessed])))

    # As in the paper, macro-F averages over all of a corpus's labels, which --map may rename too.
    files = [truth, guessed, KeyedRows("", [always_averaged])]
    truth, guessed, averaged = in_common_terms(files, FrameMap.read(renamings))
    for row, guess in enumerate(guessed.answers):
        if len(guess) > 1:
            raise InputError(
                f"{guessed.place(row)}: has several labels, but the paper's metric takes one; "
                "score the model with evaluate"
            )
    pairs = answers_to_score(truth, guessed, id_column, by_position, TEXTS)
    if not (pairs := [(answer, guess) for answer, guess in pairs if guess != LEFT_OUT]):
        raise InputError(f"{predictions}: the model trained on all the labelled texts")
    answers, guesses = zip(*pairs, strict=True)
    labels = tuple(dict.fromkeys([*averaged.answers[0], *sorted(chain(*answers))]))
    if strange := sorted(set(chain(*guesses)) - set(labels)):
        message = f"{predictions}: these labels never occur in {gold}: {'; '.join(strange[:20])}"
        if is_split_file and predictions.suffix != ".predictions":
            raise InputError(f"{message}; class indices need a file named *.predictions")
        log.warning(f"{message}. They are always wrong, unless --map renames them.")
    scores = metric.score(answers, guesses, [*labels, *strange])
    emit(scores, as_json, text_table(["label", "precision", "recall", "F"], score_rows(scores)))


def _usual_order(labels: Sequence[str], is_split_file: bool) -> Sequence[str]:
    """The paper's five frames, by code or by name, or else the labels in the authors' layout."""
    for frames in (FRAMES, [full_name(name, labels) for name in FRAME_NAMES.values()]):
        if set(map(label_key, labels)) <= set(map(label_key, frames)):
            return frames
    if not is_split_file:
        raise InputError("the labels are not the paper's five frames, so list them with --classes")
    return labels


def _read_indices(path: Path, classes: Sequence[str]) -> KeyedRows:
    """Read a `.predictions` file of the original code, which holds indices into `classes`."""
    labels, answers = {str(index): label for index, label in enumerate(classes)}, []
    for number, line in numbered_lines(path):
        for index in line.split():
            if index not in labels:
                raise InputError(f"{path}, line {number}: {quoted(index)} is not a class index")
            answers.append((labels[index],))
    return KeyedRows(str(path), answers)
