"""Reading the labels of a whole file: which columns hold them, and which rows count."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row, Sheet
from experiment_kit.user_files.cells import quoted
from experiment_kit.user_files.pairing import KeyedRows
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.labels import (
    NO_FRAME,
    NO_SEPARATOR,
    TEXT_NAMES,
    Labels,
    label_key,
    respelled,
    split_labels,
)
from issue_framing.applied.model_output import PredictedRows, is_our_prediction, read_predicted

SAMPLE_KEY = Column("key", ("sample_key",), required=False)  # `sample` writes this column.
# The texts by which rows are paired. A `comment` may be the coder's own note.
TEXTS = [[name for name in TEXT_NAMES if name != "comment"]]
# Prodigy exports every label that it proposed, with the annotator's answer beside it.
VERDICT = Column("verdict", ("answer",), required=False)
VERDICTS = {"accept", "reject", "ignore", ""}
# How a column for one label says that the label applies, or that it does not.
YES, NO = {"1", "1,0", "true", "yes", "y", "x"}, {"0", "0,0", "false", "no", "n"}


def labels_of_rows(
    rows: Sequence[Row],
    role: str,
    known: Sequence[str],
    missing: Sequence[str],
    separator: str | None = None,
) -> list[Labels]:
    """Read a column of labels, without those that the column with the role `verdict` rejects."""
    cells = [row.values[role] for row in rows]
    verdicts = [row.values.get("verdict", "").lower() for row in rows]
    if set(verdicts) <= VERDICTS:
        cells = [x if y in ("accept", "") else "" for x, y in zip(cells, verdicts, strict=True)]
    return split_labels(cells, separator, known, missing, [row.place for row in rows])


def labels_of_columns(
    sheet: Sheet, rows: Sequence[Row], columns: Sequence[Column], missing: Sequence[str]
) -> list[Labels]:
    """Read a column of 0 and 1 for each label. A row of zeros has no frame."""
    answers: list[dict[str, bool]] = [{} for _ in rows]
    for column in columns:
        name, cells = sheet.found[column.role], [row.values[column.role] for row in rows]
        for at, cell in enumerate(split_labels(cells, NO_SEPARATOR, missing=missing)):
            for mark in map(label_key, cell):
                if mark not in YES | NO:
                    raise InputError(f"{rows[at].place}: column {name!r} must hold 0 or 1")
                answers[at][name] = mark in YES
    return [tuple(filter(x.get, x)) or ((NO_FRAME,) if x else ()) for x in answers]


def read_label_columns(
    path: Path,
    columns: Sequence[Column],
    reading: ReaderOptions,
    known: Sequence[str] = (),
    if_trained_on: Labels = (),
) -> list[KeyedRows]:
    """Read columns of labels in one pass, so that the file may be a pipe.

    A prediction for a text that the model trained on shows nothing, so it becomes `if_trained_on`.
    """
    columns = [replace(column, role=f"label {number}") for number, column in enumerate(columns)]
    with reading.open(path, [*columns, VERDICT]) as sheet:
        rows = list(sheet.rows_of_any_length())
    while rows and not any(map(str, rows[-1].cells)):
        rows.pop()
    names, files = [sheet.found[column.role] for column in columns], []
    for column, name in zip(columns, names, strict=True):
        if is_our_prediction(name):
            predicted = read_predicted(sheet, rows, reading.missing, column.role)
            labels = respelled(_answers(predicted, if_trained_on), known)
        else:
            labels = labels_of_rows(rows, column.role, known, reading.missing)
        if not any(labels):
            raise InputError(f"{path}: column {quoted(name)} has no labels")
        files.append(KeyedRows.of(sheet, rows, labels, hidden=names))
    chosen = {name for name, column in zip(names, columns, strict=True) if column.chosen}
    if reading.header is None and (both := chosen.intersection(labels_in(files))):
        raise InputError(
            f"{path}: {quoted(min(both))} is both a column's name and a label. If the file has no "
            "header, give --no-header and name the columns by number; otherwise give --header"
        )
    return files


def _answers(predicted: PredictedRows, if_trained_on: Labels) -> list[Labels]:
    """When a multi-label model has read a text and predicts nothing, that is its answer."""
    answers = list(predicted.labels)
    for row in np.flatnonzero(predicted.was_read & predicted.multi_label):
        answers[row] = answers[row] or (NO_FRAME,)
    for row in np.flatnonzero(predicted.trained_on):
        answers[row] = if_trained_on
    if count := predicted.trained_on.sum():
        log.info(f"{count:,} predictions do not count, as the model trained on their texts.")
    return answers


def labels_in(files: Sequence[KeyedRows]) -> list[str]:
    return sorted({label for file in files for row in file.answers for label in row})


def in_common_terms(files: Sequence[KeyedRows], frame_map: FrameMap) -> list[KeyedRows]:
    """Give each label one name in all the files, whatever the order of the files and their rows."""
    rows = respelled([row for file in files for row in file.answers], marks="#,")
    renamed = map(frame_map.among(chain(*rows)), rows)
    return [replace(file, answers=list(islice(renamed, len(file.answers)))) for file in files]
