"""Reading the labels of a whole file: which columns hold them, and which rows count."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row, Sheet, open_sheet
from experiment_kit.user_files.cells import is_missing, quoted
from experiment_kit.user_files.pairing import KeyedRows
from issue_framing.applied.analysis.frame_map import FrameMap
from issue_framing.applied.labels import (
    NO_FRAME,
    TEXT_NAMES,
    Labels,
    label_key,
    respelled,
    split_labels,
)
from issue_framing.applied.model_output import is_our_prediction, read_predicted
from issue_framing.data.corpora import FRAME_NAMES, FRAMES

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
    labels, marks = [], {"", *map(label_key, missing)}
    for row in rows:
        cells = {sheet.found[x.role]: label_key(row.values[x.role]) for x in columns}
        cells = {x: y for x, y in cells.items() if not (y in marks if missing else is_missing(y))}
        for name, cell in cells.items():
            if cell not in YES | NO:
                raise InputError(
                    f"{row.place}: column {quoted(name)} holds {quoted(cell)}, but with a column "
                    "for each label, the cells must be 0 or 1"
                )
        given = tuple(name for name, cell in cells.items() if cell in YES)
        labels.append(given or ((NO_FRAME,) if cells else ()))
    return labels


def read_label_columns(
    path: Path, columns: Sequence[Column], reading: ReaderOptions, known: Sequence[str] = ()
) -> list[KeyedRows]:
    """Read columns of labels in one pass, so that the file may be a pipe."""
    columns = [replace(column, role=f"label {number}") for number, column in enumerate(columns)]
    with reading.open(path, [*columns, VERDICT]) as sheet:
        rows = list(sheet.rows_of_any_length())
    while rows and not any(map(str, rows[-1].cells)):
        rows.pop()
    names, files = [sheet.found[column.role] for column in columns], []
    keyed = KeyedRows.of(sheet, rows, (), hidden=names)
    for column, name in zip(columns, names, strict=True):
        if rows and is_our_prediction(name):
            predicted = read_predicted(sheet, rows, reading.missing, column.role)
            # When a multi-label model has read a text and predicts nothing, that is its answer.
            answered = zip(
                predicted.labels, predicted.was_read & predicted.multi_label, strict=True
            )
            labels = respelled([x or ((NO_FRAME,) if y else ()) for x, y in answered], known)
        else:
            labels = labels_of_rows(rows, column.role, known, reading.missing)
        if not any(labels):
            raise InputError(f"{path}: column {quoted(name)} has no labels")
        files.append(replace(keyed, answers=labels))
    used = labels_in(files)
    for name in (name for name, column in zip(names, columns, strict=True) if column.chosen):
        if name in used and reading.header is None:
            raise InputError(
                f"{sheet.name}: {quoted(name)} is both a column's name and a label. If the file "
                "has no header, give --no-header and name the columns by number; otherwise "
                "give --header"
            )
    log.info(f"{path}: reading the labels in {', '.join(map(repr, names))}.")
    return files


def labels_in(files: Sequence[KeyedRows]) -> list[str]:
    return sorted({label for file in files for row in file.answers for label in row})


def in_common_terms(files: Sequence[KeyedRows], frame_map: FrameMap) -> list[KeyedRows]:
    """Give each label one name in all the files, whatever the order of the files and their rows."""
    rows = respelled([row for file in files for row in file.answers], marks="#,")
    renamed = map(frame_map.among(chain(*rows)), rows)
    return [replace(file, answers=list(islice(renamed, len(file.answers)))) for file in files]


def read_class_indices(path: Path, labels: Sequence[str], classes: Sequence[str] = ()) -> KeyedRows:
    """Read a `.predictions` file of the original code, which holds indices into `classes`.

    By default those are the paper's five frames, as the gold `labels` spell them: by their codes or
    by their names.
    """
    if not classes:
        codes = {name.lower(): code for code, name in FRAME_NAMES.items()}
        spelled = {codes.get(re.split(r"\W", x.lower())[0], label_key(x)): x for x in labels}
        if not spelled.keys() <= set(FRAMES) or len(spelled) < len(labels):
            raise InputError(
                f"{path}: the labels are not the paper's five frames, so name the ones that its "
                "indices stand for, in order, with score's --classes"
            )
        classes = [spelled.get(code, code) for code in FRAMES]
    return KeyedRows(str(path), [(classes[x],) for x in read_indices(path, len(classes))])


def read_indices(path: Path, classes: int | None = None) -> list[int]:
    indices = []
    with open_sheet(path, [Column("class index", ("class index",))], numbers=True) as sheet:
        for row in sheet:
            text = row.values["class index"]
            if not text.isdecimal() or (classes and int(text) >= classes):
                limit = f" below {classes}" if classes else ""
                raise InputError(f"{row.place}: {quoted(text)} is not a class index{limit}")
            indices.append(int(text))
    return indices
