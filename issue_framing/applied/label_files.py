"""Reading the labels of a whole file: which columns hold them, and which rows count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row, Sheet, open_sheet
from experiment_kit.user_files.cells import is_missing, quoted
from experiment_kit.user_files.pairing import (
    KeyedRows,
    pair_every_row,
    row_key,
)
from issue_framing.applied.labels import (
    NO_FRAME,
    OUR_PREDICTIONS,
    TEXT_NAMES,
    Labels,
    UnreadableLabelError,
    annotators_disagree,
    labels_in,
    means_no_frame,
    split_labels,
)
from issue_framing.applied.model_output import read_model_output
from issue_framing.data.corpora import FRAME_NAMES, FRAMES

SAMPLE_KEY = Column("key", ("sample_key",), required=False)  # `sample` writes this column.
KEYS = (
    SAMPLE_KEY,
    Column("id", ("id", "post id", "sentence id", "tweet id"), required=False),
    # A `comment` may be the coder's own note. If it is the text, pairing finds it by its content.
    Column("text", tuple(name for name in TEXT_NAMES if name != "comment"), required=False),
)
# Prodigy exports every label that it proposed, with the annotator's answer beside it.
VERDICT = Column("verdict", ("answer",), required=False)
VERDICTS = {"accept", "reject", "ignore", ""}
# How a column for one label says that the label applies, or that it does not.
YES, NO = {"1", "1.0", "1,0", "true", "yes", "y", "x"}, {"0", "0.0", "0,0", "false", "no", "n"}


@dataclass(frozen=True)
class LabelFile:
    """One column of labels, and the ids and texts by which its rows can be recognised."""

    path: Path
    rows: list[Labels]
    keys: dict[str, list[str]]
    details: KeyedRows | None = None  # The rows' places and other columns, if it is a table.
    column: str = ""  # The name of the column that was read.

    @property
    def labels(self) -> list[str]:
        return sorted({label for row in self.rows for label in row})

    def keyed(self) -> KeyedRows:
        details = self.details or KeyedRows(str(self.path), {})
        return replace(details, keys=self.keys, answers=self.rows)

    def rows_in_order_of(
        self, other: "LabelFile", id_column: str | None = None, by_position: bool = False
    ) -> list[Labels]:
        """Return this file's labels for each row of `other`. Both must hold the same items."""
        if self.path == other.path:
            return self.rows
        own = dict(pair_every_row(other.keyed(), self.keyed(), id_column, by_position))
        return [self.rows[own[row]] if row in own else () for row in range(len(other.rows))]


def labels_of_rows(
    sheet: Sheet, rows: Sequence[Row], known: Sequence[str] = (), separator: str | None = None
) -> list[Labels]:
    """Read the labels of texts to train or test on, from the roles `label` and `verdict`."""
    labels = _labels_under(sheet, rows, "label", known, separator)
    _point_out_disagreement(rows, labels)
    return labels


def indicator_columns(names: Sequence[str]) -> list[Column]:
    """The columns to ask for in a file that has a column of 0 and 1 for each label."""
    return [Column(f"label {name}", (), name, "--label-column") for name in names]


def labels_of_columns(sheet: Sheet, rows: Sequence[Row], names: Sequence[str]) -> list[Labels]:
    """Read a sheet that was opened with `indicator_columns(names)`.

    A row of zeros has no frame, and a row whose cells are all empty has not been labelled.
    """
    roles = {sheet.found[column.role]: column.role for column in indicator_columns(names)}
    labels: list[Labels] = []
    for row in rows:
        cells = {name: row.values[role].lower() for name, role in roles.items()}
        for name, cell in cells.items():
            if cell not in YES and cell not in NO and not is_missing(cell):
                raise InputError(
                    f"{row.place}: column {quoted(name)} holds {quoted(cell)}, but with a column "
                    "for each label, the cells must be 0 or 1"
                )
        given = tuple(name for name, cell in cells.items() if cell in YES)
        is_labelled = not all(map(is_missing, cells.values()))
        labels.append(given or ((NO_FRAME,) if is_labelled else ()))
    _point_out_disagreement(rows, labels)
    return labels


def read_labels(
    path: Path,
    column: Column,
    reading: ReaderOptions,
    known: list[str] | None = None,
    classes: Sequence[str] = (),
) -> LabelFile:
    """Read a table's column of labels, plain lines, or a `.predictions` file.

    A `.predictions` file is what the original code writes. It holds indices into `classes`.
    """
    if path.suffix == ".predictions":
        classes = classes or class_order(path, known or ())
        return LabelFile(path, [(classes[x],) for x in read_indices(path, len(classes))], {})
    return read_label_columns(path, [column], reading, known or ())[0]


def read_label_columns(
    path: Path, columns: Sequence[Column], reading: ReaderOptions, known: Sequence[str] = ()
) -> list[LabelFile]:
    """Read several columns of labels in one pass, so that the file may be a pipe."""
    wanted = [replace(column, role=f"label {number}") for number, column in enumerate(columns)]
    with reading.open(path, [*wanted, *KEYS, VERDICT]) as sheet:
        rows = list(sheet.rows_of_any_length())
    while rows and not any(map(str, rows[-1].cells)):
        rows.pop()
    names = [sheet.found[column.role] for column in wanted]
    roles = [key.role for key in KEYS if key.role in sheet.found and len(sheet.header) > 1]
    details = KeyedRows.of(sheet, rows, roles, answer_columns=names)
    keys = {role: list(cells) for role, cells in details.keys.items()}
    files = []
    for column, name in zip(wanted, names, strict=True):
        labels = _labels_under(sheet, rows, column.role, known)
        if name in OUR_PREDICTIONS:
            labels = _naming_no_frame(sheet, rows, name, labels, known)
        if not any(labels):
            raise InputError(f"{path}: column {quoted(name)} has no labels")
        files.append(LabelFile(path, labels, keys, details, name))
    if reading.header is None:
        _check_header(sheet, [sheet.found[x.role] for x in wanted if x.chosen], files)
    if len(sheet.header) > 1:
        log.info(f"{path}: reading the labels in {', '.join(map(repr, names))}.")
    return files


def _labels_under(
    sheet: Sheet, rows: Sequence[Row], role: str, known: Sequence[str], separator: str | None = None
) -> list[Labels]:
    cells = [row.values[role] for row in rows]
    verdicts = [row.values.get("verdict", "").lower() for row in rows]
    if (others := sum(x not in ("accept", "") for x in verdicts)) and set(verdicts) <= VERDICTS:
        log.warning(f"{sheet.name}: left out {others:,} labels whose answer is reject or ignore.")
        cells = [x if y in ("accept", "") else "" for x, y in zip(cells, verdicts, strict=True)]
    try:
        if separator:
            labels = split_labels(cells, separator, known)
        else:
            labels = labels_in(sheet.found[role], cells, known, sheet.header)
        mixed = set(filter(annotators_disagree, set(cells)))
    except UnreadableLabelError as error:
        place = next((x.place for x in rows if error.cell in x.values[role]), sheet.name)
        raise InputError(f"{place}: {error}") from error
    if disputed := [row for row, cell in zip(rows, cells, strict=True) if cell in mixed]:
        log.warning(
            f"{disputed[0].place}: the annotators disagree here, and on {len(disputed):,} text(s) "
            "in all. Each such text gets all of their labels; to avoid that, settle them first."
        )
    return labels


def _point_out_disagreement(rows: Sequence[Row], labels: Sequence[Labels]) -> None:
    """An export has a row for each annotator of a text, and the rows may contradict each other."""
    first: dict[str, tuple[Row, set[str]]] = {}
    disputed: dict[str, tuple[Row, Row]] = {}
    for row, given in zip(rows, labels, strict=True):
        if given and (text := row_key(row.values.get("text", ""))):
            earlier, earlier_labels = first.setdefault(text, (row, set(given)))
            if earlier_labels != set(given):
                disputed.setdefault(text, (earlier, row))
    if disputed:
        earlier, row = next(iter(disputed.values()))
        log.warning(
            f"{row.place}: this text has other labels in {earlier.place.rpartition(', ')[2]}, and "
            f"{len(disputed):,} text(s) in all have rows that disagree. Every one of those labels "
            "counts as right. If the rows are from different annotators, settle them first."
        )


def _naming_no_frame(
    sheet: Sheet, rows: Sequence[Row], column: str, labels: list[Labels], known: Sequence[str]
) -> list[Labels]:
    """When a multi-label model has read a text and predicts nothing, its answer is `No frame`."""
    output = read_model_output(sheet.header, column, (row.cells for row in rows), labels)
    if not output.multi_label or not output.frames:
        return labels
    no_frame = next(filter(means_no_frame, known), NO_FRAME)
    was_read = ~np.isnan(output.probabilities).any(axis=1)
    return [x or ((no_frame,) if read else ()) for x, read in zip(labels, was_read, strict=True)]


def _check_header(sheet: Sheet, names: Sequence[str], files: Sequence[LabelFile]) -> None:
    """In a file with no header, the first row of labels would be lost as the columns' names."""
    labels = {label for file in files for label in file.labels}
    advice = "If it has none, give --no-header and name the columns by number; if it has one, give"
    used = [name for name in names if name in labels]
    # Someone who asks for column 2 may mean the second one, so there one sign is enough.
    if len(used) > 1 or any(map(str.isdecimal, used)):
        raise InputError(
            f"{sheet.name}: {quoted(used[0])} is both a column's name and a label, so the "
            f"file may have no header. {advice} --header"
        )
    are_numbers = all(map(str.isdecimal, labels))
    if alike := used or [name for name in names if are_numbers and name.isdecimal()]:
        log.warning(
            f"{sheet.name}: the column's name {quoted(alike[0])} looks like a label, so the file "
            f"may have no header. {advice} --header."
        )


def class_order(path: Path, labels: Sequence[str]) -> Sequence[str]:
    """Work out what the indices stand for: the paper's five frames, even if `labels` lacks some."""
    if set(labels) <= set(FRAMES) or (set(FRAMES) < set(labels) and _are_five_classes(path)):
        return FRAMES
    codes = {name.lower(): code for code, name in FRAME_NAMES.items()}
    spelled = {codes.get(re.split(r"\W", label.lower())[0]): label for label in labels}
    if None not in spelled and len(spelled) == len(labels):
        named = [spelled.get(code, name) for code, name in FRAME_NAMES.items()]
        log.info(f"{path}: its indices stand for the paper's frames: {'; '.join(named)}.")
        return named
    log.warning(
        f"{path}: its indices are taken to stand for {'; '.join(labels)}. If the model had other "
        "classes, name them all, in its order, with score's --classes."
    )
    return labels


def _are_five_classes(path: Path) -> bool:
    return max(read_indices(path), default=0) < len(FRAMES)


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
